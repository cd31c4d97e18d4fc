import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import { isUnread } from '../../../mail/confirm.ts';
import { recentUses } from '../../../system/budget.ts';
import { formatDuration } from '../../../system/duration.ts';
import { goOn } from '../nudges.ts';
import type { Planner } from '../planner.ts';
import { fingerprint, type Progress } from '../progress.ts';
import { askLeader, raiseIncident } from './escalate.ts';

/** A tool that computes in silence shows only in its CPU time, which has to be sampled. */
const SAMPLES_PER_STALL = 4;
const GIVEN_UP = -1;

/** `stalled` is a turn that gets nowhere, a program that does not read its terminal, or a dead verdict of a probe. */
export function detectStall(plan: Planner, evidence: LiveEvidence, progress: Progress): void {
  const { agent, history, timings, verdict, now } = plan;
  if (verdict.state === 'unknown') return;
  const busy = verdict.state === 'working' || verdict.state === 'retrying';
  const key = fingerprint(String(agent.generation), progress.records, progress.screen);
  const stalled = (rule: string, reason: string): void => {
    plan.verdict = { ...verdict, state: 'stalled', rule, reason };
    plan.ladder('stall', rule === 'no-progress' ? key : `${agent.generation} ${rule}`);
  };
  if (evidence.probeFailure && (busy || verdict.state === 'idle')) {
    stalled('liveness-probe', evidence.probeFailure);
    return;
  }
  const unread = plan.situation.mail.find((message) => isUnread(message, agent, evidence))?.typing;
  if (unread && !busy && (agent.state === 'stalled' || plan.lasted(unread.at, timings.stall))) {
    stalled('unread-paste', `it has not reacted to a message for ${formatDuration(timings.stall)}`);
    return;
  }
  if (busy) plan.reached(now + timings.stall / SAMPLES_PER_STALL);
  // A watchdog that has just started knows of no progress, and that does not end a stall.
  const unmoved = history.stall?.key === key && (plan.situation.progress === null || progress.at < now);
  const wasBusy = ['working', 'retrying', 'stalled'].includes(agent.state);
  if (busy && !wasBusy) progress.at = now;
  if (busy && (unmoved || plan.lasted(progress.at, timings.stall))) {
    stalled('no-progress', `it has made no progress for ${formatDuration(timings.stall)}`);
  } else history.stall = undefined;
}

/** The leader and a person are told. With --on-stall recover: an interrupt, then a restart, then an incident. */
export function handleStall(plan: Planner, evidence: LiveEvidence): void {
  const { agent, history, timings, now } = plan;
  const ladder = history.stall;
  if (!ladder || ladder.step === GIVEN_UP) return;
  const problem = `is stalled (${plan.verdict.reason})`;
  const recovering = agent.spec.onStall === 'recover';
  // Long enough to hold every step, however long a stall takes to show.
  const window = Math.max(timings.budgetWindow, 4 * (timings.stall + timings.tick));
  const tried = recentUses(history.stallRecoveries, window, now);
  if (ladder.step === 0) {
    if (!recovering || tried.length === 0) {
      plan.journal('stalled', `${plan.verdict.reason}\nSee it: drover peek ${agent.name}`);
      if (plan.situation.policy.mode === 'recover') askLeader(plan, evidence, problem);
    }
    plan.climb(ladder);
  }
  if (!recovering || !plan.situation.policy.wakeUps || (ladder.step > 1 && !plan.lasted(ladder.at, timings.tick)))
    return;

  const restarted = tried.length > 1 || (tried.length > 0 && !agent.spec.restartable);
  const interruptible = tried.length === 0 && ['working', 'retrying'].includes(evidence.reading.state);
  if (restarted || (!interruptible && !agent.spec.restartable)) {
    if (!plan.mayIntervene('raise an incident')) return;
    raiseIncident(plan, problem);
    ladder.step = GIVEN_UP;
    return;
  }
  if (!plan.mayIntervene(interruptible ? 'interrupt it' : 'restart it')) return;
  // A restart counts as both steps.
  history.stallRecoveries = interruptible ? [now] : [tried[0] ?? now, now];
  plan.climb(ladder);
  if (interruptible) interrupt(plan);
  else restart(plan);
}

function interrupt(plan: Planner): void {
  const text = goOn('Your turn was interrupted because it had stopped making progress.');
  plan.add({ kind: 'interrupt' }, { kind: 'withdraw', type: 'resume' }, { kind: 'mail', type: 'resume', text });
  plan.journal('interrupt', 'it was stalled, so it was interrupted and told to continue');
  plan.reached(plan.now + plan.timings.tick);
}

function restart(plan: Planner): void {
  const model = plan.agent.spec.fallbackModel ?? undefined;
  const text = `it was stalled, so it is being restarted${model ? ` with the model ${model}` : ''}`;
  plan.add(
    { kind: 'withdraw', type: 'resume' },
    { kind: 'relaunch', entry: plan.entry('revive', text), cutOff: plan.history.midTurn ?? false, model },
  );
}
