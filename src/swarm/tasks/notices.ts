import { findAgent } from '../../store/agents.ts';
import { addMessage, type NewMessage, PERSON } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import type { Db } from '../../store/schema.ts';
import { memberName } from '../workspace/layout.ts';

/** Does nothing for a team with no leader. A notice may quote a screen or an error, so only a person's is not redacted. */
export async function tellLeader(db: Db, team: string, message: NewMessage): Promise<void> {
  const leader = await findAgent(db, memberName(team, 0));
  if (leader?.team !== team) return;
  const text = message.sender === PERSON ? message.text : await redact(db, { team }, message.text);
  await addMessage(db, leader, { ...message, text });
}
