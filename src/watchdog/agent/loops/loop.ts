import { oneLine } from '../../../system/text.ts';
import type { Repetition } from './repetition.ts';

/** An agent is going in circles. */
export interface Loop {
  repeats: number;
  /** When the first and the newest of its calls ended. */
  since: number;
  at: number;
  /** Its calls and their results, one to a line, without secrets. */
  words: string;
  /** False if its workspace could not be read, so that it may yet be getting somewhere. */
  certain: boolean;
}

const SHOWN_CALLS = 4;
const SHOWN_CHARACTERS = 200;

export function loopOf({ repeats, calls }: Repetition, words: string, certain: boolean): Loop {
  return { repeats, since: calls[0]?.at ?? 0, at: calls.at(-1)?.at ?? 0, words, certain };
}

/** The start of each call and the end of its result. They are cut only once their secrets are out. */
export function describeCalls({ calls }: Repetition, redact: (text: string) => string): string {
  const different = [...new Map(calls.map(({ key, words }) => [key, words])).values()];
  const lines = different.slice(0, SHOWN_CALLS).map((words) => {
    const result = [...oneLine(redact(words?.result ?? ''))];
    const end = `${result.length > SHOWN_CHARACTERS ? '…' : ''}${result.slice(-SHOWN_CHARACTERS).join('')}`;
    return `\`${oneLine(redact(words?.call ?? ''), SHOWN_CHARACTERS)}\` gave ${end ? `"${end}"` : 'no output'}`;
  });
  const more = different.length - lines.length;
  return [...lines, ...(more > 0 ? [`and ${more} more`] : [])].join('\n');
}

/** Completes a sentence that starts "it" or "you". */
export function describeLoop({ repeats, words, certain }: Loop): string {
  const what = words.includes('\n') ? 'the same calls' : 'the same call';
  const files = certain ? ' and no change to any file' : '';
  return `made ${what} ${repeats} times, with the same result${files}: ${words.replaceAll('\n', '; ')}`;
}
