import { readFileSync } from 'node:fs';

interface LimitMessage {
  provider: string;
  message: string;
  seen: number;
  zone: string;
  resetsAt: number | null;
}

export const LIMIT_MESSAGES: LimitMessage[] = readFileSync(
  new URL('../../fixtures/limit-messages.tsv', import.meta.url),
  'utf8',
)
  .trim()
  .split('\n')
  .slice(1)
  .map((line) => {
    const [provider = '', message = '', seen = '', zone = '', resetsAt = ''] = line.split('\t');
    return {
      provider,
      message,
      seen: Date.parse(seen),
      zone,
      resetsAt: resetsAt === 'none' ? null : Date.parse(resetsAt),
    };
  });
