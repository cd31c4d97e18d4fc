import { DroverError } from '../system/errors.ts';
import { expand } from '../system/home.ts';
import { plainText } from '../system/text.ts';

export const STATUSES = ['running', 'probe_failed', 'done', 'failed', 'interrupted', 'fenced'] as const;

export const MINUTE = 60_000;
const MAX_MINUTES = 366 * 24 * 60;
const MAX_FIELD = 4096;
const MAX_NAME = 200;

/** Any name that engsys takes will do: a subagent's name never becomes a session, a branch or a path. */
export function checkSubagentName(name: string): string {
  checkField(name, 'the name');
  if (name.length <= MAX_NAME && !name.includes('|') && name === name.trim()) return name;
  throw new DroverError(
    'usage',
    `${JSON.stringify(name)} is not a valid subagent name.`,
    `Use at most ${MAX_NAME} characters, with no "|" and no space at either end.`,
  );
}

/** A field is printed as part of one line, which programs split at tabs. */
export function checkField(text: string, what: string): string {
  const refuse = (why: string): DroverError => new DroverError('usage', `${what} ${why}.`);
  if (text.trim() === '') throw refuse('is empty');
  if (text.length > MAX_FIELD) throw refuse(`is longer than ${MAX_FIELD} characters`);
  if (/[\t\n]/.test(text) || plainText(text) !== text) throw refuse('holds a tab, a line break or a control character');
  return text;
}

/** No shell expands the `~` of a quoted path or a tool's argument, and a transcript that is missed is never stale. */
export function absolutePath(path: string): string {
  return expand('.', path, process.env);
}

/** In milliseconds. */
export function checkMinutes(minutes: number, what: string): number {
  if (minutes >= 0 && minutes <= MAX_MINUTES) return Math.round(minutes * MINUTE);
  throw new DroverError('usage', `${what} must be between 0 and ${MAX_MINUTES} minutes.`);
}

export function inMinutes(ms: number): number {
  return Number((ms / MINUTE).toFixed(4));
}
