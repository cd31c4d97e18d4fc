import { findAgent } from '../store/agents.ts';
import { addMessage, type NewMessage } from '../store/messages.ts';
import type { Db } from '../store/schema.ts';
import { memberName } from './layout.ts';

/** Does nothing for a team with no leader. */
export async function tellLeader(db: Db, team: string, message: NewMessage): Promise<void> {
  const leader = await findAgent(db, memberName(team, 0));
  if (leader?.team === team) await addMessage(db, leader, message);
}
