import { hasRecords, type Sight } from '../agents/observe/evidence.ts';
import { recordState } from '../agents/observe/state-entry.ts';
import { findAgent, updateAgent } from '../store/agents.ts';
import { aboutAgent, type NewEntry, record } from '../store/journal.ts';
import { pendingMessages, requeueMessages, updateMessages } from '../store/messages.ts';
import type { Agent, Db, Message } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { oneLine } from '../system/text.ts';
import { paneText } from '../system/tmux/panes.ts';
import type { Courier } from './deliver.ts';
import { markerOf } from './wording.ts';

/** A relaunch loses a paste through no fault of the message, so more of those are allowed. */
const MAX_PASTES = { sameLaunch: 3, relaunched: 8 };
const SEARCHED_HISTORY_LINES = 1000;
/** A transcript is the proof that survives a crash, so lesser proofs wait this long for it. */
const TRANSCRIPT_LAG_MS = 2000;

/**
 * Looks for each typed message in the agent's records and on its screen. One that is found is delivered. One is
 * queued again only when it is certain that it never arrived. True when none is left unconfirmed.
 */
export async function confirmTyped(courier: Courier): Promise<boolean> {
  const { ctx, observer, agent } = courier;
  const typed = (await pendingMessages(ctx.db, agent.name)).filter(({ status }) => status === 'unconfirmed');
  if (typed.length === 0) return true;
  const sight = await observer.look(agent);
  if (sight.kind !== 'alive' && sight.kind !== 'ended') return false;

  let open = 0;
  for (const message of typed) {
    const fate = await (sight.kind === 'alive' ? fateOf(courier, sight, message) : fateAtEnd(courier, message));
    if (fate === 'unconfirmed') open++;
    else await atomically(ctx.db, (tx) => settleMessage(tx, courier, message, fate));
  }
  return open === 0;
}

/** A hook's word that the program has taken this prompt from its composer. */
export async function noteHeard(db: Db, recipient: string, prompt: string): Promise<void> {
  for (const message of await pendingMessages(db, recipient)) {
    if (!message.typing || !prompt.includes(markerOf(message))) continue;
    await updateMessages(db, [message], ['unconfirmed'], { typing: { ...message.typing, heard: true } });
  }
}

/** A frozen program still has the paste waiting at its terminal, and would read a second one after it. */
export function isUnread({ typing }: Message, agent: Agent, sight: Sight): boolean {
  return typing?.generation === agent.generation && typing.unseen === true && sight.changed.earliest <= typing.at;
}

type Fate = 'delivered' | 'unconfirmed' | 'queued' | 'doubtful';

async function fateOf(courier: Courier, sight: Sight, message: Message): Promise<Fate> {
  const { ctx, agent } = courier;
  const { typing } = message;
  if (!typing) return 'doubtful';
  const { hasReceived } = ctx.provider(agent.provider);
  const recorded = sight.source && hasReceived ? await hasReceived(sight.source, markerOf(message)) : null;
  if (recorded) return 'delivered';

  const age = Date.now() - typing.at;
  const sameLaunch = typing.generation === agent.generation;
  const inComposer = !sight.composerless && sight.reading.composer !== '';
  const patient = recorded === false && age <= TRANSCRIPT_LAG_MS;
  // Its records may be off, or somewhere else, and then their silence says nothing.
  const recordless = !hasRecords(sight);
  if (sameLaunch && !inComposer && (!patient || recordless)) {
    // With no composer to leave, the text shows as soon as it is typed, and only the Enter says that it was sent.
    const submitted = typing.enters > 0 || !sight.composerless;
    const seen = typing.heard || (submitted && (await isInHistory(courier, message)));
    if (seen && !patient) return 'delivered';
    // The screen may have been redrawn by the time that the records are given up on.
    if (seen && !typing.heard) await noteHeard(ctx.db, agent.name, markerOf(message));
  }

  const atRest = sight.composerless || (!inComposer && ['idle', 'errored', 'capped'].includes(sight.reading.state));
  if (!atRest || (sameLaunch && age < ctx.config.timings.confirm)) return 'unconfirmed';
  if (isUnread(message, agent, sight)) return 'unconfirmed';
  const neverArrived = sameLaunch
    ? recorded === false && !(recordless && typing.enters > 0)
    : recorded === false || (agent.conversation === null && (sight.source !== null || typing.enters === 0));
  return neverArrived && message.pastes < MAX_PASTES[sameLaunch ? 'sameLaunch' : 'relaunched'] ? 'queued' : 'doubtful';
}

/** A program that keeps no records may have ended on what it read, and then only its dead pane shows that it did. */
async function fateAtEnd(courier: Courier, message: Message): Promise<Fate> {
  const { ctx, agent } = courier;
  const submitted = message.typing?.generation === agent.generation && message.typing.enters > 0;
  const byScreen = submitted && ctx.provider(agent.provider).screen.composerless;
  return byScreen && (await isOnScreen(courier, message).catch(() => false)) ? 'delivered' : 'unconfirmed';
}

/** A slow program may draw the paste in its composer just after a look that found that empty. */
async function isInHistory(courier: Courier, message: Message): Promise<boolean> {
  if (!(await isOnScreen(courier, message))) return false;
  const after = await courier.observer.look(courier.agent);
  return after.kind === 'alive' && (after.composerless || after.reading.composer === '');
}

async function isOnScreen({ ctx, agent }: Courier, { id }: Message): Promise<boolean> {
  return (await paneText(ctx.tmux(agent.socket), agent.placement?.pane ?? '', SEARCHED_HISTORY_LINES)).includes(id);
}

async function settleMessage(
  tx: Db,
  { agent }: Courier,
  message: Message,
  fate: Exclude<Fate, 'unconfirmed'>,
): Promise<void> {
  const changes = { status: fate, typing: null, deliveredAt: fate === 'delivered' ? Date.now() : null };
  const settling =
    fate === 'queued' ? requeueMessages(tx, [message]) : updateMessages(tx, [message], ['unconfirmed'], changes);
  if ((await settling).length === 0) return;
  const what = `${message.type} ${message.id} from ${message.sender}`;
  const entries: Record<typeof fate, NewEntry> = {
    delivered: { event: 'delivered', text: what },
    queued: { event: 'requeued', text: `${what} never arrived, and will be typed again` },
    doubtful: {
      event: 'unconfirmed',
      text: `${what} was typed, but nothing shows that it arrived, and it will not be typed again: ${oneLine(message.text, 60)}`,
    },
  };
  await record(tx, aboutAgent(agent), entries[fate]);
  // Its turn has begun, and nobody waiting for `idle` may take the stored one for the end of that turn.
  if (fate === 'delivered' && (await findAgent(tx, agent.name))?.state === 'idle') {
    await updateAgent(tx, agent, { state: 'working', since: Date.now() });
    await recordState(tx, agent, { state: 'working', rule: 'message-delivered', reason: null });
  }
}
