import { join } from 'node:path';
import { expand } from '../../system/home.ts';

// Apart from cell.ts, so that a command can see that there is no cell file without loading what reads one.

export function swarphStateDir(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_STATE_HOME || expand('/', '~/.local/state', env), 'swarph');
}

export function cellPath(role: string, env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CONFIG_HOME || expand('/', '~/.config', env), 'swarph/cells', `${role}.yaml`);
}
