import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export interface HomeOptions {
  home: string;
  modelUrl: string;
  /** The folders that the program must not ask about. */
  trusted: string[];
  /** Pose as a subscription, for which Claude Code shows a cap's reset time. The other programs ignore it. */
  subscription?: boolean;
}

export const DUMMY_KEY = 'dummy-key-for-the-scripted-model';

/** Writes text as it is, and anything else as JSON. */
export function writeUnder(home: string, path: string, content: string | object): void {
  const file = join(home, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
}
