import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import { goOnWith, reminder } from '../nudges.ts';
import type { Planner } from '../planner.ts';
import type { Progress } from '../progress.ts';
import { askLeader, raiseIncident } from './escalate.ts';

const STEPS = ['remind it of its open work', 'tell it to continue', 'ask the leader for help', 'raise an incident'];

/** After this many times `stall`, a worker is reminded even though what it left running still computes. */
const BUSY_STALLS = 3;

/** A turn has ended with work still owed: a reminder, then a tick apart `continue`, the leader, and an incident. */
export function remindOfDuty(plan: Planner, evidence: LiveEvidence, progress: Progress): void {
  const { duty, mail, policy } = plan.situation;
  if (!duty) plan.history.duty = undefined;
  if (!duty || mail.length > 0 || !policy.wakeUps) return;
  const ladder = plan.ladder('duty', duty.key);
  if (plan.verdict.background && !hasWaitedInVain(plan, progress, ladder.step)) return;
  const step = STEPS[ladder.step];
  const { remind, tick } = plan.timings;
  // A person who has just stopped the turn is about to say something.
  const heldByPerson = evidence.pane.attached && evidence.records.turn?.outcome === 'interrupted';
  const rested = plan.lasted(plan.since, heldByPerson ? tick : Math.min(remind, tick));
  if (!step || !rested || (ladder.step > 0 && !plan.lasted(ladder.at, tick)) || !plan.mayIntervene(step)) return;

  const problem =
    duty.kind === 'plan' ? 'has not sealed the plan' : `keeps ending its turn with task ${duty.task} open`;
  if (duty.kind === 'review' && ladder.step > 0) {
    // A review has nothing in it to lose, so a new conversation is the better next step.
    plan.add({
      kind: 'take-task',
      reason: `${plan.agent.name} ended its turn with no verdict, and again when reminded`,
    });
  } else if (ladder.step < 2) {
    plan.add({ kind: 'mail', type: 'nudge', text: (ladder.step === 0 ? reminder : goOnWith)(duty), aboutTask: true });
    const owed = duty.kind === 'plan' ? 'the plan unsealed' : `task ${duty.task} open`;
    const told = ladder.step === 0 ? 'reminded' : 'told to continue';
    plan.journal('nudge', `its turn ended with ${owed}, so it was ${told}`);
  } else if (ladder.step === 2) askLeader(plan, evidence, problem);
  else raiseIncident(plan, problem);
  plan.climb(ladder);
  plan.reached(plan.now + tick);
}

/** What runs in the background may be a build whose end will wake the worker, or a server that never ends. */
function hasWaitedInVain(plan: Planner, progress: Progress, step: number): boolean {
  const { stall } = plan.timings;
  return (
    plan.lasted(Math.max(plan.since, progress.at), stall) || (step < 2 && plan.lasted(plan.since, BUSY_STALLS * stall))
  );
}

/** A worker that has gone back to real work gets the first reminder again. The task's time limit keeps that finite. */
export function resetReminders(plan: Planner): void {
  const { tick, recovered } = plan.timings;
  if (plan.now - plan.since >= Math.max(tick, recovered)) plan.history.duty = undefined;
}
