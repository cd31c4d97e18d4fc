import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { findProgram } from '../../src/system/environment.ts';
import { shellLine } from '../../src/system/shell.ts';
import type { Lab } from './lab.ts';

/** Set, to the flags for `bd init`, by whoever has put a real bd on PATH and started a server for it. */
export const REAL_BD = process.env.BD_INIT_FLAGS !== undefined;

const STAND_IN = fileURLToPath(new URL('bd-stand-in.mjs', import.meta.url));

/** Starts a tracker with one epic in the lab's repository. */
export async function openTracker(lab: Lab) {
  const program = REAL_BD ? [findProgram('bd') ?? 'bd'] : [process.execPath, STAND_IN];
  const broken = `${lab.dir}/bd-is-down`;
  const script = `#!/bin/sh\n[ -e ${broken} ] && { echo 'the server is down' >&2; exit 1; }\nexec ${shellLine(program)} "$@"\n`;
  const bin = dirname(lab.write('../bin/bd', script, 0o755));
  const settings = Object.entries(process.env).filter(([name]) => REAL_BD && name.startsWith('BEADS_DOLT_'));
  Object.assign(lab.env, Object.fromEntries(settings), { PATH: `${bin}${delimiter}${lab.env.PATH}` });

  const exec = async (...args: string[]) =>
    (await promisify(execFile)(program[0], [...program.slice(1), ...args], { cwd: lab.repo, env: lab.env })).stdout;
  const bd = async (...args: string[]) => JSON.parse(await exec(...args, '--json'));
  // The prefix names the database, which must be this test's own.
  await exec('init', '-q', '-p', `t${lab.home.id}`, ...(process.env.BD_INIT_FLAGS?.split(' ') ?? []));
  const epic = (await bd('create', '--title=The epic', '--type=epic')).id;
  return {
    bd,
    epic,
    /** Adds a bead, under the epic unless `flags` says otherwise, and returns its id. */
    add: async (title: string, ...flags: string[]): Promise<string> =>
      (await bd('create', `--title=${title}`, `--parent=${epic}`, ...flags)).id,
    show: async (id: string) => (await bd('show', id))[0],
    /** While it is down, drover's and the workers' calls fail. */
    setDown: (down: boolean) => (down ? lab.write(broken, '') : rmSync(broken)),
    swarm: (...flags: string[]) =>
      lab.ok(
        'swarm',
        'create',
        '--epic',
        epic,
        '--name',
        't',
        '--provider',
        'scripted',
        '--isolation',
        'worktree',
        '--no-leader',
        '--verify-cmd',
        '',
        ...flags,
      ),
  };
}
