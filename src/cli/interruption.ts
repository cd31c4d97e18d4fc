import { DroverError } from '../system/errors.ts';

/** For a command that must clear up after itself. Ctrl-C, a hang-up or a reader that leaves aborts this, and ends nothing. */
export function interruption(what: string): AbortSignal {
  const stop = new AbortController();
  const abort = (): void => stop.abort(new DroverError('failed', `${what} was interrupted.`));
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, abort);
  for (const stream of [process.stdout, process.stderr]) stream.on('error', abort);
  return stop.signal;
}
