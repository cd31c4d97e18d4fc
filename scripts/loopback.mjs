import { spawnSync } from 'node:child_process';

/** Runs a command in a network namespace that has nothing but loopback. */
export function onLoopback(command, options) {
  const flags = process.getuid() === 0 ? '-n' : '-rn';
  return spawnSync('unshare', [flags, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...command], options);
}
