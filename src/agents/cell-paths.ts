import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

// Apart from cell.ts, so that a command can see that there is no cell file without loading what reads one.

export function swarphStateDir(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_STATE_HOME || expand('/', '~/.local/state', env), 'swarph');
}

/** A leading `~` is the home folder. */
export function expand(base: string, path: string, env: NodeJS.ProcessEnv): string {
  return /^~($|\/)/.test(path) ? join(env.HOME || homedir(), path.slice(1)) : resolve(base, path);
}

export function cellPath(role: string, env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CONFIG_HOME || expand('/', '~/.config', env), 'swarph/cells', `${role}.yaml`);
}
