import { findAgent, type StateField, updateAgent } from '../store/agents.ts';
import { aboutAgent, type NewEntry, record } from '../store/journal.ts';
import { addMessage, pendingMessages, WATCHDOG, withdrawMessages } from '../store/messages.ts';
import { openReading } from '../store/readings.ts';
import { isReviewer, owedAttempt } from '../store/reviews.ts';
import type { Agent, Db } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { startAfresh } from '../store/usage.ts';
import { DroverError } from '../system/errors.ts';
import { thisProcess } from '../system/processes.ts';

// The only writer of an agent's state: of what is wanted, of how far that has got, and of what was last seen.
// A request is only stored here. `settle` carries it out, in this process or, if that dies, in the watchdog.

export type NewAgent = Pick<Agent, 'name' | 'host' | 'provider' | 'spec' | 'socket' | 'team' | 'slot' | 'conversation'>;

/** Adds an agent that is to be launched, with this process as its operator. `changes` override the new row's defaults. */
export function addAgent(db: Db, agent: NewAgent, entry: NewEntry, changes: Partial<Agent> = {}): Promise<Agent> {
  return atomically(db, async (tx) => {
    if (await findAgent(tx, agent.name)) {
      throw new DroverError(
        'refused',
        `there is already an agent named "${agent.name}".`,
        `See it: drover status ${agent.name}`,
      );
    }
    const removed = await tx
      .deleteFrom('agents')
      .where('name', '=', agent.name)
      .returning('generation')
      .executeTakeFirst();
    if (removed) await startAfresh(tx, agent);
    const now = Date.now();
    const row: Agent = {
      ...agent,
      ...starting(now),
      generation: (removed?.generation ?? 0) + 1,
      operator: thisProcess(),
      placement: null,
      version: null,
      proven: false,
      history: {},
      createdAt: now,
      ...changes,
    };
    await tx.insertInto('agents').values(row).execute();
    await record(tx, aboutAgent(row), entry);
    return row;
  });
}

/** Asks for the next generation, after which the current one's writes are refused. False if another got there first. */
export function requestLaunch(db: Db, agent: Agent, entry: NewEntry, changes: Partial<Agent> = {}): Promise<boolean> {
  return atomically(db, async (tx) => {
    // The conversation that is being left has yet to be read to its end.
    await openReading(tx, agent);
    return change(tx, agent, entry, { ...starting(Date.now()), generation: agent.generation + 1, ...changes });
  });
}

/** `requestLaunch`, which also tells an agent that was `cutOff` in the middle of a turn to go on with its work. */
export function requestRestart(
  db: Db,
  agent: Agent,
  { entry, changes, cutOff }: { entry: NewEntry; changes: Partial<Agent>; cutOff: boolean },
): Promise<boolean> {
  return atomically(db, async (tx) => {
    const requested = await requestLaunch(tx, agent, entry, changes);
    if (requested && cutOff) await addRestartNote(tx, agent);
    return requested;
  });
}

/** From here on the agent's writes are refused and nothing revives it. */
export function requestStop(db: Db, agent: Agent, entry: NewEntry): Promise<boolean> {
  // It is stopped again all the same, since some of its processes may have lived on.
  const isRepeat = agent.wanted === 'stopped' && (agent.state === 'stopped' || agent.pending === 'stop');
  return change(db, agent, isRepeat ? null : entry, { wanted: 'stopped', pending: 'stop' });
}

/** The agent ended by itself and is not to come back. An `early` crash alerts, since whoever launched it may have left. */
export function retire(
  db: Db,
  agent: Agent,
  state: 'stopped' | 'exited',
  reason: string,
  early = !agent.proven,
): Promise<boolean> {
  const alert = early && state === 'exited';
  const text = alert
    ? `${reason} before it was ready\nSee it: drover peek ${agent.name}\nThen: drover restart ${agent.name}`
    : reason;
  const changes = { wanted: 'stopped', pending: 'close', state, reason, since: Date.now(), background: false } as const;
  return change(db, agent, { event: state, text, alert }, { ...changes, resetsAt: null });
}

/** Forgets the agent, and withdraws its mail. Its row stays, so that its name never has the same generation twice. */
export async function markRemoved(tx: Db, agent: Agent, text: string): Promise<void> {
  await write(tx, agent, { wanted: 'removed', pending: null, operator: null });
  await withdrawMessages(tx, agent.name, () => true);
  await record(tx, aboutAgent(agent), { event: 'remove', text });
}

