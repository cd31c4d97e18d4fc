import { DroverError } from './errors.ts';

export function isName(text: string): boolean {
  return /^[a-z0-9][a-z0-9_-]{0,63}$/.test(text);
}

/** Names become tmux sessions, branches and folders, so only a plain few characters are allowed. */
export function checkName(text: string, what: string): string {
  if (isName(text)) return text;
  throw new DroverError(
    'usage',
    `${JSON.stringify(text)} is not a valid ${what} name.`,
    'Use 1 to 64 of a-z, 0-9, "-" and "_", starting with a letter or digit.',
  );
}
