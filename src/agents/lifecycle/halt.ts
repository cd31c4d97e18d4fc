import { join } from 'node:path';
import { redact } from '../../store/redaction.ts';
import type { Agent } from '../../store/schema.ts';
import { isOutOfRoom } from '../../system/errors.ts';
import { isInside, readIfExists, writeWhole } from '../../system/files.ts';
import { agentDir, type Home } from '../../system/home.ts';
import { canMarkByLimit } from '../../system/limit-mark.ts';
import { type ProcessId, type ProcessInfo, processTable } from '../../system/process-table.ts';
import { endProcesses, findOwned, identify, launchMarkIn, startTime } from '../../system/processes.ts';
import { closePane, tagPane } from '../../system/tmux/open.ts';
import { listPanes, type Pane, paneText } from '../../system/tmux/panes.ts';
import type { Context } from '../context.ts';
import { agentMark, panesOf } from '../launch/marks.ts';

const SAVED_HISTORY_LINES = 200;

/**
 * Ends the agent's process and everything that any of its launches left behind, but for the launch marked `spare`.
 * Returns the pids that would not end, and those that were spared.
 */
export async function endAgentProcesses(
  ctx: Context,
  agent: Agent,
  spare?: string,
): Promise<{ survivors: number[]; spared: number[] }> {
  let spared: ProcessId[] = [];
  const find = (): ProcessId[] => {
    const owned = findOwned(agent.placement?.process ?? null, agentMark(ctx.home, agent.name));
    const own = agent.placement?.shared ? owned.filter(({ group }) => group === owned[0]?.group) : owned;
    if (spare) spared = own.filter(({ pid }) => launchMarkIn(processTable.environment(pid)) === spare);
    return own.filter((each) => !spared.includes(each));
  };
  const survivors = await endProcesses(find, ctx.config.timings.stop);
  return { survivors: survivors.map(({ pid }) => pid), spared: spared.map(({ pid }) => pid) };
}

/**
 * Processes that may be the agent's, where those that cleared their environment cannot be traced: they have no terminal
 * or mark, and began in its folder since its launch. They may be the owner's too, so they are only ever named.
 */
export function findStrays({ placement, spec, launchedAt }: Agent): ProcessInfo[] {
  const adopted = placement?.borrowed && !placement.parent;
  if (!placement || (canMarkByLimit() && !adopted)) return [];
  const folders = processTable.folders();
  return processTable
    .all()
    .filter(({ pid, foreground }) => pid !== process.pid && foreground <= 0)
    .filter(({ pid }) => isInside(spec.cwd, folders.get(pid) ?? ''))
    .filter((each) => startTime(each) >= launchedAt - processTable.startErrorMs)
    .filter(({ pid }) => launchMarkIn(processTable.environment(pid)) === null);
}

/** A tmux that does not answer must not keep an agent from being stopped. */
export async function ownPanes(ctx: Context, agent: Agent): Promise<Pane[]> {
  return panesOf(ctx.home, agent.name, await listPanes(ctx.tmux(agent.socket)).catch(() => null));
}

export async function saveScreens(ctx: Context, agent: Agent): Promise<void> {
  for (const pane of await ownPanes(ctx, agent)) await saveScreen(ctx, agent, pane);
}

/** Closes a pane that the agent has left, or gives it back if it is a person's. */
export async function releasePane(ctx: Context, agent: Agent, pane: Pane): Promise<void> {
  const tmux = ctx.tmux(agent.socket);
  const closing = isDisposable(agent, pane) ? closePane(tmux, pane.id) : tagPane(tmux, pane.id, null);
  // Closing the last pane ends the server, which may leave before it answers.
  await closing.catch(() => {});
}

/** False for a pane that a person lent, or has since started something else in. */
export function isDisposable({ placement }: Agent, pane: Pane): boolean {
  // A pane of an earlier launch may have been lent too, and then a person's shell lives in it.
  if (placement?.pane !== pane.id) return pane.death !== null || identify(pane.pid) === null;
  return !placement.borrowed && (pane.death !== null || pane.pid === placement.process.pid);
}

export async function saveScreen(ctx: Context, agent: Agent, pane: Pane): Promise<void> {
  const text = await paneText(ctx.tmux(agent.socket), pane.id, SAVED_HISTORY_LINES).catch(() => null);
  if (text === null) return;
  const screen = await redact(ctx.db, { agent: agent.name }, text.replace(/\n*Pane is dead .*$/, ''));
  try {
    writeWhole(screenPath(ctx.home, agent.name), screen);
  } catch (error) {
    // The agent that is to be stopped may be what fills the disk.
    if (!isOutOfRoom(error)) throw error;
  }
}

/** What the agent showed when it last ended. */
export function savedScreen(home: Home, name: string): string | null {
  return readIfExists(screenPath(home, name));
}

function screenPath(home: Home, name: string): string {
  return join(agentDir(home, name), 'last-screen.txt');
}
