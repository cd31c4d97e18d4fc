import { DroverError, hasCode } from '../../system/errors.ts';
import { run } from '../../system/run.ts';
import { shellLine } from '../../system/shell.ts';
import { oneLine } from '../../system/text.ts';

const TIMEOUT_MS = 60_000;

/** Runs `systemctl` or `launchctl` commands in order, and throws at the first that fails. */
export async function tellManager(commands: readonly (readonly string[])[]): Promise<void> {
  for (const command of commands) {
    const [program = '', ...args] = command;
    const result = await run(program, args, { timeoutMs: TIMEOUT_MS }).catch((error: unknown) => {
      throw hasCode(error, 'ENOENT') ? new DroverError('failed', `this system has no ${program}.`) : error;
    });
    if (result.status === 0) continue;
    const cause = result.timedOut ? 'it did not answer' : oneLine(result.stderr, 300) || `status ${result.status}`;
    throw new DroverError('failed', `${shellLine(command)} failed: ${cause}`);
  }
}
