import { join } from 'node:path';
import { STAND_INS } from '../../providers/provider.ts';
import { updateAgent } from '../../store/agents.ts';
import { aboutAgent, record } from '../../store/journal.ts';
import { addMessage, PERSON, updateMessages, withdrawMessages } from '../../store/messages.ts';
import { owedAttempt } from '../../store/reviews.ts';
import type { Agent, Db, Message, Placement } from '../../store/schema.ts';
import { awaitsPlan, findTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { waitFor } from '../../system/clock.ts';
import { LAUNCH_MARK } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { removeFolder, writeWhole } from '../../system/files.ts';
import { markByLimit } from '../../system/limit-mark.ts';
import { identify } from '../../system/processes.ts';
import { shellLine, shellQuote } from '../../system/shell.ts';
import { ENTRY, installShim } from '../../system/shim.ts';
import { openSession, openWindow, reopenPane } from '../../system/tmux/open.ts';
import { listPanes, type Pane } from '../../system/tmux/panes.ts';
import { leaveWitness } from '../../system/tmux/witness.ts';
import type { Context } from '../context.ts';
import { endAgentProcesses, isDisposable, releasePane, saveScreen } from '../lifecycle/halt.ts';
import { closeUsage } from '../usage/record.ts';
import { loginOf } from '../usage/windows.ts';
import { type AgentCommand, buildCommand, type Launchable } from './command.ts';
import { loadEnvironment } from './environment.ts';
import { launchMark, panesOf, witnessPath } from './marks.ts';

/** Starts `argv` in a pane that it tags. */
export type Place = (argv: [string, string], tag: string) => Promise<Placed>;

interface Placed extends Pick<Placement, 'borrowed' | 'parent'> {
  pane: Pane;
  pid: number;
}

/** The one launch path of every provider. The caller is the agent's operator, and has asked for the new generation. */
export async function launch(ctx: Context, agent: Agent, place?: Place): Promise<void> {
  const tag = launchMark(ctx.home, agent);
  if (agent.placement?.generation === agent.generation) return;
  const panes = await findPanes(ctx, agent);
  if (await takeUpStarted(ctx, agent, panes)) return;

  for (const pane of panes) await saveScreen(ctx, agent, pane);
  let { survivors, spared } = await endAgentProcesses(ctx, agent, tag);
  if (spared.length > 0) {
    // The tmux command of an operator that was killed may have started it since that look.
    if (await takeUpStarted(ctx, agent, await findPanes(ctx, agent))) return;
    if (survivors.length === 0) ({ survivors } = await endAgentProcesses(ctx, agent));
  }
  if (survivors.length > 0) {
    throw new DroverError(
      'refused',
      `processes of its last launch would not end: ${survivors.join(', ')}.`,
      `End them, then run: drover restart ${agent.name}`,
    );
  }
  // The new launch empties a sandbox's stand-ins, where some records are.
  await closeUsage(ctx, agent, agent.generation - 1);
  installShim(ctx.home);
  const command = await buildCommand(ctx, agent, loadEnvironment(ctx.home, agent.name));
  await recordConversation(ctx, agent, command);
  const argv = writeLaunchFile(await prepareLaunch(ctx, agent, command));
  const placed = await (place ?? inOwnPane(ctx, agent, panes))(argv, tag);
  await recordPlacement(ctx, agent, placed, command.takesPrompt);
  for (const old of panes.filter(({ id }) => id !== placed.pane.id)) await releasePane(ctx, agent, old);
}

/** An operator that was killed may have started this generation without recording that. True if one had. */
async function takeUpStarted(ctx: Context, agent: Agent, panes: readonly Pane[]): Promise<boolean> {
  const pane = panes.find(({ tag }) => tag === launchMark(ctx.home, agent));
  if (pane) await recordPlacement(ctx, agent, { pane, pid: pane.pid, borrowed: false }, false);
  return pane !== undefined;
}

/** After a crash its pane lies dead where it was, and in a big herd one session is much quicker to list than all. */
async function findPanes(ctx: Context, { name, socket, placement }: Agent): Promise<Pane[]> {
  const tmux = ctx.tmux(socket);
  const listed = placement && (await listPanes(tmux, placement.sessionId).catch(() => null));
  const near = panesOf(ctx.home, name, listed);
  const crashed = !placement?.borrowed && near.some(({ id, death }) => id === placement?.pane && death);
  return crashed ? near : panesOf(ctx.home, name, await listPanes(tmux));
}

/** Refuses a new agent a name whose tmux session is somebody else's. One that has run before keeps its name. */
export function checkSessionIsFree(
  ctx: Context,
  name: string,
  panes: readonly Pane[] | null,
  last?: Placement | null,
): void {
  if (last) return;
  const taken = panes?.find((pane) => pane.session === name);
  if (!taken || taken.sessionOwner === sessionOwner(ctx, name)) return;
  throw new DroverError(
    'refused',
    `a tmux session named "${name}" exists and is not drover's, so it was left alone.`,
    `Choose another name, close that session, or supervise what runs in it: drover adopt ${name} --name ${name}`,
  );
}

/** tmux-resurrect brings a session back as a shell, under its old name. No agent's name has a plus sign. */
function freeSessionName(name: string, panes: readonly Pane[]): string {
  const taken = new Set(panes.map(({ session }) => session));
  let free = name;
  for (let count = 1; taken.has(free); count++) free = `${name}+${count}`;
  return free;
}

function isBeside(pane: Pane, last: Placement | null | undefined): boolean {
  return pane.sessionId === last?.sessionId && pane.serverPid === last.serverPid;
}

function sessionOwner(ctx: Context, name: string): string {
  return `${ctx.home.id}:${name}`;
}

/** The agent's own dead pane, else a new window beside where it was, else a new session. */
function inOwnPane(ctx: Context, agent: Agent, seen: readonly Pane[]): Place {
  const tmux = ctx.tmux(agent.socket);
  const open = async (argv: [string, string], tag: string): Promise<Pane> => {
    // After a crash its pane was dead already, and tmux checks that it still is.
    const dead = seen.find((pane) => pane.death && isDisposable(agent, pane));
    const revived = dead && (await reopenPane(tmux, dead, { argv, tag }));
    if (revived) return revived;
    const panes = (await listPanes(tmux)) ?? [];
    const [old] = panesOf(ctx.home, agent.name, panes);
    if (old && isDisposable(agent, old)) {
      const isDead = async (): Promise<unknown> => (await listPanes(tmux))?.find(({ id }) => id === old.id)?.death;
      if (!old.death) await waitFor(isDead, 5000, 10);
      const reopened = await reopenPane(tmux, old, { argv, tag });
      if (!reopened) throw new DroverError('failed', `its pane ${old.id} could not be used again.`);
      return reopened;
    }
    const beside = panes.find(
      (pane) => isBeside(pane, agent.placement) || pane.sessionOwner === sessionOwner(ctx, agent.name),
    );
    if (beside) return openWindow(tmux, beside.sessionId, agent.name, { argv, tag });
    checkSessionIsFree(ctx, agent.name, panes, agent.placement);
    return openSession(tmux, freeSessionName(agent.name, panes), sessionOwner(ctx, agent.name), { argv, tag });
  };
  return async (argv, tag) => {
    const pane = await open(argv, tag);
    return { pane, pid: pane.pid, borrowed: false };
  };
}

/** Stores the id before the program can use it, and mails what the program cannot take at launch. */
function recordConversation(ctx: Context, agent: Agent, command: AgentCommand): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    const trusting = command.trustCarried && { spec: { ...agent.spec, trust: true } };
    if (!(await updateAgent(tx, agent, { conversation: command.conversation, ...trusting }))) return;
    const text = command.resumed ? `resuming conversation ${command.conversation}` : 'in a new conversation';
    await record(tx, aboutAgent(agent), { event: 'launch', text: `generation ${agent.generation}, ${text}` });
    if (command.resumed) return;
    await withdrawMessages(tx, agent.name, ({ type }) => type === 'role' || type === 'prompt');
    const { role } = command;
    const { prompt } = agent.spec;
    if (role !== null && !command.takesRole) await addMessage(tx, agent, { sender: PERSON, type: 'role', text: role });
    if (prompt !== null && !command.takesPrompt)
      await addMessage(tx, agent, { sender: PERSON, type: 'prompt', text: prompt });
    await repeatBrief(tx, agent);
  });
}

