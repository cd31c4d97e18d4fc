import { aboutAgent, record } from '../../store/journal.ts';
import type { Agent, Db } from '../../store/schema.ts';
import type { Verdict } from './verdict.ts';

/** Every change of a stored state is journaled, since the timeline is drawn from these entries. */
export function recordState(db: Db, agent: Agent, verdict: Pick<Verdict, 'state' | 'rule' | 'reason'>): Promise<void> {
  const { state, rule, reason } = verdict;
  return record(db, aboutAgent(agent), {
    event: 'state',
    text: reason ? `${state}: ${reason}` : state,
    detail: { state, rule },
  });
}
