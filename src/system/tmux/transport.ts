import { randomUUID } from 'node:crypto';
import { DroverError, hasCode } from '../errors.ts';
import { run } from '../run.ts';
import { installHint } from './install.ts';

export type Command = readonly string[];

/** A stuck server must end in an error, which reads as doubt, and never hang its caller. */
const TMUX_TIMEOUT_MS = 10_000;

/** What a client says when its server has crashed, or has turned it away while closing. */
export const SERVER_LOST = 'server exited unexpectedly';

export class NoServerError extends DroverError {
  constructor(socket: string) {
    super('failed', `no tmux server is running at ${socket}.`);
  }
}

/**
 * Runs commands as one unit through a tmux client of their own, and returns what they print. `piped` keeps them off
 * the client's command line, which other users can read, and which tmux limits to 16 KB.
 */
export async function runOnce(socket: string, commands: readonly Command[], piped = false): Promise<string> {
  // A hook of the user's that fails sets the client's status too, so only reaching the end shows success.
  const end = randomUUID();
  const unit = [...commands, ['display-message', '-p', end]];
  const result = await run('tmux', [...clientFlags(socket), ...(piped ? ['source-file', '-'] : commandArgs(unit))], {
    cwd: '/',
    timeoutMs: TMUX_TIMEOUT_MS,
    ...(piped && { input: `${commandLine(unit)}\n` }),
  }).catch((error: unknown) => {
    throw hasCode(error, 'ENOENT') ? new DroverError('failed', 'tmux is not installed.', installHint()) : error;
  });
  if (result.stdout.includes(end)) return result.stdout.slice(0, result.stdout.indexOf(end));
  if (/^no server running|^error connecting to .*\(No such file/m.test(result.stderr)) throw new NoServerError(socket);
  // A client that its server sends away says nothing.
  const cause = result.stderr.trim() || (result.status === 0 ? SERVER_LOST : `status ${result.status}`);
  throw tmuxError(result.timedOut ? 'it did not answer' : cause);
}

/** A server ends a moment after its last session, and drops whoever comes just then. */
export function wasDropped(error: unknown): boolean {
  return error instanceof DroverError && error.message.includes(SERVER_LOST);
}

/** `-u` keeps non-ASCII text intact where there is no locale, as under cron. */
export function clientFlags(socket: string): string[] {
  return ['-u', '-S', socket];
}

/** Commands as a client's arguments, where tmux takes a final ";" of any word for a separator. */
export function commandArgs(commands: readonly Command[]): string[] {
  return commands.flatMap((command) => [';', ...command.map((word) => word.replace(/;$/, '\\;'))]).slice(1);
}

/** Commands in tmux's own syntax, with every character that it would interpret written as an octal byte. */
export function commandLine(commands: readonly Command[]): string {
  const octal = (text: string): string =>
    [...Buffer.from(text)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
  const quote = (word: string): string => `"${word.replace(/[^\w ,./:=@-]+/g, octal)}"`;
  return commands.map((command) => command.map(quote).join(' ')).join(' ; ');
}

export function tmuxError(cause: string): DroverError {
  return new DroverError('failed', `tmux failed: ${cause}`);
}
