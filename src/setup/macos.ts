import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Agent } from '../store/schema.ts';
import { neutralEnv } from '../system/environment.ts';
import { isInside, realPath } from '../system/files.ts';
import type { Home } from '../system/home.ts';
import { ENTRY } from '../system/shim.ts';
import { clientFlags } from '../system/tmux/transport.ts';
import { defineService } from '../watchdog/service/definition.ts';

// What macOS keeps from programs that work while their owner is away.

export interface MacRisk {
  name: 'keychain' | 'folders' | 'service';
  problem: string;
  remedy: string;
}

/** macOS asks a person before a program may use these, and a service has nobody to ask. */
const PROTECTED = ['Documents', 'Desktop', 'Downloads', 'Library/Mobile Documents', 'Library/CloudStorage'];
const OTHER_DISKS = '/Volumes';

/** `security` exits with 36 where the Keychain is locked and no dialog can be shown, as in a login over ssh. */
const IS_LOCKED = 'security show-keychain-info >/dev/null 2>&1; test $? = 36';

/** What would stop agents that run on that tmux server and work in those folders. Nothing, on other systems. */
export function macRisks(
  home: Home,
  socket: string,
  folders: readonly string[],
  env: NodeJS.ProcessEnv = process.env,
  platform: string = process.platform,
): MacRisk[] {
  if (platform !== 'darwin') return [];
  const risks: MacRisk[] = [];
  if (!env.CLAUDE_CODE_OAUTH_TOKEN && isKeychainLocked(socket, env)) {
    risks.push({
      name: 'keychain',
      problem:
        'the Keychain is locked to tmux, as when that was started over ssh, so Claude Code is not logged in there.',
      remedy: 'Run "security unlock-keychain" in a pane of that tmux, or start tmux from a terminal on the Mac itself.',
    });
  }
  const { path, loaded = [] } = defineService(home, env, platform);
  if (!existsSync(path)) return risks;
  const [launchctl = '', ...ask] = loaded;
  if (spawnSync(launchctl, ask, { env: neutralEnv(env), timeout: 5000 }).status !== 0) {
    risks.push({
      name: 'service',
      problem: "the watchdog's service is installed, but launchd has not loaded it, so a reboot may end the night.",
      remedy: 'Log in at the Mac itself, allow it under Login Items, and run "drover watchdog install".',
    });
  }
  return [...risks, ...folderRisks(home, folders, env)];
}

/** What a service would be denied: those folders, or drover's own files. A global install of a clone is a link to it. */
export function folderRisks(home: Home, folders: readonly string[], env: NodeJS.ProcessEnv = process.env): MacRisk[] {
  const tops = [...PROTECTED.map((name) => join(realPath(env.HOME || homedir()), name)), OTHER_DISKS];
  const needed = { 'the project': folders, drover: [ENTRY], "drover's home": [home.dir] };
  return Object.entries(needed).flatMap(([what, paths]) => {
    const denied = tops.find((top) => paths.some((path) => isInside(top.toLowerCase(), realPath(path).toLowerCase())));
    if (!denied) return [];
    return {
      name: 'folders',
      problem: `macOS denies ${denied} to a service, and ${what} is there, so the watchdog may fail.`,
      remedy: `Move ${what} to a folder such as ~/src, or run "drover watchdog uninstall".`,
    };
  });
}

/** Where an agent works, and the repository that its workspace borrows from. */
export function foldersOf({ spec }: Pick<Agent, 'spec'>): string[] {
  return [spec.cwd, spec.workplace?.repo ?? []].flat();
}

/** A pane has the Keychain of the login that started its server. With no server yet, that will be this login. */
function isKeychainLocked(socket: string, env: NodeJS.ProcessEnv): boolean {
  const options = { encoding: 'utf8', env: neutralEnv(env), timeout: 5000 } as const;
  const ask = ['if-shell', IS_LOCKED, 'display-message -p drover-locked', 'display-message -p drover-open'];
  const answer = /drover-(locked|open)/.exec(spawnSync('tmux', [...clientFlags(socket), ...ask], options).stdout ?? '');
  return answer ? answer[1] === 'locked' : spawnSync('/bin/sh', ['-c', IS_LOCKED], options).status === 0;
}
