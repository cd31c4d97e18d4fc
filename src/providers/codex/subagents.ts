import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { Ledger } from '../shared/ledger.ts';
import type { SubagentRecord, SubagentSource, SubagentSupport } from '../subagents.ts';
import { findRollout } from './records.ts';
import { transcripts } from './transcript.ts';

/** Codex runs with no hooks, so it has no guard. Its prompts to subagents are encrypted. */
export const subagents: SubagentSupport = { list, tools: { message: 'send_message', stop: 'interrupt_agent' } };

const parents = new Ledger(
  ['"SubAgentActivity"'],
  () => new Map<string, { description: string; at: number }>(),
  (launches, row) => {
    const item = valueAt(row, 'payload.item');
    const id = textAt(item, 'agent_thread_id');
    if (!id || textAt(item, 'type') !== 'SubAgentActivity' || textAt(item, 'kind') !== 'started') return;
    const description = textAt(item, 'agent_path')?.split('/').at(-1) ?? '';
    if (!launches.has(id)) launches.set(id, { description, at: timeAt(row, 'timestamp') });
  },
);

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
    for (const [id, { description, at }] of await parents.read(findRollout(env, conversation))) {
      const transcript = findRollout(env, id);
      const { turn, lastMessage = null } = await transcripts.summary(transcript);
      const times = await rollouts.read(transcript);
      const [startedAt, progressAt] = [Math.max(times.startedAt, at), Math.max(times.progressAt, at)];
      // The copied history ends in an aborted turn, written before the parent's record of the start.
      const own = turn && turn.at > at ? turn : ({ outcome: 'running', at } as const);
      records.push({
        id,
        conversation,
        description,
        prompt: null,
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
