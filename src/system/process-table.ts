import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { uptime } from 'node:os';
import { nullOn } from './errors.ts';
import type { ProcessTable } from './process-types.ts';
import { psTable } from './ps.ts';

export type { ProcessId, ProcessInfo } from './process-types.ts';

/** Where there is no /proc, `ps` and `lsof` are asked. The variable lets that be tested on Linux. */
export const USES_PS = process.platform !== 'linux' || process.env.DROVER_PROCESS_TABLE === 'ps';

const TICK_MS = 10;
let bootId: string | undefined;

const linux: ProcessTable = {
  one(pid) {
    const fields = statFields(pid);
    if (!fields || fields[0] === 'Z' || fields[0] === 'X') return null;
    return {
      pid,
      start: `${linux.boot()}/${fields[19]}`,
      parent: Number(fields[1]),
      group: Number(fields[2]),
      foreground: Number(fields[5]),
      suspended: fields[0] === 'T',
      cpuMs: fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) * TICK_MS,
    };
  },
  all: () => pids().flatMap((pid) => linux.one(pid) ?? []),
  argv: (pid) => nulSeparated(`/proc/${pid}/cmdline`),
  executable: (pid) => unlessGone(() => readlinkSync(`/proc/${pid}/exe`)),
  cwd: (pid) => unlessGone(() => readlinkSync(`/proc/${pid}/cwd`)),
  environment: (pid) => nulSeparated(`/proc/${pid}/environ`),
  withEnvironment: (test) => pids().filter((pid) => test(linux.environment(pid), pid)),
  streams: (pid) =>
    [0, 1].map((fd) => {
      const target = unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? '';
      return /^(pipe|socket):/.test(target) ? 'pipe' : /^\/dev\/(pts|tty)/.test(target) ? 'terminal' : 'other';
    }),
  folders: () => new Map(pids().map((pid) => [pid, linux.cwd(pid) ?? ''])),
  boot: () => (bootId ??= readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').slice(0, 8)),
  epoch: (ticks) => Date.now() - uptime() * 1000 + Number(ticks) * TICK_MS,
  startErrorMs: 2 * TICK_MS,
};

export const processTable: ProcessTable = USES_PS ? psTable : linux;

/** When a process began, as /proc writes it. Null where there is no /proc, or no such process. */
export function startTicks(pid: number): string | null {
  return statFields(pid)?.[19] ?? null;
}

/** The pid by which a process knows itself. It is another where a sandbox has pids of its own. */
export function innerPid(pid: number): number {
  const status = unlessGone(() => readFileSync(`/proc/${pid}/status`, 'utf8'));
  return Number(/^NSpid:.*\b(\d+)$/m.exec(status ?? '')?.[1] ?? pid);
}

/** A process's soft limit on file locks. Null if it has none, or there is no /proc. */
export function lockLimit(pid: number): number | null {
  const limits = unlessGone(() => readFileSync(`/proc/${pid}/limits`, 'utf8'));
  const limit = /^Max file locks +(\d+)/m.exec(limits ?? '')?.[1];
  return limit === undefined ? null : Number(limit);
}

/** What follows the name, which may itself hold spaces and brackets. */
function statFields(pid: number): string[] | null {
  const stat = unlessGone(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  return stat ? stat.slice(stat.lastIndexOf(')') + 2).split(' ') : null;
}

function pids(): number[] {
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? Number(name) : []));
}

function nulSeparated(path: string): string[] {
  const text = unlessGone(() => readFileSync(path, 'utf8'));
  return text ? text.replace(/\0+$/, '').split('\0') : [];
}

function unlessGone(read: () => string): string | null {
  return nullOn(['ENOENT', 'ESRCH', 'EACCES', 'EPERM'], read);
}
