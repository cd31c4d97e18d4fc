import { spawn } from 'node:child_process';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { neutralEnv } from './environment.ts';
import type { Home } from './home.ts';
import { dropLimitMark } from './limit-mark.ts';
import { installShim } from './shim.ts';

export const WAKE_FILE = 'wake';

/** The watchdog's exit status when it wants to be started again from a newer install. */
export const EXIT_TO_UPGRADE = 75;

/**
 * The watchdog's parent. It ends when the watchdog does so on purpose (0), is not wanted (3) or is not installed (127).
 * After a signal or an upgrade it starts another at once. A locked store or a wrong config may be put right, so it tries
 * again after a failure, ever more slowly, for about an hour.
 */
const PARENT = `
failures=0
while [ -x "$0" ] && [ $failures -lt 360 ]; do
  started=$(date +%s)
  "$0" watchdog run
  status=$?
  [ $(($(date +%s) - started)) -lt 60 ] || failures=0
  case $status in
    0 | 3 | 127) exit ;;
    1 | 2) failures=$((failures + 1)); sleep $((failures / 20 + 1)) ;;
    *) sleep 0.1 ;;
  esac
done`;

export function watchdogLogPath(home: Pick<Home, 'dir'>): string {
  return join(home.dir, 'watchdog.log');
}

/** Starts a watchdog in the background. If one runs already, the new one finds the lock taken and exits. */
export function startDaemon(home: Home): void {
  dropLimitMark();
  const log = openSync(watchdogLogPath(home), 'a', 0o600);
  // The first shell exits at once. Otherwise a long-lived caller inside an agent, such as its MCP server, would make
  // the watchdog that agent's descendant, and stopping the agent would end it.
  spawn('/bin/sh', ['-c', `(${PARENT}) &`, installShim(home)], {
    cwd: '/',
    // The home remembers its database, with paths that hold in any folder.
    env: { ...neutralEnv(), DROVER_HOME: home.dir, DROVER_DATABASE_URL: undefined },
    detached: true,
    stdio: ['ignore', log, log],
  }).unref();
  closeSync(log);
}

/** Tells a running watchdog to look again. It would anyway, a little later. */
export function touchWakeFile(home: Pick<Home, 'dir'>): void {
  writeFileSync(join(home.dir, WAKE_FILE), String(Date.now()), { mode: 0o600 });
}
