import { basename } from 'node:path';
import { waitFor } from './clock.ts';
import { LAUNCH_MARK } from './environment.ts';
import { canMarkByLimit, limitOf } from './limit-mark.ts';
import { lockLimit, type ProcessId, type ProcessInfo, processTable, USES_PS } from './process-table.ts';
import { signal } from './run.ts';

const SHELLS = /^-?(sh|ash|dash|bash|zsh|ksh|mksh|fish|csh|tcsh|nu|xonsh|elvish|pwsh)$/;
const MOST_NAMED = 20;

export function identify(pid: number): ProcessId | null {
  const info = processTable.one(pid);
  return info && { pid, start: info.start };
}

let self: ProcessId | null = null;

export function thisProcess(): ProcessId {
  self ??= identify(process.pid);
  if (!self) throw new Error('the process table does not list this process');
  return self;
}

export function isAlive(id: ProcessId | null): boolean {
  return id !== null && processTable.one(id.pid)?.start === id.start;
}

export function startedBeforeBoot(id: ProcessId): boolean {
  return !id.start.startsWith(`${processTable.boot()}/`);
}

/** When the process began, in epoch milliseconds, to within a second. */
export function startTime(id: ProcessId): number {
  return Math.min(Date.now(), Math.floor(processTable.epoch(id.start.slice(id.start.indexOf('/') + 1))));
}

/** The process, then its descendants; empty when it is not in `table`. */
export function family(root: ProcessId, table: readonly ProcessInfo[]): ProcessInfo[] {
  const members = new Set(table.filter((each) => each.pid === root.pid && each.start === root.start));
  for (const member of members) for (const each of table) if (each.parent === member.pid) members.add(each);
  return [...members];
}

/** `root`, the processes whose launch mark starts with `mark`, and their descendants. Never the caller itself. */
export function findOwned(root: ProcessId | null, mark: string): ProcessInfo[] {
  const limit = canMarkByLimit() ? limitOf(mark) : null;
  return findMarked(root, (entries, pid) => {
    const own = launchMarkIn(entries);
    return own === null ? limit !== null && lockLimit(pid) === limit : own.startsWith(mark);
  });
}

function findMarked(
  root: ProcessId | null,
  isMarked: (entries: readonly string[], pid: number) => boolean,
): ProcessInfo[] {
  const readable = new Set<number>();
  const pids = processTable.withEnvironment((entries, pid) => {
    readable.add(pid);
    return isMarked(entries, pid);
  });
  return withDescendants(
    USES_PS && pids.length > 0 ? withHiddenParents(pids, readable, processTable.all()) : pids,
    root,
  );
}

/**
 * macOS hides the environment of its own programs, such as `/bin/sh`, and their mark with it. One that has started a marked
 * process is taken for marked too, if the two share a process group that has no terminal.
 */
export function withHiddenParents(marked: number[], readable: ReadonlySet<number>, table: ProcessInfo[]): number[] {
  const byPid = new Map(table.map((each) => [each.pid, each]));
  const found = new Set(marked);
  for (const pid of found) {
    const child = byPid.get(pid);
    const parent = child && byPid.get(child.parent);
    if (parent && parent.pid > 1 && parent.group === child.group && parent.foreground <= 0 && !readable.has(parent.pid))
      found.add(parent.pid);
  }
  return [...found];
}

export function launchMarkIn(environment: readonly string[]): string | null {
  return environment.find((entry) => entry.startsWith(`${LAUNCH_MARK}=`))?.slice(LAUNCH_MARK.length + 1) || null;
}

/** The same for any variable, given as the start of `NAME=value`. */
export function findByVariable(start: string): ProcessInfo[] {
  return findMarked(null, (entries) => entries.some((entry) => entry.startsWith(start)));
}

function withDescendants(found: readonly number[], root: ProcessId | null): ProcessInfo[] {
  const pids = new Set(found);
  if (pids.size === 0 && !isAlive(root)) return [];
  const table = processTable.all();
  const marked = table.filter(({ pid }) => pids.has(pid));
  const owned = new Set([...(root ? [root] : []), ...marked].flatMap((each) => family(each, table)));
  return [...owned].filter((each) => each.pid !== process.pid);
}

/** Ends what `find` gives: TERM, then KILL after `graceMs`, with whatever was forked meanwhile. Returns survivors. */
export async function endProcesses(find: () => ProcessId[], graceMs: number): Promise<ProcessId[]> {
  let targets = find();
  const steps = [
    [['SIGTERM', 'SIGCONT'], graceMs],
    [['SIGKILL'], 2000],
    [['SIGKILL'], 2000],
  ] as const;
  for (const [signals, patience] of steps) {
    if (targets.length === 0) break;
    const signalled = targets.filter(isAlive);
    for (const name of signals) for (const target of signalled) signal(target.pid, name);
    await waitFor(() => !signalled.some(isAlive), patience, 20);
    targets = [...new Map([...signalled.filter(isAlive), ...find()].map((each) => [each.pid, each])).values()];
  }
  return targets;
}

/** Such as `node (412), sleep (413)`. Arguments are left out, since they can hold secrets. */
export function describeProcesses(processes: readonly ProcessId[]): string {
  const named = processes
    .slice(0, MOST_NAMED)
    .map(({ pid }) => `${basename(processTable.executable(pid) ?? 'unknown')} (${pid})`);
  return named.join(', ') + (processes.length > MOST_NAMED ? ` and ${processes.length - MOST_NAMED} more` : '');
}

/** Whether this command line is a shell that runs what is typed at it, rather than a script. */
export function isInteractiveShell(argv: readonly string[]): boolean {
  const [program = '', ...args] = argv;
  if (basename(program) === 'busybox') return isInteractiveShell(args);
  if (!SHELLS.test(basename(program))) return false;
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] ?? '';
    if (/^-[a-z]*[is][a-z]*$/.test(arg) && !arg.includes('c')) return true;
    if (/^([-+][oO]|--rcfile|--init-file|-C|--init-command)$/.test(arg)) index++;
    else if (!/^[-+]/.test(arg)) return false;
  }
  return true;
}
