/** The exit statuses of every command. */
export const EXIT = { failed: 1, usage: 2, refused: 3, timeout: 4, notFound: 127 } as const;

export type FailureKind = keyof typeof EXIT;

/** An expected failure. It is shown as its message and next steps, never with a stack. */
export class DroverError extends Error {
  readonly kind: FailureKind;
  readonly hints: readonly string[];

  constructor(kind: FailureKind, message: string, ...hints: string[]) {
    super(message);
    this.kind = kind;
    this.hints = hints;
  }
}

/** The store or a git remote cannot be reached. That says nothing about the work, so the step is tried again. */
export class Outage extends DroverError {
  constructor(message: string, ...hints: string[]) {
    super('failed', message, ...hints);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The message with its next steps, one per indented line. */
export function describeError(error: unknown): string {
  const hints = error instanceof DroverError ? error.hints : [];
  return [messageOf(error), ...hints].join('\n').replaceAll('\n', '\n  ');
}

/** Whether a system call failed with one of these codes, such as `ENOENT`. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** What `work` gives, or null if it throws. It is for where no kind of failure would change what happens next. */
export function orNull<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}

/** What `work` gives, or null if a system call in it fails with one of these codes. Any other failure is thrown. */
export function nullOn<T>(codes: readonly string[], work: () => T): T | null {
  try {
    return work();
  } catch (error) {
    if (hasCode(error, ...codes)) return null;
    throw error;
  }
}

/** git often leaves the system's own words out: for the index, a file that it checks out, and a ref. */
const GIT_NO_ROOM = /Out of diskspace|unable to write (new.index file|index file|file )|couldn't write '/i;

/** Whether a write failed for want of room, in the words of Node, SQLite or a program such as git. */
export function isOutOfRoom(error: unknown): boolean {
  const said = messageOf(error);
  return (
    /ENOSPC|EDQUOT|no space left on device|disk quota exceeded|database or disk is full/i.test(said) ||
    GIT_NO_ROOM.test(said)
  );
}

/** Whether a step failed only for an outage or a full disk. That says nothing about the work, so it is tried again. */
export function isPassing(error: unknown): boolean {
  return error instanceof Outage || isOutOfRoom(error);
}
