import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

export type Environment = Record<string, string>;

/** Every process of one launch inherits this variable, so the ones that outlive their agent can be found. */
export const LAUNCH_MARK = 'DROVER_LAUNCH';

/** Inside a sandbox, this names the socket through which every `drover` command goes. */
export const SOCKET_VARIABLE = 'DROVER_SOCKET';

/** Set outside, for the commands that came through that socket. */
export const CONFINED_VARIABLE = 'DROVER_CONFINED';

const AGENT_IDENTITY = [
  LAUNCH_MARK,
  CONFINED_VARIABLE,
  'DROVER_AGENT',
  'DROVER_GENERATION',
  'DROVER_TEAM',
  'DROVER_SLOT',
];

/** The environment for a process that belongs to no agent and no pane, even when an agent's command starts it. */
export function neutralEnv(env: NodeJS.ProcessEnv = process.env): Environment {
  const dropped = new Set([...AGENT_IDENTITY, 'TMUX', 'TMUX_PANE', 'GIT_REFLOG_ACTION']);
  return Object.fromEntries(
    Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined && !dropped.has(entry[0])),
  );
}

/** The absolute path that a shell in `cwd` would run for `program`; null when there is none. */
export function findProgram(program: string, path = process.env.PATH ?? '', cwd = process.cwd()): string | null {
  const folders = program.includes('/') ? [''] : path.split(delimiter);
  const file = process.platform === 'win32' ? program.replace(/(\.exe)?$/i, '.exe') : program;
  return folders.map((folder) => resolve(cwd, folder, file)).find(isExecutable) ?? null;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
