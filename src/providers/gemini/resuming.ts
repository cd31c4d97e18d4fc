import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Launch } from '../provider.ts';
import { readJson, unlessMissing } from '../shared/files.ts';
import { formatJson, isObject } from '../shared/json.ts';
import { hasHistory } from './transcript.ts';

// Gemini draws an empty composer before it has loaded the conversation that it is resuming, and a message sent then
// goes to the model with no history. Loading adds a row to the transcript, so its size at launch tells the two apart.

const NOTE = 'resumed-at.json';

/** The launch's note of how long the transcripts with a history are. */
export async function resumeNote(paths: readonly string[]): Promise<Launch['files']> {
  const sizes: Record<string, number | undefined> = {};
  for (const path of paths) {
    if (await hasHistory(path)) sizes[path] = await sizeOf(path);
  }
  return { [NOTE]: formatJson(sizes) };
}

export async function isLoading(dir: string): Promise<boolean> {
  const note = await readJson(join(dir, NOTE));
  const sizes = Object.entries(isObject(note) ? note : {});
  const same = await Promise.all(sizes.map(async ([path, size]) => (await sizeOf(path)) === size));
  return same.length > 0 && !same.includes(false);
}

async function sizeOf(path: string): Promise<number | undefined> {
  return (await unlessMissing(stat(path)))?.size;
}