/** What was pending has been done. After a stop, `reason` says what went wrong with it. */
export function markSettled(db: Db, agent: Agent, reason: string | null = null): Promise<void> {
  const stopped = { state: 'stopped', reason, since: Date.now(), resetsAt: null, background: false } as const;
  return clearPending(db, agent, agent.pending === 'stop' ? stopped : {});
}

/** An agent that has come up before stays wanted, for the watchdog to restart. Any other is given up on. */
export async function markLaunchFailed(db: Db, agent: Agent, reason: string): Promise<void> {
  const failed = { state: 'exited', reason, since: Date.now() } as const;
  await clearPending(db, agent, agent.proven ? failed : { ...failed, wanted: 'stopped' });
  await record(db, aboutAgent(agent), { event: 'launch-failed', text: reason, alert: !agent.proven });
}

/** The launch stays pending until a full disk has room. A person is told once. */
export function markAwaitingRoom(db: Db, agent: Agent, reason: string, cause: string): Promise<void> {
  return atomically(db, async (tx) => {
    if (!(await write(tx, agent, { reason, launchedAt: Date.now() })) || agent.reason === reason) return;
    await record(tx, aboutAgent(agent), { event: 'disk-full', text: `${reason}: ${cause}` });
  });
}

/**
 * Stores what a look at the agent showed. `agent.state` must be the stored one: a change from it is journaled, with the
 * `rule` that decided it, and the timeline is drawn from those entries.
 */
export async function markSeen(tx: Db, agent: Agent, rule: string, seen: Partial<Agent>): Promise<void> {
  const { state = agent.state, reason } = seen;
  if (!(await write(tx, agent, seen)) || state === agent.state) return;
  const text = reason ? `${state}: ${reason}` : state;
  await record(tx, aboutAgent(agent), { event: 'state', text, detail: { state, rule } });
}

function starting(now: number): Pick<Agent, Exclude<StateField, 'generation'> | 'launchedAt'> {
  return {
    wanted: 'running',
    pending: 'launch',
    state: 'starting',
    reason: null,
    since: now,
    resetsAt: null,
    background: false,
    launchedAt: now,
  };
}

/** False if the agent has been relaunched, stopped or removed since it was read. */
function change(db: Db, agent: Agent, entry: NewEntry | null, changes: Partial<Agent>): Promise<boolean> {
  return atomically(db, async (tx) => {
    const current = await findAgent(tx, agent.name);
    if (current?.wanted !== agent.wanted || !(await write(tx, agent, changes))) return false;
    if (entry) await record(tx, aboutAgent(agent), entry);
    return true;
  });
}

/** Does nothing if something else was asked for while the step ran. */
function clearPending(db: Db, agent: Agent, changes: Partial<Agent>): Promise<void> {
  return atomically(db, async (tx) => {
    const current = await findAgent(tx, agent.name);
    if (current?.pending === agent.pending) await write(tx, agent, { ...changes, pending: null });
  });
}

/** The type of `updateAgent` keeps every other file from the fields of state. */
function write(db: Db, agent: Agent, changes: Partial<Agent>): Promise<boolean> {
  return updateAgent(db, agent, changes as Omit<typeof changes, StateField>);
}

/** Tells the agent to go on with its work, unless such a note is queued already. */
async function addRestartNote(tx: Db, agent: Agent): Promise<void> {
  const pending = await pendingMessages(tx, agent.name);
  if (pending.some(({ status, type }) => status === 'queued' && type === 'restarted')) return;
  const attempt = await owedAttempt(tx, agent.name);
  // There is nothing to go on with for a worker that has handed its task in, or for another agent with no conversation.
  if (agent.slot ? !attempt : agent.conversation === null) return;
  const owed = isReviewer(agent)
    ? ` You still owe your verdict on task ${attempt?.task}.`
    : ` Your task is still ${attempt?.task}; \`drover task show\` prints it.`;
  const text = `You were restarted in the middle of a turn, and any command that was running was ended. Check the state of your work, then go on with it.${attempt ? owed : ''} This message is automatic, and is no answer or approval.`;
  await addMessage(tx, agent, { sender: WATCHDOG, type: 'restarted', text, attempt: attempt?.id ?? null });
}
