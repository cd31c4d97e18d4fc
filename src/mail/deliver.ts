import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentHandle } from '../agents/observe/observer.ts';
import { judge, type LiveEvidence } from '../agents/observe/verdict.ts';
import { findAgent } from '../store/agents.ts';
import { pendingMessages, requeueMessages, updateMessages } from '../store/messages.ts';
import type { AgentState, Message } from '../store/schema.ts';
import { openAttempts } from '../store/tasks.ts';
import { atomically } from '../store/transaction.ts';
import { waitFor } from '../system/clock.ts';
import { DroverError } from '../system/errors.ts';
import { isInUse, openToKeys, paste, pressEnter, pressKeys, readStamp } from '../system/tmux/keys.ts';
import { paneText } from '../system/tmux/panes.ts';
import { confirmTyped, isUnread, noteTyping } from './confirm.ts';
import { composePaste, composerHolds } from './wording.ts';

/** How long a program is given to draw a paste, or to act on an Enter. */
export const DRAW_MS = 1500;
const MAX_ENTERS = 3;

/** The states in which an empty composer starts a turn. A capped agent is only ever sent a wake-up. */
export const RECEPTIVE: readonly AgentState[] = ['idle', 'errored', 'capped'];

/**
 * Takes the agent's mail one step on: finishes a paste that is under way, or else types the messages that `wanted`
 * picks. Every key follows a fresh look, and the store is written before each paste, so the process can be killed
 * anywhere without a message being lost or typed twice.
 */
export async function deliverMail(handle: AgentHandle, wanted: (message: Message) => boolean): Promise<void> {
  const pending = await pendingMessages(handle.ctx.db, handle.agent.name);
  let typed = pending.filter(({ status }) => status === 'unconfirmed');
  const justPasted = typed.length === 0;
  if (justPasted) typed = await pasteMessages(handle, pending.filter(wanted));
  if (typed.length === 0) return;
  const cutOff = justPasted ? null : await whereCutOff(handle, typed[0] as Message);
  if (cutOff === 'stored') return putBack(handle, typed);
  if (cutOff === 'entered') await noteEnter(handle, typed, true);
  const entered = cutOff !== 'entered' && (await submit(handle, typed, justPasted ? 'new' : (cutOff ?? 'old')));
  if (!entered) await testWithSpace(handle, typed);
  await waitFor(() => confirmTyped(handle), entered ? DRAW_MS : 0, 20);
}

type PasteStep = 'pasted' | 'entered';

/** What tmux stores on the pane along with a paste or its Enter, so that the next watchdog knows of it. */
function stampOf({ typing, pastes }: Message, step: PasteStep): string {
  return `${step}-${createHash('sha1').update(`${pastes} ${typing?.text}`).digest('hex').slice(0, 12)}`;
}

/** How far a delivery got whose process was killed before it stored an outcome. Null for any other. */
async function whereCutOff({ ctx, agent }: AgentHandle, message: Message): Promise<'stored' | PasteStep | null> {
  const { typing } = message;
  if (typing?.generation !== agent.generation || typing.enters > 0 || typing.unseen || typing.heard) return null;
  const stamp = await readStamp(ctx.tmux(agent.socket), agent.placement?.pane ?? '');
  return (['pasted', 'entered'] as const).find((step) => stamp === stampOf(message, step)) ?? 'stored';
}

/** For messages that were claimed, and certainly not pasted. */
async function putBack({ ctx }: AgentHandle, claimed: Message[]): Promise<void> {
  const pastes = (claimed[0]?.pastes ?? 1) - 1;
  await requeueMessages(ctx.db, claimed, { pastes });
}

async function pasteMessages(handle: AgentHandle, waiting: Message[]): Promise<Message[]> {
  const { ctx, agent } = handle;
  const tmux = ctx.tmux(agent.socket);
  const first = waiting.length > 0 ? await lookIfReceptive(handle) : null;
  if (!first) return [];

  const { messages, text } = composePaste(waiting, first.composerless);
  const typing = { at: Date.now(), generation: agent.generation, text, enters: 0 };
  const claimed = await atomically(ctx.db, async (tx) => {
    const current = await findAgent(tx, agent.name);
    const queued = new Set((await pendingMessages(tx, agent.name)).map(({ id }) => id));
    if (current?.generation !== agent.generation || current.wanted !== 'running') return [];
    // Its worktree is being cleared for a task, which would wipe out the work that a message starts.
    if ((await openAttempts(tx, { agent: agent.name })).some(({ phase }) => phase === 'preparing')) return [];
    if (!messages.every(({ id }) => queued.has(id))) return [];
    const pastes = Math.max(...messages.map((message) => message.pastes)) + 1;
    return updateMessages(tx, messages, ['queued'], { status: 'unconfirmed', typing, pastes });
  });
  if (!claimed[0]) return [];

  if (first.reading.vim === 'normal') await enterInsertMode(handle);
  // Writing to the store took time, in which a dialog may have opened.
  const evidence = await lookIfReceptive(handle);
  if (evidence && (await paste(tmux, evidence.pane, text, stampOf(claimed[0], 'pasted')))) return claimed;
  await putBack(handle, claimed);
  return [];
}

/** Some programs drop a paste in vim's normal mode, where an interrupt leaves them. */
async function enterInsertMode(handle: AgentHandle): Promise<void> {
  const inNormalMode = (): Promise<LiveEvidence | null> =>
    lookIfReceptive(handle).then((evidence) => (evidence?.reading.vim === 'normal' ? evidence : null));
  const evidence = await inNormalMode();
  if (evidence && (await pressKeys(handle.ctx.tmux(handle.agent.socket), evidence.pane, 'i')))
    await waitFor(async () => (await inNormalMode()) === null, DRAW_MS, 20);
}

