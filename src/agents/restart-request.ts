import { getAgent } from '../store/agents.ts';
import type { NewEntry } from '../store/journal.ts';
import { addMessage, pendingMessages, WATCHDOG } from '../store/messages.ts';
import type { Agent, Attempt, Db } from '../store/schema.ts';
import { heldAttempt } from '../store/tasks.ts';
import { findTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { requestLaunch } from './intent.ts';

interface Restart {
  entry: NewEntry;
  changes?: Partial<Agent>;
  /** It was in the middle of a turn. */
  cutOff?: boolean;
}

/** `requestLaunch`, along with the mail that the next generation needs to go on with the work of this one. */
export function requestRestart(db: Db, agent: Agent, { entry, changes, cutOff }: Restart): Promise<boolean> {
  return atomically(db, async (tx) => {
    if (!(await requestLaunch(tx, agent, entry, changes))) return false;
    const next = await getAgent(tx, agent.name);
    const attempt = await heldAttempt(tx, agent.name);
    // A worker that has handed its task in has nothing to go on with.
    if (agent.slot && attempt?.phase !== 'working') return true;
    if (next.conversation === null) await repeatBrief(tx, next, attempt);
    // Nor has a program with no conversation, unless it has a task.
    if (cutOff && (next.conversation !== null || attempt)) await addRestartNote(tx, next, attempt);
    return true;
  });
}

/** Sends a worker its task again, or a leader the goal that it is still planning. */
async function repeatBrief(tx: Db, agent: Agent, attempt: Attempt | null): Promise<void> {
  const team = agent.team === null ? undefined : await findTeam(tx, agent.team);
  if (!team || (!attempt && team.sealed)) return;
  const brief = await tx
    .selectFrom('messages')
    .select(['sender', 'type', 'text', 'attempt'])
    .where((where) => where.and({ recipient: agent.name, type: 'task', attempt: attempt?.id ?? null }))
    .where('createdAt', '>=', team.createdAt)
    .orderBy('seq')
    .executeTakeFirst();
  if (!brief) return;
  const pending = await pendingMessages(tx, agent.name);
  if (!pending.some(({ status, text }) => status === 'queued' && text === brief.text))
    await addMessage(tx, agent, brief);
}

/** One such note is enough. */
async function addRestartNote(tx: Db, agent: Agent, attempt: Attempt | null): Promise<void> {
  const pending = await pendingMessages(tx, agent.name);
  if (pending.some(({ status, type }) => status === 'queued' && type === 'restarted')) return;
  const task = attempt ? ` Your task is still ${attempt.task}; \`drover task show\` prints it.` : '';
  const text = `You were restarted in the middle of a turn, and any command that was running was ended. Check the state of your work, then go on with it.${task} This message is automatic, and is no answer or approval.`;
  await addMessage(tx, agent, { sender: WATCHDOG, type: 'restarted', text, attempt: attempt?.id ?? null });
}
