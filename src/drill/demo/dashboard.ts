import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { DroverError } from '../../system/errors.ts';
import { ENTRY } from '../../system/shim.ts';
import type { Script } from '../../testkit/model/script.ts';
import type { Sandbox } from '../../testkit/sandbox.ts';

const REPLY_MS = 1500;

/** Runs `drover web` inside the sandbox, which ends it, and returns its address. */
export async function startDashboard({ env }: Pick<Sandbox, 'env'>, ...flags: string[]): Promise<string> {
  const args = [ENTRY, 'web', '--port', '0', ...flags];
  const { stdout } = spawn(process.execPath, args, { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  for await (const line of createInterface(stdout)) return line;
  throw new DroverError('failed', 'the dashboard did not start.', 'See why: drover web');
}

/** The same script, with time to watch each step. */
export function unhurried(script: Script): Script {
  return async (request) => {
    await sleep(REPLY_MS, null, { ref: false });
    return script(request);
  };
}
