import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { readIfExists } from './files.ts';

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
    if (/\/session-\w+\.scope$/.test(group) && endsSessionProcesses(name)) {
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

/** Asks logind, which knows its own built-in default as well as its config files. */
function endsSessionProcesses(user: string): boolean {
  const settings = ['KillUserProcesses', 'KillOnlyUsers', 'KillExcludeUsers'];
  const logind = ['org.freedesktop.login1', '/org/freedesktop/login1', 'org.freedesktop.login1.Manager'];
  const reply = execFileSync('busctl', ['--json=short', 'get-property', ...logind, ...settings], {
    encoding: 'utf8',
    stdio: 'pipe',
    timeout: 2000,
  });
  const [kills, only, excluded] = reply
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).data);
  if ((excluded.length > 0 ? excluded : ['root']).includes(user)) return false;
  return only.length > 0 ? only.includes(user) : kills;
}
