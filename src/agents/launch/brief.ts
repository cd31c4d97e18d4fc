import { addMessage, updateMessages } from '../../store/messages.ts';
import type { Agent, Db, Message } from '../../store/schema.ts';
import { heldAttempt } from '../../store/tasks.ts';
import { awaitsPlan, findTeam } from '../../store/teams.ts';

/**
 * For a member that starts a new conversation: sends a worker its task again, with the reason it was last sent back, or
 * a leader the goal that it is planning.
 */
export async function repeatBrief(tx: Db, agent: Agent): Promise<void> {
  const messages = await briefing(tx, agent);
  if (messages.every(({ status }) => status === 'queued')) return;
  // A typed one would be missed in the new conversation, and typed again beside its copy.
  await updateMessages(tx, messages, ['queued', 'unconfirmed'], { status: 'withdrawn', typing: null });
  for (const message of messages) await addMessage(tx, agent, message);
}

async function briefing(tx: Db, agent: Agent): Promise<Message[]> {
  const team = agent.team === null ? null : await findTeam(tx, agent.team);
  if (team?.status !== 'running') return [];
  const attempt = await heldAttempt(tx, agent.name);
  const planning = agent.slot === 0 && awaitsPlan(team);
  if (!planning && attempt?.phase !== 'working') return [];
  const sent = await tx
    .selectFrom('messages')
    .selectAll()
    .where((where) => where.and({ recipient: agent.name, type: 'task', attempt: attempt?.id ?? null }))
    .where('createdAt', '>=', team.createdAt)
    .orderBy('seq')
    .execute();
  // The first is a brief. A hand-over or a copy opens with the same line, and a rejection does not.
  const heading = (message?: Message): string | undefined => message?.text.split('\n', 1)[0];
  const isBrief = (message: Message): boolean => heading(message) === heading(sent[0]);
  return [sent.findLast(isBrief), sent.findLast((message) => !isBrief(message))].filter((each) => each !== undefined);
}