export function placementOf(agent: Pick<Agent, 'generation'>, { pane, pid, borrowed, parent }: Placed): Placement {
  return {
    generation: agent.generation,
    pane: pane.id,
    sessionId: pane.sessionId,
    serverPid: pane.serverPid,
    process: identify(pid) ?? { pid, start: '' },
    borrowed,
    ...(pane.endsUnattached && { endsUnattached: pane.endsUnattached }),
    parent,
    prompted: false,
  };
}

/** Recorded even if a newer generation has been asked for meanwhile, since that one has to end this. */
async function recordPlacement(ctx: Context, agent: Agent, placed: Placed, prompted: boolean): Promise<void> {
  const login = loginOf(ctx.provider(agent.provider), agent.spec, loadEnvironment(ctx.home, agent.name)).name;
  const placement = { ...placementOf(agent, placed), prompted, ...(login && { login }) };
  leaveWitness(ctx.tmux(agent.socket), placed.pane, witnessPath(ctx.home, agent.name));
  await ctx.db.updateTable('agents').set({ placement }).where('name', '=', agent.name).execute();
}

/**
 * For a member that starts a new conversation: sends a worker its task again, with the reason it was last sent back, a
 * reviewer its hand-in, or a leader the goal that it is planning.
 */
async function repeatBrief(tx: Db, agent: Agent): Promise<void> {
  const messages = await briefing(tx, agent);
  if (messages.every(({ status }) => status === 'queued')) return;
  // A typed one would be missed in the new conversation, and typed again beside its copy.
  await updateMessages(tx, messages, ['queued', 'unconfirmed'], { status: 'withdrawn', typing: null });
  for (const message of messages) await addMessage(tx, agent, message);
}

