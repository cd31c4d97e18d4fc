import type { LiveEvidence } from '../../../agents/observe/evidence.ts';
import { plural } from '../../../system/text.ts';
import type { Planner } from '../planner.ts';
import { raiseIncident } from './escalate.ts';

/** For one task, each within `budgetWindow` of the last. A task that needs more would fill any conversation. */
const MAX_RENEWALS = 2;

/** A member whose conversation has grown too long gets a new one. False if the error is left to the other rules. */
export function renewConversation(plan: Planner, { pane }: LiveEvidence): boolean {
  const { agent, history, situation, timings, now } = plan;
  const { duty, handedIn, policy } = situation;
  if (policy.unanswered === null || !policy.wakeUps || !agent.spec.restartable) return false;
  const ladder = plan.ladder('overflow', duty?.key ?? '');
  if (ladder.step > MAX_RENEWALS || !plan.mayIntervene('start it in a new conversation')) return false;
  history.freeing = true;
  // If its task is sent back, the new conversation has to start with that.
  if (handedIn) return true;
  // Whoever is attached may be about to compact it themselves.
  if (pane.attached && !plan.lasted(plan.since, timings.tick)) return true;

  if (now - ladder.at > timings.budgetWindow) ladder.step = 0;
  if (ladder.step < MAX_RENEWALS) {
    Object.assign(history, { midTurn: undefined, duty: undefined });
    plan.add({ kind: 'renew', entry: plan.entry('renew', 'its conversation grew too long, so it gets a new one') });
  } else raiseIncident(plan, `still runs out of context after ${plural(MAX_RENEWALS, 'new conversation')}`);
  plan.climb(ladder);
  return true;
}
