import { type Allowance, GO_ON, isAtWork, isMetered, MAX_INTERRUPTS } from '../../../agents/allowance/allowance.ts';
import { ownWorkspace } from '../../../store/agents.ts';
import { localTime } from '../../../system/clock.ts';
import { present } from '../../../system/text.ts';
import { askToCommit } from '../nudges.ts';
import type { Planner } from '../planner.ts';
import { raiseIncident } from './escalate.ts';

const INTERRUPT_AGAIN_MS = 3000;
/** Longer than a five-hour window can take. The owner may come back before it is over. */
const LONG_REST_MS = 6 * 3_600_000;
/** A turn that has only just begun is left to the hook, which can tell whoever typed why it is refused. */
const HOOK_FIRST_MS = 5000;

/** Near a limit on spending, an agent is asked to commit. At it, its turn is ended. True while it is at one. */
export function windDown(plan: Planner): boolean {
  const { history, situation, verdict } = plan;
  const { allowance } = situation;
  if (history.windDown && allowance?.level !== 'out') {
    if (history.windDown.key !== OF_TASK) plan.journal('going-on', 'it may spend again');
    Object.assign(history, { windDown: undefined, duty: undefined, wentOnAt: plan.now });
  }
  if (allowance?.level !== 'near' && history.commitAsked) {
    plan.add({ kind: 'withdraw', type: 'commit' });
    history.commitAsked = undefined;
  }
  if (plan.agent.spec.taskBudget && history.turn?.by === 'person' && !allowance?.ofTask)
    history.askedAt = history.turn.since;
  if (!allowance) return false;
  if (allowance.until !== undefined) plan.reached(allowance.until);
  if (verdict.state === 'idle') plan.verdict = { ...verdict, reason: allowance.why };
  if (allowance.level === 'near') requestCommit(plan, allowance);
  else endTurn(plan, allowance);
  return allowance.level === 'out';
}

/** A worker's task is parked at its own limit, and the task's journal says so. */
const OF_TASK = 'task';

/** An agent in the owner's own checkout has not been told to commit there, so it is not asked. */
function requestCommit(plan: Planner, { why }: Allowance): void {
  const { agent, history, situation, verdict } = plan;
  const hasWork = situation.duty?.kind === 'task' || (ownWorkspace(agent) !== null && isAtWork(verdict.state));
  const key = situation.duty?.key ?? 'own';
  const canCommit = verdict.state === 'idle' || isAtWork(verdict.state);
  if (!hasWork || !canCommit || history.commitAsked === key || !plan.mayType('ask it to commit')) return;
  history.commitAsked = key;
  plan.add({ kind: 'mail', type: 'commit', text: askToCommit(why), aboutTask: true });
  plan.journal('winding-down', `${why}, so it was asked to commit`);
}

function endTurn(plan: Planner, { why, until, ofTask, raise }: Allowance): void {
  const { agent, history, situation, verdict } = plan;
  const key = ofTask && agent.team !== null ? OF_TASK : why;
  if (history.windDown?.key !== key && key !== OF_TASK) {
    const text = present([
      `${why}, so it rests${until ? ` until ${localTime(until)}` : ''}`,
      raise && `Go on: ${raise}`,
    ]);
    // A team's report tells of the members that rest for good.
    const alert = until === undefined ? agent.team === null : until - plan.now > LONG_REST_MS;
    plan.add({ kind: 'journal', entry: { ...plan.entry('wound-down', text.join('\n')), alert } });
  }
  const ladder = plan.ladder('windDown', key);
  if (!isAtWork(verdict.state)) {
    if (verdict.state === 'draft' && ladder.step > 0) dropRestoredPrompt(plan);
    if (verdict.state === 'idle') ladder.step = 0;
    return;
  }
  if (ladder.step > MAX_INTERRUPTS || (ladder.step > 0 && !plan.reached(ladder.at + INTERRUPT_AGAIN_MS))) return;
  if (isMetered(agent.spec) && !plan.reached(plan.since + HOOK_FIRST_MS)) return;
  if (!plan.mayType('interrupt it')) return;
  if (ladder.step < MAX_INTERRUPTS) plan.add({ kind: 'interrupt' });
  else if (agent.spec.restartable) restart(plan, 'no key would end its turn');
  else raiseIncident(plan, `goes on working, though ${why}`);
  const owesMore = !agent.slot || situation.duty !== null;
  if (ladder.step === 0 && owesMore)
    plan.add({ kind: 'withdraw', type: 'resume' }, { kind: 'mail', type: 'resume', text: GO_ON, aboutTask: true });
  plan.climb(ladder);
  plan.reached(plan.now + INTERRUPT_AGAIN_MS);
}

/** An interrupt before the model's first answer puts the prompt back into the composer. A worker's is of a task that it loses. */
function dropRestoredPrompt(plan: Planner): void {
  const { agent, history } = plan;
  if ((agent.slot ?? 0) <= 0 || history.watched || !agent.spec.restartable || !plan.mayType('restart it')) return;
  if (history.windDown) history.windDown.step = 0;
  restart(plan, 'the interrupt left its prompt in the composer');
}

function restart(plan: Planner, why: string): void {
  plan.history.midTurn = undefined;
  plan.add({ kind: 'relaunch', entry: plan.entry('revive', `${why}, so it is being restarted`), cutOff: false });
}
