import { mkdirSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { type Context, openContext } from '../agents/context.ts';
import { savedScreen } from '../agents/lifecycle/halt.ts';
import { renderEntry, viewEntry } from '../reports/log.ts';
import { listAgents } from '../store/agents.ts';
import { readJournal } from '../store/journal.ts';
import { watchdogLogPath } from '../system/daemon.ts';
import { isDirectory, isInside, readIfExists, realPath, writeWhole } from '../system/files.ts';
import { lastLines } from '../system/text.ts';
import { paneText } from '../system/tmux/panes.ts';
import { openSandbox, type Sandbox, type SandboxOptions } from '../testkit/sandbox.ts';

/** The throwaway world of a drill, a demo or a rehearsal, with its store open. */
export interface Stage extends Sandbox {
  ctx: Context;
}

/** What a stage takes over from the user's own set-up. */
export interface Scenery extends Pick<SandboxOptions, 'config' | 'parent'> {
  /** The content of its tmux server's config file. */
  tmuxConfig?: string;
}

/** Something that shows why a step failed, such as a screen. */
export interface Evidence {
  title: string;
  text: string;
}

/** A socket's path holds 103 bytes on macOS, and programs make theirs some way down in a stage. */
const LONGEST_PARENT = 40;
const JOURNAL_LINES = 15;

/** The folder to make a stage for real programs in. Codex makes no helper programs in a home under /tmp. */
export function stageParent(): string {
  const fits = (path: string): boolean =>
    isDirectory(path) && Buffer.byteLength(path) <= LONGEST_PARENT && !isInside(realPath('/tmp'), path);
  return [tmpdir(), '/var/tmp'].map(realPath).find(fits) ?? realPath('/tmp');
}

/** However `use` ends, every process of the stage is ended and its folder removed. */
export async function onStage<T>(options: SandboxOptions & Scenery, use: (stage: Stage) => Promise<T>): Promise<T> {
  const sandbox = await openSandbox(options);
  try {
    const { dir, env } = sandbox;
    const [bin, temp] = [join(dir, 'bin'), join(dir, 'tmp')];
    for (const folder of [bin, temp]) mkdirSync(folder);
    // A version manager's `node` needs the user's own home.
    symlinkSync(process.execPath, join(bin, 'node'));
    // Programs leave temporary files behind, and evidence is not to name the user's machine.
    Object.assign(env, { PATH: [bin, env.PATH].join(delimiter), TMPDIR: temp, DROVER_HOST: 'stage' });
    if (options.tmuxConfig) writeWhole(join(env.HOME ?? dir, '.tmux.conf'), options.tmuxConfig);
    const ctx = await openContext(env);
    return await use({ ...sandbox, ctx }).finally(() => ctx.close());
  } finally {
    await sandbox.close();
  }
}

/** Each agent's screen, the end of the journal, and the end of the watchdog's log. What is empty is left out. */
export async function gatherEvidence({ ctx }: Stage): Promise<Evidence[]> {
  const found: Evidence[] = [];
  for (const { name, state, socket, placement } of await listAgents(ctx.db)) {
    const live = placement && (await paneText(ctx.tmux(socket), placement.pane).catch(() => null));
    const screen = live || savedScreen(ctx.home, name);
    found.push({
      title: `the screen of ${name}, which is ${state}`,
      text: withoutRepeats(screen ?? ''),
    });
  }
  const entries = (await readJournal(ctx.db)).slice(-JOURNAL_LINES);
  found.push({ title: 'the journal', text: entries.map((entry) => renderEntry(viewEntry(entry))).join('\n') });
  const log = readIfExists(watchdogLogPath(ctx.home)) ?? '';
  found.push({ title: "the watchdog's log", text: lastLines(log, JOURNAL_LINES) });
  return found.filter(({ text }) => text.trim() !== '');
}

/** Most of a screen is empty rows, or rows with only a border. */
function withoutRepeats(screen: string): string {
  const rows = screen.trimEnd().split('\n');
  return rows.filter((row, at) => row !== (rows[at - 1] ?? '')).join('\n');
}
