import type { AgentHandle } from '../agents/observe/observer.ts';
import { hasRecords, type LiveEvidence } from '../agents/observe/verdict.ts';
import { markSeen } from '../agents/state.ts';
import { findAgent, updateAgent } from '../store/agents.ts';
import { aboutAgent, type NewEntry, record } from '../store/journal.ts';
import { PERSON, pendingMessages, requeueMessages, updateMessages } from '../store/messages.ts';
import type { Agent, Db, Message, OpenTurn } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { oneLine } from '../system/text.ts';
import { paneText } from '../system/tmux/panes.ts';
import { composerHolds, composerMixes, markerOf } from './wording.ts';

/** A paste that a relaunch lost or a person cleared says nothing against the message, so more of those are allowed. */
const MAX_PASTES = { dropped: 3, wiped: 8 };
const SEARCHED_HISTORY_LINES = 1000;
/** A transcript is the proof that survives a crash, so lesser proofs wait this long for it. */
const TRANSCRIPT_LAG_MS = 2000;

/**
 * Looks for each typed message in the agent's records and on its screen. One that is found is delivered. One is
 * queued again only when it is certain that it never arrived. True when none is left unconfirmed.
 */
export async function confirmTyped(handle: AgentHandle): Promise<boolean> {
  const { ctx, observer, agent } = handle;
  const typed = (await pendingMessages(ctx.db, agent.name)).filter(({ status }) => status === 'unconfirmed');
  if (typed.length === 0) return true;
  const evidence = await observer.look(agent);
  if (evidence.kind !== 'alive' && evidence.kind !== 'ended') return false;

  let open = 0;
  for (const message of typed) {
    const fate = await (evidence.kind === 'alive' ? fateOf(handle, evidence, message) : fateAtEnd(handle, message));
    if (fate === 'unconfirmed') open++;
    else await atomically(ctx.db, (tx) => settleMessage(tx, agent, message, fate));
  }
  return open === 0;
}

/** Notes that a hook reported this prompt as submitted, on each typed message that it holds. */
export async function noteHeard(db: Db, recipient: string, prompt: string): Promise<void> {
  for (const message of await pendingMessages(db, recipient)) {
    if (!message.typing || !prompt.includes(markerOf(message))) continue;
    await updateMessages(db, [message], ['unconfirmed'], { typing: { ...message.typing, heard: true } });
  }
}

/** Whether the screen has not changed since the paste. The program may be frozen, and must not be sent it again. */
export function isUnread({ typing }: Message, agent: Agent, evidence: LiveEvidence): boolean {
  return typing?.generation === agent.generation && typing.unseen === true && evidence.changed.earliest <= typing.at;
}

type SettledFate = 'delivered' | 'queued' | 'doubtful';
type Fate = SettledFate | 'unconfirmed';

async function fateOf(handle: AgentHandle, evidence: LiveEvidence, message: Message): Promise<Fate> {
  const { ctx, agent } = handle;
  const { typing } = message;
  if (!typing) return 'doubtful';
  const { hasReceived } = ctx.provider(agent.provider);
  const recorded = evidence.source && hasReceived ? await hasReceived(evidence.source, markerOf(message)) : null;
  if (recorded) return 'delivered';

  const age = Date.now() - typing.at;
  const sameLaunch = typing.generation === agent.generation;
  const inComposer = !evidence.composerless && evidence.reading.composer !== '';
  const patient = recorded === false && age <= TRANSCRIPT_LAG_MS;
  // Its records may be off, or somewhere else, and then their silence says nothing.
  const recordless = !hasRecords(evidence);
  if (sameLaunch && !inComposer && (!patient || recordless)) {
    // With no composer to leave, the text shows as soon as it is typed, and only the Enter says that it was sent.
    const submitted = typing.enters > 0 || !evidence.composerless;
    const seen = typing.heard || (submitted && (await isInHistory(handle, message)));
    if (seen && !patient) return 'delivered';
    // The screen may have been redrawn by the time that the records are given up on.
    if (seen && !typing.heard) await noteHeard(ctx.db, agent.name, markerOf(message));
  }

  if (sameLaunch && inComposer) await noteShown(handle, evidence.reading.composer ?? '', message);

  const atRest =
    evidence.composerless || (!inComposer && ['idle', 'errored', 'capped'].includes(evidence.reading.state));
  if (!atRest || (sameLaunch && age < ctx.config.timings.confirm)) return 'unconfirmed';
  if (isUnread(message, agent, evidence)) return 'unconfirmed';
  const neverArrived = sameLaunch
    ? recorded === false && !(recordless && typing.enters > 0 && typing.shown !== 'mixed')
    : recorded === false || (agent.conversation === null && (evidence.source !== null || typing.enters === 0));
  const most = MAX_PASTES[sameLaunch && !typing.shown ? 'dropped' : 'wiped'];
  return neverArrived && message.pastes < most ? 'queued' : 'doubtful';
}

