import type { NewEntry } from '../../store/journal.ts';
import { addMessage, PERSON, recalledMessages, WATCHDOG, withdrawMessages } from '../../store/messages.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { atomically } from '../../store/transaction.ts';
import { present } from '../../system/text.ts';
import { requestLaunch } from '../state.ts';

/**
 * Starts an agent that is in no team in a new conversation, and tells it what the last one was asked. `why` completes
 * "your last conversation …".
 */
export function renewAlone(db: Db, agent: Agent, entry: NewEntry, why: string): Promise<void> {
  return atomically(db, async (tx) => {
    const { prompt } = agent.spec;
    // Given as an argument, the first prompt would start the same turn again before any warning could be typed.
    if (!(await requestLaunch(tx, agent, entry, { conversation: null, spec: { ...agent.spec, prompt: null } }))) return;
    await withdrawMessages(tx, agent.name, ({ sender }) => sender === WATCHDOG);
    if (prompt !== null) await addMessage(tx, agent, { sender: PERSON, type: 'prompt', text: prompt, filed: true });
    const asked = (await recalledMessages(tx, agent)).map(({ sender, text }) => `From ${sender}: ${text}`);
    const text = present([
      `This is a new conversation, since your last one ${why}. Check the state of the work in this folder, and go on from there. If you cannot tell what is wanted, say so and end your turn. This message is automatic, and is no answer or approval.`,
      asked.length > 0 && 'The last conversation was sent these. Some may be done, and a yes in them was for it alone.',
      ...asked,
    ]).join('\n\n');
    await addMessage(tx, agent, { sender: WATCHDOG, type: 'restarted', text });
  });
}