async function briefing(tx: Db, agent: Agent): Promise<Message[]> {
  const team = agent.team === null ? null : await findTeam(tx, agent.team);
  if (team?.status !== 'running') return [];
  const attempt = await owedAttempt(tx, agent.name);
  const planning = agent.slot === 0 && awaitsPlan(team);
  if (!planning && !attempt) return [];
  const sent = await tx
    .selectFrom('messages')
    .selectAll()
    .where((where) => where.and({ recipient: agent.name, type: 'task', attempt: attempt?.id ?? null }))
    .where('createdAt', '>=', team.createdAt)
    .orderBy('seq')
    .execute();
  // The first is a brief. A hand-over or a copy opens with the same line, and a rejection does not.
  const heading = (message?: Message): string | undefined => message?.text.split('\n', 1)[0];
  const isBrief = (message: Message): boolean => heading(message) === heading(sent[0]);
  return [sent.findLast(isBrief), sent.findLast((message) => !isBrief(message))].filter((each) => each !== undefined);
}

type Runnable = Pick<AgentCommand, 'argv' | 'cwd' | 'env' | 'dir'>;

/** Writes the files that the launch needs, and returns what to run: the program, or the parent of its sandbox. */
export async function prepareLaunch(ctx: Context, agent: Launchable, command: AgentCommand): Promise<Runnable> {
  // The last launch could write there, and may have left links.
  await removeFolder(join(command.dir, STAND_INS));
  for (const [path, content] of Object.entries(command.files)) writeWhole(join(command.dir, path), content);
  if (command.outside === null) return command;
  const plan = await (await import('../sandbox/plan.ts')).prepareSandbox(ctx, agent, command);
  const path = join(plan.dir, 'plan.json');
  writeWhole(path, JSON.stringify(plan));
  // Not in the workspace, where a relative PATH or NODE_OPTIONS would find the agent's files.
  return { argv: [process.execPath, ENTRY, '--in-sandbox', path], cwd: '/', env: command.outside, dir: command.dir };
}

/**
 * Writes the script that becomes the program, and returns the command that runs it. The arguments and environment
 * stay out of tmux's command line, and of the server's environment only what describes the pane is kept.
 */
function writeLaunchFile(command: Runnable): [string, string] {
  const path = join(command.dir, 'launch.sh');
  const kept = ['TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION', 'TMUX', 'TMUX_PANE'];
  const lines = [
    `[ "$1" = clean ] || exec /usr/bin/env -i ${kept.map((name) => `${name}="$${name}"`).join(' ')} /bin/sh "$0" clean`,
    `cd ${shellQuote(command.cwd)} || exit 1`,
    ...markByLimit(command.env[LAUNCH_MARK]),
    ...Object.entries(command.env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    `exec ${shellLine(command.argv)}`,
  ];
  writeWhole(path, `${lines.join('\n')}\n`);
  return ['/bin/sh', path];
}
