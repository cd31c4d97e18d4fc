import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { uptime } from 'node:os';
import { hasCode } from './errors.ts';

/** A pid alone is reused; with its start time it names one process for ever. */
export interface ProcessId {
  pid: number;
  start: string;
}

export interface ProcessInfo extends ProcessId {
  parent: number;
  group: number;
  /** The process group that has its terminal. */
  foreground: number;
  suspended: boolean;
  /** CPU time used, with that of the children it has waited for. */
  cpuMs: number;
}

/** The system's view of its processes. Zombies are left out. A failed read throws: it never means "gone". */
interface ProcessTable {
  one(pid: number): ProcessInfo | null;
  all(): ProcessInfo[];
  argv(pid: number): string[];
  executable(pid: number): string | null;
  cwd(pid: number): string | null;
  /** `NAME=value` entries; empty for another user's process. */
  environment(pid: number): string[];
  /** Changes at each boot. */
  boot(): string;
  /** The time that follows the boot in a `start`, in epoch milliseconds. */
  epoch(started: string): number;
}

const TICK_MS = 10;
let bootId: string | undefined;

const linux: ProcessTable = {
  one(pid) {
    const stat = unlessGone(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
    if (!stat) return null;
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (fields[0] === 'Z' || fields[0] === 'X') return null;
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
  all: () => readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && linux.one(Number(name))) || []),
  argv: (pid) => nulSeparated(`/proc/${pid}/cmdline`),
  executable: (pid) => unlessGone(() => readlinkSync(`/proc/${pid}/exe`)),
  cwd: (pid) => unlessGone(() => readlinkSync(`/proc/${pid}/cwd`)),
  environment: (pid) => nulSeparated(`/proc/${pid}/environ`),
  boot: () => (bootId ??= readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').slice(0, 8)),
  epoch: (ticks) => Date.now() - uptime() * 1000 + Number(ticks) * TICK_MS,
};

const PS_COLUMNS = 'pid=,ppid=,pgid=,tpgid=,state=,time=,lstart=';

/** `ps` joins arguments with spaces, so one that holds a space comes back as several. */
const bsd: ProcessTable = {
  one: (pid) => parsePs(tool('ps', '-o', PS_COLUMNS, '-p', String(pid)), bsd.boot())[0] ?? null,
  all: () => parsePs(tool('ps', '-axo', PS_COLUMNS), bsd.boot()),
  argv: (pid) => tool('ps', '-ww', '-o', 'command=', '-p', String(pid)).split(' ').filter(Boolean),
  executable: (pid) => tool('ps', '-ww', '-o', 'comm=', '-p', String(pid)) || null,
  cwd: (pid) => /^n(.+)$/m.exec(tool('lsof', '-a', '-d', 'cwd', '-Fn', '-p', String(pid)))?.[1] ?? null,
  environment: (pid) =>
    tool('ps', '-Eww', '-o', 'command=', '-p', String(pid))
      .slice(bsd.argv(pid).join(' ').length)
      .split(/ (?=[A-Za-z_]\w*=)/)
      .filter(Boolean),
  boot: () => (bootId ??= tool('/usr/sbin/sysctl', '-n', 'kern.bootsessionuuid').slice(0, 8)),
  epoch: (date) => Date.parse(`${date} UTC`),
};

export const processTable: ProcessTable = process.platform === 'linux' ? linux : bsd;

export function parsePs(output: string, boot: string): ProcessInfo[] {
  return output.split('\n').flatMap((line) => {
    const [pid, parent, group, foreground, state, time, ...started] = line.trim().split(/\s+/);
    if (!state || !time || state.startsWith('Z')) return [];
    return {
      pid: Number(pid),
      start: `${boot}/${started.join(' ')}`,
      parent: Number(parent),
      group: Number(group),
      foreground: Number(foreground),
      suspended: state.startsWith('T'),
      cpuMs: time.split(/[:-]/).reduce((seconds, part) => seconds * 60 + Number(part), 0) * 1000,
    };
  });
}

function nulSeparated(path: string): string[] {
  const text = unlessGone(() => readFileSync(path, 'utf8'));
  return text ? text.replace(/\0+$/, '').split('\0') : [];
}

function unlessGone(read: () => string): string | null {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH', 'EACCES', 'EPERM')) return null;
    throw error;
  }
}

function tool(program: string, ...args: string[]): string {
  try {
    const env = { PATH: '/bin:/usr/bin:/usr/sbin', LC_ALL: 'C', TZ: 'UTC' };
    return execFileSync(program, args, { encoding: 'utf8', env, timeout: 10_000, maxBuffer: 2 ** 26 }).trim();
  } catch (error) {
    // Status 1 is how these tools say that no process matched.
    if (error instanceof Error && 'status' in error && error.status === 1) return '';
    throw error;
  }
}
