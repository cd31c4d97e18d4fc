import { DroverError, hasCode } from '../errors.ts';
import { run } from '../run.ts';
import { installHint } from './install.ts';

export type Command = readonly string[];

interface Outcome {
  output: string;
  failure?: DroverError;
}

/** A stuck server must end in an error, which reads as doubt, and never hang its caller. */
export const TMUX_TIMEOUT_MS = 10_000;

/** The flag that keeps a client from starting a server, which a person may have closed. */
export const NO_START = '-N';

export class NoServerError extends DroverError {
  constructor(socket: string) {
    super('failed', `no tmux server is running at ${socket}.`);
  }
}

/** Runs commands as one unit through a tmux client of their own, and returns what they print. */
export async function runOnce(socket: string, commands: readonly Command[]): Promise<string> {
  const { output, failure } = await runClient(socket, commands, []);
  if (failure) throw failure;
  return output;
}

/** Returns the first line printed that matches, even if the client then fails, as a hook of the user's can make it. */
export async function runForLine(socket: string, commands: readonly Command[], line: RegExp): Promise<string> {
  const { output, failure } = await runClient(socket, commands, [NO_START]);
  const found = output.split('\n').find((each) => line.test(each));
  if (found === undefined) throw failure ?? tmuxError('it printed no answer');
  return found;
}

async function runClient(socket: string, commands: readonly Command[], flags: string[]): Promise<Outcome> {
  const result = await run('tmux', [...clientFlags(socket), ...flags, ...commandArgs(commands)], {
    cwd: '/',
    timeoutMs: TMUX_TIMEOUT_MS,
  }).catch((error: unknown) => {
    throw hasCode(error, 'ENOENT') ? new DroverError('failed', 'tmux is not installed.', installHint()) : error;
  });
  if (/^no server running|^error connecting to .*\(No such file/m.test(result.stderr)) throw new NoServerError(socket);
  // A server that cannot make its socket says so, and its client still exits 0.
  if (result.status === 0 && !result.stderr.startsWith('error creating')) return { output: result.stdout };
  const cause = result.timedOut ? 'it did not answer' : result.stderr.trim() || `status ${result.status}`;
  return { output: result.stdout, failure: tmuxError(cause) };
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
