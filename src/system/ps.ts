import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { hasCode } from './errors.ts';
import type { ProcessInfo, ProcessTable } from './process-types.ts';

interface Row {
  info: ProcessInfo;
  command: string;
}

/** Linux's `ps` spells two things otherwise, and only tests use it. */
const ON_LINUX = process.platform === 'linux';
const WITH_ENVIRONMENT = ON_LINUX ? 'e' : '-E';
const EXECUTABLE = ON_LINUX ? 'exe=' : 'comm=';

const COLUMNS = ['pid', 'ppid', 'pgid', 'tpgid', 'state', 'time', 'lstart', 'command'];
const ROW = /^ *(\d+) +(\d+) +(\d+) +(-?\d+) +(\S+) +([\d:.-]+) +(\w+ +\w+ +\d+ +[\d:]+ +\d+)(?: +(.*))?$/s;

/** One look at an agent asks about its process several times, and each answer would cost a run of `ps`. */
const REUSE_MS = 100;
const recent = new Map<number, Row & { at: number }>();
let bootId: string | undefined;

/** `ps` joins arguments with spaces, so one that holds a space comes back as several. */
export const psTable: ProcessTable = {
  one: (pid) => rowOf(pid)?.info ?? null,
  all: () => list(['-A']).map(({ info }) => info),
  argv: (pid) => rowOf(pid)?.command.split(' ').filter(Boolean) ?? [],
  executable: (pid) => (exists(pid) && tool('ps', '-ww', '-o', EXECUTABLE, '-p', String(pid)).trim()) || null,
  cwd: (pid) => /^n(\/.*)$/m.exec(tool('lsof', '-w', '-a', '-d', 'cwd', '-Fn', '-p', String(pid)))?.[1] ?? null,
  environment: (pid) => (exists(pid) && environments(['-p', String(pid)]).get(pid)) || [],
  withEnvironment: (test) => [...environments(['-A'])].flatMap(([pid, entries]) => (test(entries, pid) ? pid : [])),
  streams(pid) {
    const files = tool('lsof', '-w', '-a', '-d', '0,1', '-Fftn', '-p', String(pid)).split(/^f/m);
    return [0, 1].map((fd) => {
      const file = files.find((each) => each.startsWith(`${fd}\n`)) ?? '';
      return /^t(PIPE|FIFO|unix)$/m.test(file) ? 'pipe' : /^n\/dev\/(pts|tty)/m.test(file) ? 'terminal' : 'other';
    });
  },
  folders() {
    const found = tool('lsof', '-w', '-d', 'cwd', '-Ffn').matchAll(/^p(\d+)\nfcwd\nn(.*)$/gm);
    return new Map([...found].map(([, pid, folder = '']) => [Number(pid), folder]));
  },
  boot: () => (bootId ??= readBootId().slice(0, 8)),
  epoch: (date) => Date.parse(`${date} UTC`),
  startErrorMs: 1000,
};

/** Zombies are left out, and so is any line that is not a row. */
export function parsePs(output: string, boot: string): Row[] {
  return output.split('\n').flatMap((line) => {
    const [, pid, parent, group, foreground, state, time = '', started = '', command = ''] = ROW.exec(line) ?? [];
    if (!state || state.startsWith('Z')) return [];
    const info = {
      pid: Number(pid),
      start: `${boot}/${started.replace(/ +/g, ' ')}`,
      parent: Number(parent),
      group: Number(group),
      foreground: Number(foreground),
      suspended: state.startsWith('T'),
      cpuMs: millisecondsOf(time),
    };
    return { info, command };
  });
}

/** Reads `[[days-]hours:]minutes:seconds`. */
function millisecondsOf(time: string): number {
  const [seconds, minutes, hours, days] = time.split(/[:-]/).reverse().map(Number);
  return Math.round(((((days || 0) * 24 + (hours || 0)) * 60 + (minutes || 0)) * 60 + (seconds || 0)) * 1000);
}

function rowOf(pid: number): Row | null {
  if (!exists(pid)) return null;
  const known = recent.get(pid);
  return known && performance.now() - known.at < REUSE_MS ? known : (list(['-p', String(pid)])[0] ?? null);
}

/** Signal 0 sends nothing. It shows without a run of `ps` that a process has gone. */
function exists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}

function list(selection: readonly string[]): Row[] {
  const rows = ask(selection);
  const at = performance.now();
  for (const [pid, row] of recent) if (at - row.at >= REUSE_MS) recent.delete(pid);
  for (const row of rows) recent.set(row.info.pid, { ...row, at });
  return rows;
}

/** `ps` prints the environment straight after the arguments, so a listing without it shows where it begins. */
function environments(selection: readonly string[]): Map<number, string[]> {
  const commands = new Map(list(selection).map(({ info, command }) => [info.pid, command]));
  const found = new Map<number, string[]>();
  for (const { info, command } of ask([WITH_ENVIRONMENT, ...selection])) {
    // One that has started another program in between is asked again, or its arguments could pass for variables.
    const words = commands.get(info.pid);
    const current =
      words !== undefined && command.startsWith(words) ? words : list(['-p', String(info.pid)])[0]?.command;
    if (current === undefined || !command.startsWith(`${current} `)) continue;
    found.set(info.pid, command.slice(current.length + 1).split(/ (?=[A-Za-z_]\w*=)/));
  }
  return found;
}

function ask(selection: readonly string[]): Row[] {
  const output = tool('ps', ...selection, '-ww', ...COLUMNS.flatMap((column) => ['-o', `${column}=`]));
  const rows = parsePs(output, psTable.boot());
  // Output in an unknown form must not read as processes that have gone.
  if (rows.length === 0 && (selection.includes('-A') || (output.trim() !== '' && !ROW.test(output))))
    throw new Error('the output of ps could not be read');
  return rows;
}

function readBootId(): string {
  return ON_LINUX
    ? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')
    : tool('sysctl', '-n', 'kern.bootsessionuuid');
}

function tool(program: string, ...args: string[]): string {
  // Dates must be in English and UTC, and without a character set these tools garble what is not ASCII.
  const env = { PATH: '/bin:/usr/bin:/usr/sbin', LC_CTYPE: ON_LINUX ? 'C.UTF-8' : 'en_US.UTF-8', TZ: 'UTC' };
  // Detached, since Ctrl-Z must not stop it while this process has put that off and waits for it.
  const options = { encoding: 'utf8', env, timeout: 10_000, maxBuffer: 2 ** 26, detached: true } as const;
  const { status, stdout, stderr, error } = spawnSync(program, args, options);
  if (error) throw error;
  // Status 1 with nothing said is how they report that no process matched.
  if (status === 0 || (status === 1 && stderr === '')) return stdout;
  throw new Error(`${program} failed: ${stderr.trim() || `status ${status}`}`);
}