/** Notes a paste that sits in the composer, where a person may clear it away. */
async function noteShown(handle: AgentHandle, composer: string, message: Message): Promise<void> {
  const { pastePlaceholder } = handle.ctx.provider(handle.agent.provider).input;
  const alone = composerHolds(composer, message.typing?.text ?? '', pastePlaceholder) !== null;
  const shown = alone ? 'alone' : composerMixes(composer, message, pastePlaceholder) ? 'mixed' : null;
  if (shown === null || shown === message.typing?.shown) return;
  await noteTyping(handle, [message], () => ({ shown }));
}

type Typing = NonNullable<Message['typing']>;

/** Changes what is stored about the paste that holds these messages. */
export function noteTyping(
  { ctx, agent }: AgentHandle,
  typed: Message[],
  step: (current: Typing) => Partial<Typing>,
): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    // A hook may have marked the paste as heard in the meantime.
    const current = (await pendingMessages(tx, agent.name)).find(({ id }) => id === typed[0]?.id)?.typing;
    if (current) await updateMessages(tx, typed, ['unconfirmed'], { typing: { ...current, ...step(current) } });
  });
}

/** A program that keeps no records may have ended on what it read, and then only its dead pane shows that it did. */
async function fateAtEnd(handle: AgentHandle, message: Message): Promise<Fate> {
  const { ctx, agent } = handle;
  const submitted = message.typing?.generation === agent.generation && message.typing.enters > 0;
  const byScreen = submitted && ctx.provider(agent.provider).screen.composerless;
  return byScreen && (await isOnScreen(handle, message).catch(() => false)) ? 'delivered' : 'unconfirmed';
}

/** A slow program may draw the paste in its composer just after a look that found that empty. */
async function isInHistory(handle: AgentHandle, message: Message): Promise<boolean> {
  if (!(await isOnScreen(handle, message))) return false;
  const after = await handle.observer.look(handle.agent);
  return after.kind === 'alive' && (after.composerless || after.reading.composer === '');
}

async function isOnScreen({ ctx, agent }: AgentHandle, { id }: Message): Promise<boolean> {
  return (await paneText(ctx.tmux(agent.socket), agent.placement?.pane ?? '', SEARCHED_HISTORY_LINES)).includes(id);
}

async function settleMessage(tx: Db, agent: Agent, message: Message, fate: SettledFate): Promise<void> {
  const changes = { status: fate, typing: null, deliveredAt: fate === 'delivered' ? Date.now() : null };
  const settling =
    fate === 'queued' ? requeueMessages(tx, [message]) : updateMessages(tx, [message], ['unconfirmed'], changes);
  if ((await settling).length === 0) return;
  const what = `${message.type} ${message.id} from ${message.sender}`;
  const entries: Record<SettledFate, NewEntry> = {
    delivered: { event: 'delivered', text: what },
    queued: { event: 'requeued', text: `${what} never arrived, and will be typed again` },
    doubtful: {
      event: 'unconfirmed',
      text: `${what} was typed, but nothing shows that it arrived, and it will not be typed again: ${oneLine(message.text, 60)}`,
    },
  };
  await record(tx, aboutAgent(agent), entries[fate]);
  const current = fate === 'queued' ? null : await findAgent(tx, agent.name);
  if (current) await updateAgent(tx, current, { history: { ...current.history, turn: turnAfter(current, message) } });
  // The message starts a turn. If the stored state stayed `idle`, `wait --for idle` would return before that turn ends.
  if (fate === 'delivered' && current?.state === 'idle')
    await markSeen(tx, { ...agent, state: 'idle' }, 'message-delivered', { state: 'working', since: Date.now() });
}

/** A person's message begins a turn of theirs. Any other goes on with the turn that is open, if there is one. */
function turnAfter({ history }: Agent, { sender, type, typing }: Message): OpenTurn {
  const since = typing?.at ?? Date.now();
  return sender === PERSON && type !== 'role' ? { by: 'person', since } : (history.turn ?? { by: 'others', since });
}
