import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { ENTRY } from '../../src/system/shim.ts';
import type { Lab } from './lab.ts';

/** Starts `drover web` in the lab, which ends it. */
export async function serve(lab: Lab, ...flags: string[]) {
  const child = spawn(process.execPath, [ENTRY, 'web', '--port', '0', ...flags], {
    env: lab.env,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const [line] = await once(createInterface(child.stdout), 'line');
  const url = new URL(line);
  return { url, token: url.searchParams.get('token') ?? '', child };
}
