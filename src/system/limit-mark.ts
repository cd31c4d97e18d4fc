import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { lockLimit, USES_PS } from './process-table.ts';

// A process can clear its environment, or write its title over it, and the launch mark goes with that. Its resource
// limits stay through every fork and exec. Linux has not enforced the one on file locks since 2.4, so it can hold a mark.

const PRLIMIT = '/usr/bin/prlimit';
/** Far above any limit that a person would set. */
const LOWEST = 2 ** 48;

export function canMarkByLimit(): boolean {
  return !USES_PS && existsSync(PRLIMIT);
}

/** The limit that stands for a mark in any generation: a 48-bit FNV-1a hash of all but the number at its end. */
export function limitOf(mark: string): number {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(mark.replace(/\d+$/, '')))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return LOWEST + Number(BigInt.asUintN(48, hash));
}

/** The lines of a shell script that mark it, and all that it starts. */
export function markByLimit(mark: string | undefined): string[] {
  return mark && canMarkByLimit() ? [`${PRLIMIT} --pid $$ --locks=${limitOf(mark)}: 2>/dev/null`] : [];
}

/** Call before starting what must outlive the agent that this process may belong to, such as a tmux server. */
export function dropLimitMark(): void {
  if (canMarkByLimit() && (lockLimit(process.pid) ?? 0) >= LOWEST)
    spawnSync(PRLIMIT, ['--pid', String(process.pid), '--locks=unlimited:']);
}
