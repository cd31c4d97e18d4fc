import { spawnSync } from 'node:child_process';
import { freemem, totalmem } from 'node:os';

/** Megabytes that new processes can have, up to the limit of a container if there is one. */
export function availableMemoryMb(): number {
  return Math.floor((process.platform === 'darwin' ? availableOnMac() : availableOnLinux()) / 2 ** 20);
}

/** A container's own count of what it uses includes file cache, which soon fills any limit, so only the limit is used. */
function availableOnLinux(): number {
  return Math.min(freemem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}

/** macOS keeps almost no memory free, and gives what it could free as a percentage. */
function availableOnMac(): number {
  const { stdout } = spawnSync('/usr/sbin/sysctl', ['-n', 'kern.memorystatus_level'], { timeout: 5000 });
  return (totalmem() * (Number.parseInt(String(stdout), 10) || 100)) / 100;
}
