import type { Provider, Recognized } from '../../providers/provider.ts';
import { type ProcessInfo, processTable, USES_PS } from '../../system/process-table.ts';
import { family, identify, isInteractiveShell } from '../../system/processes.ts';
import type { Pane } from '../../system/tmux/panes.ts';

/** A program that runs in a pane which drover did not launch. */
export interface Discovered {
  pane: Pane;
  process: ProcessInfo;
  provider: Provider;
  /** Null when its command line does not say how to launch it again. */
  recognized: Recognized | null;
}

/**
 * The outermost agent program that has the pane's terminal. One in the background, or one that another agent runs as
 * a tool, is not it. With `named`, whatever has the terminal is taken to be that program, unless it is a shell.
 */
export function discover(
  pane: Pane,
  providers: Iterable<Provider>,
  named: Provider | null,
  table: readonly ProcessInfo[],
): Discovered | null {
  const root = pane.death ? null : identify(pane.pid);
  const inFront = (root ? family(root, table) : []).filter(({ group, foreground }) => group === foreground);
  const candidates = named ? [named] : [...providers];
  for (const process of inFront) {
    for (const provider of candidates) {
      const recognized = recognize(provider, process.pid);
      if (recognized) return { pane, process, provider, recognized };
    }
  }

  const [process, ...others] = inFront;
  const argv = process ? processTable.argv(process.pid) : [];
  if (!named || !process || isInteractiveShell(argv)) return null;
  // One command of a pipeline is not the whole of it, and `ps` does not say where each argument ends.
  const whole = !others.some(({ parent }) => parent === process.parent) && (!USES_PS || argv.length === 1);
  const recognized = named.program === null && whole ? { conversation: null, args: argv } : null;
  return { pane, process, provider: named, recognized };
}

/** A program may retitle itself, as Claude Code has with its version number, so its executable is tried too. */
function recognize(provider: Provider, pid: number): Recognized | null {
  const [title = '', ...args] = wordsOf(pid);
  const executable = processTable.executable(pid)?.replace(/ \(deleted\)$/, '') ?? title;
  return provider.recognize?.([title, ...args]) ?? provider.recognize?.([executable, ...args]) ?? null;
}

/** `ps` splits an argument at its spaces. What follows `--` is one prompt, and no part of it may be sent again. */
function wordsOf(pid: number): string[] {
  const argv = processTable.argv(pid);
  const start = argv.indexOf('--') + 1;
  return USES_PS && start > 0 && start < argv.length ? [...argv.slice(0, start), argv.slice(start).join(' ')] : argv;
}
