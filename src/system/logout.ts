import { existsSync, readdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, join } from 'node:path';
import { isDirectory, readIfExists } from './files.ts';

/** In rising order of priority. */
const CONFIG_FOLDERS = ['usr/lib', 'usr/local/lib', 'run', 'etc'].map((folder) => `${folder}/systemd`);
const LINGER = 'loginctl enable-linger';

export interface LogoutRisk {
  problem: string;
  remedy: string;
}

/** Why systemd would end this process, a tmux server, when its user logs out; null if it would not or cannot be told. */
export function logoutRisk(pid: number, root = '/', user?: string): LogoutRisk | null {
  try {
    const name = user ?? userInfo().username;
    const groups = readIfExists(join(root, `proc/${pid}/cgroup`)) ?? '';
    const group = /^\d+:(?:name=systemd)?:(\/.+)$/m.exec(groups)?.[1] ?? '';
    if (/\/session-\w+\.scope$/.test(group) && endsSessionProcesses(root, name)) {
      return {
        problem: 'logging out will end tmux and every agent in it: it belongs to a login, and KillUserProcesses is on.',
        remedy: `Run "${LINGER}", end tmux, and start it again with "systemd-run --user --scope tmux".`,
      };
    }
    if (!/\/user@\d+\.service\//.test(group) || lingers(root, name)) return null;
    return {
      problem: 'logging out will end tmux and every agent in it: your services stop with your last login.',
      remedy: `Run "${LINGER}".`,
    };
  } catch {
    return null;
  }
}

/** Whether the user's services run from boot, and while nobody is logged in. */
export function lingers(root = '/', user = userInfo().username): boolean {
  return existsSync(join(root, 'var/lib/systemd/linger', user));
}

function endsSessionProcesses(root: string, user: string): boolean {
  const folders = CONFIG_FOLDERS.map((folder) => join(root, folder));
  const mains = folders.flatMap((folder) => readIfExists(join(folder, 'logind.conf')) ?? []);
  const dropIns = folders
    .map((folder) => join(folder, 'logind.conf.d'))
    .filter(isDirectory)
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => path.endsWith('.conf'));
  const winners = [...new Map(dropIns.map((path) => [basename(path), path]))].sort(([a], [b]) => (a < b ? -1 : 1));
  const text = [mains.at(-1), ...winners.map(([, path]) => readIfExists(path))].join('\n');
  const values = (key: string): string[] =>
    [...text.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=(.*)$`, 'gm'))].map((match) => match[1]?.trim() ?? '');
  // An empty value starts the list afresh.
  const users = (key: string): string[] =>
    values(key)
      .slice(values(key).lastIndexOf('') + 1)
      .flatMap((value) => value.split(/\s+/));

  if ((values('KillExcludeUsers').length > 0 ? users('KillExcludeUsers') : ['root']).includes(user)) return false;
  if (users('KillOnlyUsers').length > 0) return users('KillOnlyUsers').includes(user);
  // The shipped file shows the built-in default as a comment. systemd's own default is yes.
  const builtIn = /^#KillUserProcesses=(\w+)/m.exec(mains.join('\n'))?.[1] ?? 'yes';
  return /^(1|y|yes|t|true|on)$/i.test(values('KillUserProcesses').at(-1) ?? builtIn);
}
