import { basename } from 'node:path';
import type { AgentSpec } from '../../store/schema.ts';
import { messageOf } from '../../system/errors.ts';
import { type ProcessInfo, processTable } from '../../system/process-table.ts';
import { family } from '../../system/processes.ts';
import { type RunOptions, run } from '../../system/run.ts';
import type { Pane } from '../../system/tmux/panes.ts';

/** The user's own test of whether an agent lives. */
export type Liveness = NonNullable<AgentSpec['liveness']>;

/** A probe that could not tell says alive, with a warning. */
export type Life = { alive: true; warning: string | null } | { alive: false; reason: string };

const COMMAND_TIMEOUT_MS = 5000;

/** Never throws. `panes` are those of the agent's session, and `options` say where a command runs. */
export async function probe(liveness: Liveness, panes: readonly Pane[], options: RunOptions = {}): Promise<Life> {
  try {
    if ('command' in liveness) return await probeByCommand(liveness.command, options);
    const table = processTable.all();
    const processes = panes.flatMap((pane) => processesIn(pane, table));
    if (processes.some(({ pid }) => matchName(liveness.processName, pid))) return { alive: true, warning: null };
    return { alive: false, reason: `no process in its session matches "${liveness.processName}"` };
  } catch (error) {
    return doubt(`could not run (${messageOf(error)})`);
  }
}

async function probeByCommand(command: string, options: RunOptions): Promise<Life> {
  const limits = { timeoutMs: COMMAND_TIMEOUT_MS, keep: 1 };
  const { status, timedOut } = await run('/bin/sh', ['-c', command], { ...limits, ...options });
  if (timedOut) return doubt('timed out');
  // A shell reports the signal that ended its command as 128 and the signal's number.
  if (status === null || (status > 128 && status < 160)) return doubt('was ended by a signal');
  if (status === 126 || status === 127) return doubt(`could not run (status ${status})`);
  if (status === 0) return { alive: true, warning: null };
  return { alive: false, reason: `its liveness command exited with status ${status}` };
}

function doubt(what: string): Life {
  return { alive: true, warning: `the liveness probe ${what}, which counts as alive` };
}

/** The pane's process, then its descendants. A dead pane's pid may be another process's by now. */
function processesIn(pane: Pane, table: readonly ProcessInfo[]): ProcessInfo[] {
  const root = pane.death ? undefined : table.find(({ pid }) => pid === pane.pid);
  return root ? family(root, table) : [];
}

/** Whether the process is a program of that name. The files that it was merely given do not count. */
export function matchName(pattern: string, pid: number): 'exact' | 'partial' | null {
  const names = programNames(processTable.argv(pid), processTable.executable(pid));
  if (names.some((name) => basename(name) === pattern)) return 'exact';
  return names.some((name) => new RegExp(pattern).test(name)) ? 'partial' : null;
}

/** argv[0], the executable's path, and the script if the program is an interpreter. */
export function programNames(argv: readonly string[], executable: string | null): string[] {
  const names = [argv[0], executable?.replace(/ \(deleted\)$/, ''), scriptOf(argv)];
  return names.filter((name): name is string => Boolean(name));
}

/** `inline` options are followed by code and no script. `valued` words use up the next one. */
const INTERPRETERS = [
  {
    program: /^(node(js)?|bun|deno|tsx)[\d.-]*$/,
    inline: /^(-[ep]+$|--(eval|print)(=|$)|eval$)/,
    valued: /^(-[rC]|--(require|import|(experimental-)?loader|conditions|env-file|title|config|preload))$/,
  },
  { program: /^(python|pypy)[\d.]*$/i, inline: /^-[a-zA-Z]*c$/, valued: /^-[WX]$/ },
  { program: /^(ruby|perl|php|lua)[\d.]*$/, inline: /^-[a-z]*[eE]$/, valued: /^-[IC]$/ },
  { program: /^-?(a|ba|da|k|z|fi)?sh$/, inline: /^-[a-z]*[cs][a-z]*$/, valued: /^([-+][oO]|--rcfile|--init-file)$/ },
];

function scriptOf([program = '', ...args]: readonly string[]): string | undefined {
  const interpreter = INTERPRETERS.find((each) => each.program.test(basename(program)));
  for (let index = 0; interpreter && index < args.length; index++) {
    const arg = args[index] ?? '';
    if (interpreter.inline.test(arg) || arg === '-') return undefined;
    if (interpreter.valued.test(arg)) index++;
    else if (!arg.startsWith('-') && arg !== 'run') return arg;
  }
  return undefined;
}
