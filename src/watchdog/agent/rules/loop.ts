import { isAtWork, MAX_INTERRUPTS } from '../../../agents/allowance/allowance.ts';
import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import type { Ladder } from '../../../store/schema.ts';
import { describeLoop, type Loop } from '../loops/loop.ts';
import { afterLoop } from '../nudges.ts';
import type { Planner } from '../planner.ts';

const STEPS = ['interrupt it and tell it what it repeated', 'start it in a new conversation', 'raise an incident'];
const INTERRUPT_AGAIN_MS = 2000;
/** The key of `history.interrupt` until a looping turn has been seen to end. */
const UNBROKEN = 'loop';

/**
 * The same calls with the same results, and no file changes. A team's member, or an agent under --on-stall recover, is
 * interrupted and told; then given a new conversation; then given up on. True if it takes one of those steps now.
 */
export function breakLoop(plan: Planner, live: LiveEvidence): boolean {
  const { agent, history, situation } = plan;
  if (interruptAgain(plan, live)) return true;
  const { loop, policy } = situation;
  const actedAt = history.loop?.at ?? 0;
  if (!loop || (loop.at <= actedAt && actedAt <= plan.now)) return false;
  if (plan.wasTold('loop')) plan.causes.add('loop');
  if (!isGoingOn(plan, loop)) return false;
  if (plan.verdict.state === 'working') plan.verdict = { ...plan.verdict, reason: 'it is going in circles' };

  const recovers = loop.certain && (policy.unanswered !== null || agent.spec.onStall === 'recover');
  const ladder = currentLadder(plan);
  // Whoever is attached can see it, and may be about to deal with it. No step may cost a person their half-typed text.
  const isWatched = live.pane.attached && ladder.step > 0 && !plan.lasted(loop.since, plan.timings.tick);
  if (!recovers || isWatched || live.reading.composer || !plan.mayIntervene(STEPS[ladder.step] ?? 'interrupt it')) {
    alert(plan, loop);
    return false;
  }
  history.loop = ladder;
  takeStep(plan, live, loop, ladder);
  plan.climb(ladder);
  return true;
}

/** An agent that has stopped by itself, and owes nothing, is left in peace, unless it does this turn after turn. */
function isGoingOn({ verdict, situation, history, since }: Planner, loop: Loop): boolean {
  if (verdict.state === 'working') return loop.at >= since || verdict.background || spansTurns();
  return verdict.state === 'idle' && (situation.duty !== null || verdict.background || spansTurns());

  function spansTurns(): boolean {
    const endedAt = history.lastTurn?.at ?? 0;
    return loop.since < endedAt && endedAt < loop.at;
  }
}

/** Each task starts at the first step, and so does a loop that comes `budgetWindow` after the last. */
function currentLadder({ history, situation, timings, now }: Planner): Ladder {
  const key = situation.duty?.key ?? '';
  const known = history.loop;
  return known?.key === key && now - known.at <= timings.budgetWindow ? known : { key, step: 0, at: now };
}

/** Once for a loop, and at most once in `budgetWindow` for one that keeps breaking off and coming back. */
function alert(plan: Planner, loop: Loop): void {
  const { agent, history, timings, now } = plan;
  if (!plan.isNews('loop') || Math.abs(now - (history.loopToldAt ?? 0)) <= timings.budgetWindow) return;
  history.loopToldAt = now;
  const entry = plan.entry('loop', `it ${describeLoop(loop)}\nSee it: drover peek ${agent.name}`);
  plan.add({ kind: 'journal', entry: { ...entry, alert: true } });
}

function takeStep(plan: Planner, live: LiveEvidence, loop: Loop, ladder: Ladder): void {
  const { agent, history, situation, now } = plan;
  const did = describeLoop(loop);
  if (agent.team === null && ladder.step === 0) alert(plan, loop);
  if (!plan.actions.some((action) => action.kind === 'journal' && action.entry.event === 'loop'))
    plan.journal('loop', `it ${did}`);
  if (plan.verdict.state === 'working' && !live.composerless) {
    plan.add({ kind: 'interrupt' });
    history.interrupt = { key: UNBROKEN, step: 1, at: now };
    plan.reached(now + INTERRUPT_AGAIN_MS);
  }
  if (ladder.step === 1 && !agent.spec.restartable) ladder.step++;
  if (ladder.step >= STEPS.length || !situation.policy.wakeUps || situation.handedIn) {
    plan.journal('interrupt', 'it was going in circles, so it was interrupted');
  } else if (ladder.step === 0) {
    const text = afterLoop(did, situation.duty);
    plan.add({ kind: 'withdraw', type: 'resume' }, { kind: 'mail', type: 'resume', text, aboutTask: true });
    plan.journal('interrupt', 'it was going in circles, so it was interrupted and told what it repeated');
  } else if (ladder.step === 1) {
    Object.assign(history, { midTurn: undefined, duty: undefined, interrupt: undefined });
    const left = agent.conversation === null ? '' : ` in place of ${agent.conversation}`;
    const entry = plan.entry('renew', `it went on in circles, so it gets a new conversation${left}`);
    plan.add({ kind: 'renew', entry, why: `went in circles (it ${did}), which you must not repeat` });
  } else giveUp(plan, did);
}

function giveUp(plan: Planner, did: string): void {
  const { agent, situation } = plan;
  plan.journal(
    'incident',
    `it keeps going in circles, and drover has given up on it: it ${did}\nSee it: drover peek ${agent.name}`,
  );
  const reason = `${agent.name} kept going in circles: it ${did}`;
  if (situation.duty?.kind === 'task') plan.add({ kind: 'pass-task', reason });
  if (situation.duty?.kind === 'review') plan.add({ kind: 'take-task', reason });
}

/** A busy program can miss the key. What it repeats meanwhile does not count towards the next step. */
function interruptAgain(plan: Planner, { records }: LiveEvidence): boolean {
  const { history, verdict, now } = plan;
  const tries = history.interrupt;
  if (tries?.key !== UNBROKEN || verdict.state === 'unknown') return false;
  if (history.loop && (!isAtWork(verdict.state) || plan.reached(tries.at + INTERRUPT_AGAIN_MS))) history.loop.at = now;
  const hasEnded = !isAtWork(verdict.state) || plan.since > tries.at || records.turn?.outcome === 'interrupted';
  if (hasEnded || tries.step >= MAX_INTERRUPTS || plan.situation.policy.mode !== 'recover') {
    history.interrupt = undefined;
    return false;
  }
  tries.at = Math.min(tries.at, now);
  if (plan.reached(tries.at + INTERRUPT_AGAIN_MS)) {
    plan.add({ kind: 'interrupt' });
    plan.climb(tries);
    plan.reached(now + INTERRUPT_AGAIN_MS);
  }
  return true;
}
