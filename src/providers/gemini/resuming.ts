import { join } from 'node:path';
import type { Launch } from '../provider.ts';
import { fileAt, readJson } from '../shared/files.ts';
import { formatJson, isObject } from '../shared/json.ts';
import { hasHistory } from './transcript.ts';

// Gemini draws an empty composer before it has loaded the conversation that it is resuming, and a message sent then
// goes to the model with no history. Loading adds a row to the transcript, so its size at launch tells the two apart.

const NOTE = 'resumed-at.json';

/** The launch's note of how long the transcripts with a history are. */
export function resumeNote(paths: readonly string[]): Launch['files'] {
  const sizes = paths.filter(hasHistory).map((path) => [path, fileAt(path)?.size]);
  return { [NOTE]: formatJson(Object.fromEntries(sizes)) };
}

export function isLoading(dir: string): boolean {
  const note = readJson(join(dir, NOTE));
  const sizes = Object.entries(isObject(note) ? note : {});
  return sizes.length > 0 && sizes.every(([path, size]) => fileAt(path)?.size === size);
}
