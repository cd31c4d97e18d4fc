import { rmSync } from 'node:fs';
import { waitFor } from '../../system/clock.ts';
import { DroverError, hasCode } from '../../system/errors.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { run } from '../../system/run.ts';
import { shellLine } from '../../system/shell.ts';
import { oneLine } from '../../system/text.ts';
import type { Service } from './definition.ts';

const TIMEOUT_MS = 60_000;

/** Writes the service's file and starts it. After a failure, the service that was there is put back. */
export async function replaceService(service: Service): Promise<void> {
  const earlier = readIfExists(service.path);
  const { loaded } = service;
  if (loaded) {
    // launchd does not load a service twice, and answers with error 5 while the last one is still leaving.
    await obeys(service.disable);
    await waitFor(async () => !(await obeys([loaded])), TIMEOUT_MS, 200);
  }
  writeWhole(service.path, service.content, 0o644);
  try {
    await tellManager(service.enable);
  } catch (error) {
    if (earlier === null) rmSync(service.path);
    else {
      writeWhole(service.path, earlier, 0o644);
      await obeys(service.enable);
    }
    throw error;
  }
}

function obeys(commands: readonly (readonly string[])[]): Promise<boolean> {
  return tellManager(commands).then(
    () => true,
    () => false,
  );
}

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
