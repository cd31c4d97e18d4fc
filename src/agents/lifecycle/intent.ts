import { findAgent, updateAgent } from '../../store/agents.ts';
import { aboutAgent, type NewEntry, record } from '../../store/journal.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { thisProcess } from '../../system/processes.ts';

// These only store what is wanted. `settle` carries it out, in this process or, if that dies, in the watchdog.

export type NewAgent = Pick<Agent, 'name' | 'host' | 'provider' | 'spec' | 'socket' | 'team' | 'slot' | 'conversation'>;

/** Adds an agent that is to be launched, reserved for this process. `changes` can make it something else. */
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

/** Fences the agent's generation and asks for the next. False if another got there first. */
export function requestLaunch(db: Db, agent: Agent, entry: NewEntry, changes: Partial<Agent> = {}): Promise<boolean> {
  // The report finds an earlier conversation's tokens by this.
  const left = { ...entry, detail: { ...entry.detail, provider: agent.provider, conversation: agent.conversation } };
  return change(db, agent, left, { ...starting(Date.now()), generation: agent.generation + 1, ...changes });
}

/** From here on the agent's writes are refused and nothing revives it. */
export function requestStop(db: Db, agent: Agent, entry: NewEntry): Promise<boolean> {
  return change(db, agent, entry, { wanted: 'stopped', pending: 'stop' });
}

/** Records that the agent has ended by itself and is not to come back. Whoever launched one that never came up may have left. */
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

function starting(
  now: number,
): Pick<Agent, 'wanted' | 'pending' | 'state' | 'reason' | 'since' | 'resetsAt' | 'background' | 'launchedAt'> {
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

function change(db: Db, agent: Agent, entry: NewEntry, changes: Partial<Agent>): Promise<boolean> {
  return atomically(db, async (tx) => {
    const current = await findAgent(tx, agent.name);
    if (current?.wanted !== agent.wanted || !(await updateAgent(tx, agent, changes))) return false;
    await record(tx, aboutAgent(agent), entry);
    return true;
  });
}
