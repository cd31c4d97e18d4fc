import { STARTING_AT_ONCE } from '../../../agents/lifecycle/ready.ts';
import type { Evidence } from '../../../agents/observe/verdict.ts';
import { recentUses } from '../../../system/budget.ts';
import { formatDuration } from '../../../system/duration.ts';
import { plural } from '../../../system/text.ts';
import type { Planner } from '../planner.ts';

type Cause = Extract<Evidence, { kind: 'gone' }>['cause'];

/** Agents that are found lost for one reason within this time went together. */
const SAME_LOSS_MS = 60_000;
const ROOM_POLL_MS = 1000;

/** A crash is followed by a relaunch in the same conversation, until the budget is spent ("the breaker opens"). */
export function handleCrash(plan: Planner): void {
  const { agent, situation } = plan;
  const reason = plan.verdict.reason ?? 'it ended';
  // One that never came up would only fail again, so `retire` raises an alert instead.
  if (!agent.proven) plan.add({ kind: 'retire', state: 'exited', reason });
  else if (agent.spec.restartable && situation.policy.mode !== 'mail-only') relaunch(plan, 'revive', reason);
  else plan.alertOnce('down', `${reason}, and drover does not restart it\nSee it: drover peek ${agent.name}`);
}

/** What a person closed stays closed. What went down with its tmux server or the machine comes back. */
export function handleLoss(plan: Planner, cause: Cause): void {
  const { agent, history, situation, timings } = plan;
  const { restoreAfter, mode } = situation.policy;
  const isNew = agent.state !== 'lost';
  // Keep the first reason. After a reboot, an agent that was lost earlier would look as if the reboot had taken it.
  if (!isNew) plan.verdict = { ...plan.verdict, reason: agent.reason };
  const accident = isNew && cause === 'server-crash';
  const rebooted = cause === 'reboot' && restoreAfter !== null && plan.since >= restoreAfter;
  if ((accident || rebooted) && agent.spec.restartable && mode !== 'mail-only') history.restoring = true;

  if (history.restoring) {
    const restores = situation.herd.flatMap((each) => each.history.restoredAt ?? []);
    const recent = recentUses(restores, timings.stagger, plan.now);
    if (recent.length < STARTING_AT_ONCE || plan.reached(Math.min(...recent) + timings.stagger)) {
      relaunch(plan, 'restore', plan.verdict.reason ?? 'it was lost');
    }
    return;
  }
  const alone = cause === 'pane' || cause === 'process';
  const toldOf = situation.herd.some(
    ({ reason, since }) => reason === plan.verdict.reason && plan.now - since < SAME_LOSS_MS,
  );
  if (isNew && cause !== 'pane' && (alone || !toldOf)) {
    // A person who closed the server knows of it, but one who was logged out does not.
    plan.journal('lost', `${plan.verdict.reason}\nBring it back: drover restore ${alone ? agent.name : '--all'}`);
  }
  // When the whole team is gone there is nobody to give the task to, so it waits a while for `restore`.
  const due = situation.duty?.kind === 'task' && (alone || plan.lasted(plan.since, timings.tick));
  if (due && plan.mayType('give its task to another worker'))
    plan.add({ kind: 'take-task', reason: `${agent.name} was lost` });
}

function relaunch(plan: Planner, event: 'revive' | 'restore', reason: string): void {
  const { history, timings, now } = plan;
  const { fullFolder } = plan.situation;
  if (fullFolder) {
    awaitRoom(plan, reason, fullFolder);
    return;
  }
  const free = history.awaitingRoom ?? false;
  const restarts = recentUses(history.restarts, timings.budgetWindow, now);
  const delay = free ? 0 : timings.restartDelays[restarts.length];
  if (delay === undefined) openBreaker(plan, reason, restarts.length);
  if (delay === undefined || !plan.reached(plan.since + delay) || !plan.mayIntervene('restart it')) return;
  const cutOff = history.midTurn ?? false;
  // Reminders of open work start again from the first, since the crash may have cut off a turn that no look saw.
  Object.assign(history, { restoring: undefined, awaitingRoom: undefined, midTurn: undefined, duty: undefined });
  if (!free) Object.assign(history, { restarts: [...restarts, now] });
  if (event === 'restore') history.restoredAt = now;
  plan.add({ kind: 'relaunch', entry: plan.entry(event, `${reason}, so it is being restarted`), cutOff });
}

/** A launch would only fail, and could leave the program's own files half written. */
function awaitRoom(plan: Planner, reason: string, folder: string): void {
  plan.history.awaitingRoom = true;
  plan.reached(plan.now + ROOM_POLL_MS);
  const text = `${reason}, and the disk that holds ${folder} is full\nFree some space, and it is restarted`;
  plan.alertOnce('disk-full', text);
}

function openBreaker(plan: Planner, reason: string, restarts: number): void {
  if (!plan.mayIntervene('give up restarting it')) return;
  const { name } = plan.agent;
  const why = `${reason}, after ${plural(restarts, 'restart')} in ${formatDuration(plan.timings.budgetWindow)}; the breaker is open`;
  plan.history.restoring = undefined;
  plan.journal('breaker', `${why}\nSee it: drover peek ${name}\nThen: drover restart ${name}`);
  plan.add({ kind: 'retire', state: 'exited', reason: why });
}