/** A fresh look, if it shows that typing is safe. */
async function lookIfReceptive(handle: AgentHandle): Promise<LiveEvidence | null> {
  const evidence = await lookIfTypable(handle);
  if (!evidence || isInUse(evidence.pane) || !(evidence.composerless || evidence.reading.composer === '')) return null;
  const { state } = judge(handle.agent, evidence, handle.ctx.config.timings, Date.now());
  return RECEPTIVE.includes(state) ? evidence : null;
}

/**
 * A fresh look, if keys would reach the agent itself and no dialog. Copy mode is left unless a person is using it.
 * With no composer round it, the echo of a paste that asks a question looks like a dialog; `pasted` tells them apart.
 */
export async function lookIfTypable(
  { ctx, observer, agent }: AgentHandle,
  pasted?: string,
): Promise<LiveEvidence | null> {
  const evidence = await observer.look(agent);
  if (evidence.kind !== 'alive' || evidence.intruder) return null;
  if (evidence.records.activity === 'waiting') return null;
  if (evidence.reading.dialog || evidence.reading.state === 'blocked') {
    if (!evidence.composerless || pasted === undefined) return null;
    const shown = await paneText(ctx.tmux(agent.socket), evidence.pane.id, pasted.length);
    if (composerHolds(pasted, shown, null) !== 'text') return null;
  }
  return (await openToKeys(ctx.tmux(agent.socket), evidence.pane)) ? evidence : null;
}

/** `new` was just made by this process, `pasted` by one that was killed before its Enter, and `old` is any other. */
type PasteAge = 'new' | 'pasted' | 'old';

/** Presses Enter on the typed messages, and counts that. True if it did. */
async function submit(handle: AgentHandle, typed: Message[], age: PasteAge): Promise<boolean> {
  const [first] = typed;
  if (first?.typing?.generation !== handle.agent.generation || first.typing.enters >= MAX_ENTERS) return false;
  const entered = await enterPaste(handle, first.typing.text, age, stampOf(first, 'entered'));
  // With no composer, a paste that a killed watchdog made waits for its Enter until nobody is attached.
  const undrawn =
    age === 'new' || (age === 'pasted' && !handle.ctx.provider(handle.agent.provider).screen.composerless);
  if (entered || undrawn) await noteEnter(handle, typed, entered);
  return entered;
}

/** Presses Space after a paste that never showed. A program that dropped it draws the space; a frozen one cannot. */
async function testWithSpace(handle: AgentHandle, typed: Message[]): Promise<void> {
  const { ctx, agent } = handle;
  const [first] = typed;
  if (!first?.typing?.unseen || first.typing.knocked) return;
  const evidence = await lookIfReceptive(handle);
  if (!evidence || evidence.composerless || !isUnread(first, agent, evidence)) return;
  // As a key, since some programs take a blank paste to mean the clipboard.
  if (await pressKeys(ctx.tmux(agent.socket), evidence.pane, 'Space'))
    await noteTyping(handle, typed, () => ({ knocked: true }));
}

function noteEnter(handle: AgentHandle, typed: Message[], entered: boolean): Promise<void> {
  return noteTyping(handle, typed, ({ enters }) =>
    entered ? { at: Date.now(), enters: enters + 1, unseen: false } : { unseen: true },
  );
}

/** Presses Enter if the composer holds the paste and nothing else. True if it did. */
export async function enterPaste(handle: AgentHandle, text: string, age: PasteAge, stamp?: string): Promise<boolean> {
  const justPasted = age === 'new';
  const { ctx, agent } = handle;
  const { input } = ctx.provider(agent.provider);
  const holding = async (): Promise<LiveEvidence | null> => {
    const evidence = await lookIfTypable(handle, justPasted ? text : undefined);
    if (!evidence) return null;
    // Without a composer to read, a second Enter could answer anything.
    if (evidence.composerless) return justPasted || (age === 'pasted' && !evidence.pane.attached) ? evidence : null;
    if (evidence.reading.state === 'working' || evidence.reading.state === 'retrying') return null;
    const held = composerHolds(evidence.reading.composer ?? '', text, input.pastePlaceholder);
    // A collapsed paste could be anyone's, once a person has had time to make one.
    return held === 'text' || (held === 'placeholder' && (justPasted || !evidence.pane.attached)) ? evidence : null;
  };

  if (!(await waitFor(holding, justPasted ? DRAW_MS : 0, 10))) return false;
  await sleep(input.enterDelayMs);
  const evidence = await holding();
  if (!evidence) return false;
  // With no composer to check, an Enter that was held back could never be made up for.
  return pressEnter(ctx.tmux(agent.socket), evidence.pane, { stamp, unlessInUse: !evidence.composerless });
}

/** Submits a line to an agent that is in no store. False when nothing was typed; throws if it was typed and not taken. */
export async function typeLine(handle: AgentHandle, text: string): Promise<boolean> {
  const { ctx, observer, agent } = handle;
  const live = await lookIfReceptive(handle);
  if (!live || !(await paste(ctx.tmux(agent.socket), live.pane, text))) return false;
  const taken = async (): Promise<boolean> => {
    const after = await observer.look(agent);
    return after.kind === 'alive' && (after.composerless || !after.reading.composer);
  };
  for (let enters = 0; enters < MAX_ENTERS; enters++) {
    if (!(await enterPaste(handle, text, enters === 0 ? 'new' : 'old'))) break;
    if (await waitFor(taken, DRAW_MS, 20)) return true;
  }
  throw new DroverError('failed', `a line was typed into pane ${live.pane.id}, and was not seen to be submitted.`);
}
