import type { NewEntry } from '../../store/journal.ts';
import { addMessage, pendingMessages, WATCHDOG } from '../../store/messages.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { heldAttempt } from '../../store/tasks.ts';
import { atomically } from '../../store/transaction.ts';
import { requestLaunch } from './intent.ts';

interface Restart {
  entry: NewEntry;
  changes: Partial<Agent>;
  /** It was in the middle of a turn. */
  cutOff: boolean;
}

/** `requestLaunch`, which also tells an agent that was cut off to pick its work up again. */
export function requestRestart(db: Db, agent: Agent, { entry, changes, cutOff }: Restart): Promise<boolean> {
  return atomically(db, async (tx) => {
    const requested = await requestLaunch(tx, agent, entry, changes);
    if (requested && cutOff) await addRestartNote(tx, agent);
    return requested;
  });
}

/** One such note is enough. */
async function addRestartNote(tx: Db, agent: Agent): Promise<void> {
  const pending = await pendingMessages(tx, agent.name);
  if (pending.some(({ status, type }) => status === 'queued' && type === 'restarted')) return;
  const attempt = await heldAttempt(tx, agent.name);
  // There is nothing to go on with for a worker that has handed its task in, or for another agent with no conversation.
  if (agent.slot ? attempt?.phase !== 'working' : agent.conversation === null) return;
  const task = attempt ? ` Your task is still ${attempt.task}; \`drover task show\` prints it.` : '';
  const text = `You were restarted in the middle of a turn, and any command that was running was ended. Check the state of your work, then go on with it.${task} This message is automatic, and is no answer or approval.`;
  await addMessage(tx, agent, { sender: WATCHDOG, type: 'restarted', text, attempt: attempt?.id ?? null });
}
