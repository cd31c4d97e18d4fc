import { textAt, textsAt, timeAt, valueAt } from '../shared/json.ts';
import { Ledger } from '../shared/ledger.ts';
import type { SubagentRecord, SubagentSource, SubagentSupport } from '../subagents.ts';
import { findRollout } from './records.ts';
import { transcripts } from './transcript.ts';

/** Codex has no guard. Newer models get the first of each pair of tools, and their prompts to subagents are encrypted. */
export const subagents: SubagentSupport = {
  list,
  tools: { message: 'send_message or send_input', stop: 'interrupt_agent or close_agent' },
};

type Start = Pick<SubagentRecord, 'id' | 'description' | 'prompt'>;

const parents = new Ledger(
  ['"SubAgentActivity"', '"CollabAgentToolCall"'],
  () => new Map<string, Start & { at: number }>(),
  (launches, row) => {
    const start = startIn(valueAt(row, 'payload.item'));
    if (start?.id && !launches.has(start.id)) launches.set(start.id, { ...start, at: timeAt(row, 'timestamp') });
  },
);

/** Which of the two records a start depends on the model. */
function startIn(item: unknown): Start | null {
  const text = (key: string): string => textAt(item, key) ?? '';
  if (text('type') === 'SubAgentActivity' && text('kind') === 'started')
    return { id: text('agent_thread_id'), description: text('agent_path').split('/').at(-1) ?? '', prompt: null };
  if (text('type') !== 'CollabAgentToolCall' || text('tool') !== 'spawn_agent') return null;
  const [[id = ''], prompt] = [textsAt(item, 'receiver_thread_ids'), text('prompt')];
  return { id, description: prompt.trim().split('\n')[0]?.slice(0, 80) ?? '', prompt };
}

/** A rollout begins with a copy of its parent's history, so only the times of the last rows mean anything. */
const rollouts = new Ledger(
  ['"task_started"', '"response_item"'],
  () => ({ startedAt: 0, progressAt: 0 }),
  (times, row) => {
    const started = textAt(row, 'payload.type') === 'task_started';
    if (started) times.startedAt = timeAt(row, 'timestamp');
    if (started || textAt(row, 'type') === 'response_item') times.progressAt = timeAt(row, 'timestamp');
  },
);

async function list({ env, conversations }: SubagentSource): Promise<SubagentRecord[]> {
  const records: SubagentRecord[] = [];
  for (const conversation of conversations) {
    for (const [id, { description, prompt, at }] of await parents.read(await findRollout(env, conversation))) {
      const transcript = await findRollout(env, id);
      const { turn, lastMessage = null } = await transcripts.summary(transcript);
      const times = await rollouts.read(transcript);
      const [startedAt, progressAt] = [Math.max(times.startedAt, at), Math.max(times.progressAt, at)];
      // The copied history ends in an aborted turn, written before the parent's record of the start.
      const own = turn && turn.at > at ? turn : ({ outcome: 'running', at } as const);
      records.push({
        id,
        conversation,
        description,
        prompt,
        transcript,
        startedAt,
        progressAt,
        turn: own,
        lastMessage,
      });
    }
  }
  return records;
}
