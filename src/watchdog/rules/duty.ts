import type { Sight } from '../../agents/evidence.ts';
import { goOnWith, reminder } from '../nudges.ts';
import type { Planner } from '../planner.ts';
import { askLeader, raiseIncident } from './escalate.ts';

const STEPS = ['remind it of its open work', 'tell it to continue', 'ask the leader for help', 'raise an incident'];

/** A turn has ended with work still owed: a reminder, then a tick apart `continue`, the leader, and an incident. */
export function pressForDuty(plan: Planner, sight: Sight): void {
  const { duty, mail, policy } = plan.situation;
  if (!duty) plan.history.duty = undefined;
  if (!duty || mail.length > 0 || plan.verdict.background || !policy.wakeUps) return;
  const ladder = plan.ladder('duty', duty.key);
  const step = STEPS[ladder.step];
  const { remind, tick } = plan.timings;
  // A person who has just stopped the turn is about to say something.
  const heldByPerson = sight.pane.attached && sight.records.turn?.outcome === 'interrupted';
  const rested = plan.lasted(plan.since, heldByPerson ? tick : Math.min(remind, tick));
  if (!step || !rested || (ladder.step > 0 && !plan.lasted(ladder.at, tick)) || !plan.mayIntervene(step)) return;

  const problem =
    duty.kind === 'task' ? `keeps ending its turn with task ${duty.task} open` : 'has not sealed the plan';
  if (ladder.step < 2) {
    plan.add({ kind: 'mail', type: 'nudge', text: (ladder.step === 0 ? reminder : goOnWith)(duty), aboutTask: true });
    const owed = duty.kind === 'task' ? `task ${duty.task} open` : 'the plan unsealed';
    plan.journal(
      'nudge',
      `its turn ended with ${owed}, so it was ${ladder.step === 0 ? 'reminded' : 'told to continue'}`,
    );
  } else if (ladder.step === 2) askLeader(plan, sight, problem);
  else raiseIncident(plan, problem);
  plan.climb(ladder);
  plan.reached(plan.now + tick);
}

/** A worker that has gone back to real work starts from the bottom of the ladder. The task's time limit bounds that. */
export function renewDuty(plan: Planner): void {
  const { tick, recovered } = plan.timings;
  if (plan.now - plan.since >= Math.max(tick, recovered)) plan.history.duty = undefined;
}
