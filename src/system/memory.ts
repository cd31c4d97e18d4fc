import { execFileSync } from 'node:child_process';
import { totalmem } from 'node:os';

/** Megabytes that new processes can have, within the limit of a container if there is one. */
export function availableMemoryMb(): number {
  return Math.floor((process.platform === 'darwin' ? availableOnMac() : process.availableMemory()) / 2 ** 20);
}

/** macOS keeps almost no memory free, and gives what it could free as a percentage. */
function availableOnMac(): number {
  try {
    const level = execFileSync('/usr/sbin/sysctl', ['-n', 'kern.memorystatus_level'], {
      encoding: 'utf8',
      timeout: 5000,
    });
    return (totalmem() * (Number.parseInt(level, 10) || 100)) / 100;
  } catch {
    return totalmem();
  }
}
