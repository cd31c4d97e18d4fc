import { existsSync } from 'node:fs';
import { findProgram } from '../environment.ts';
import { DroverError } from '../errors.ts';
import { isInside } from '../files.ts';
import { installHint } from '../tmux/install.ts';
import { bubblewrapOptions, listSockets } from './bubblewrap.ts';
import { type Mount, type Rule, resolveRules } from './rules.ts';
import { seatbeltProfile } from './seatbelt.ts';

/** Only Linux can show one file in the place of another. */
export const HAS_MOUNTS = process.platform === 'linux';

/** All that a sandbox is. */
export interface Policy {
  rules: Rule[];
  /** The Unix sockets that it may reach, and the folders in which it may reach any. */
  sockets: string[];
  /** The whole environment inside. */
  env: Record<string, string>;
}

/** Put `prefix` before a command and run it with `env`, and it runs in the sandbox. */
export interface Enclosure {
  prefix(): string[];
  env: Record<string, string>;
  mounts: Mount[];
}

/** These choose the code that a program loads, so the sandbox's own program must not get them. */
const LOADER_VARIABLES = /^(LD_|DYLD_|GCONV_PATH$)/;

/** The sandbox for the files and sockets that exist now, so use it at once. `options` are more for bubblewrap. */
export function enclose({ rules, sockets, env }: Policy, options: readonly string[] = []): Enclosure {
  const shown = sockets.map((path): Rule => ({ access: 'read', path }));
  const others = (HAS_MOUNTS ? listSockets() : []).filter((path) => !sockets.some((own) => isInside(own, path)));
  const mounts = resolveRules([...rules, ...shown, ...others.map((path): Rule => ({ access: 'hide', path }))]);
  const loader = Object.entries(env).filter(([name]) => LOADER_VARIABLES.test(name));
  const outer = Object.fromEntries(Object.entries(env).filter(([name]) => !LOADER_VARIABLES.test(name)));
  const setLoader = loader.length > 0 ? ['/usr/bin/env', ...loader.map((entry) => entry.join('='))] : [];
  const program = sandboxProgram();
  const prefix = (): string[] => {
    if (!HAS_MOUNTS) return [program, '-p', seatbeltProfile(mounts, sockets), ...setLoader];
    const left = mounts.filter(({ access, path }) => access !== 'hide' || existsSync(path));
    return [program, ...bubblewrapOptions(left), ...options, '--', ...setLoader];
  };
  return { prefix, env: outer, mounts };
}

/**
 * Calls `start` with the prefix, or with none for no sandbox. bubblewrap runs nothing if a socket that it is to cover
 * goes away just then, as any program's may. That is no failure of the command's, so it is started again.
 */
export async function startEnclosed<Result extends { status: number | null; stderr: string }>(
  enclosure: Pick<Enclosure, 'prefix'> | null,
  start: (prefix: readonly string[]) => Promise<Result>,
): Promise<Result> {
  for (;;) {
    const prefix = enclosure?.prefix() ?? [];
    const result = await start(prefix);
    const unstarted = enclosure !== null && result.status !== 0 && result.stderr.startsWith('bwrap: ');
    if (!unstarted || enclosure.prefix().length >= prefix.length) return result;
  }
}

function sandboxProgram(): string {
  const name = HAS_MOUNTS ? 'bwrap' : '/usr/bin/sandbox-exec';
  const program = findProgram(name, process.env.PATH, '/');
  if (program !== null) return program;
  if (HAS_MOUNTS) throw new DroverError('refused', 'bubblewrap is not installed.', installHint('bubblewrap'));
  throw new DroverError('refused', 'this system has neither bubblewrap nor Seatbelt.');
}
