import { hasRecords, type LiveEvidence } from '../../../agents/observe/verdict.ts';
import type { Fault } from '../../../store/schema.ts';
import { recentUses } from '../../../system/budget.ts';
import { plural } from '../../../system/text.ts';
import type { Planner } from '../planner.ts';
import type { Progress } from '../progress.ts';
import { remindOfDuty } from './duty.ts';
import { raiseIncident } from './escalate.ts';
import { isAskedAgain, openFault, peerFaults, tryAgain } from './fault.ts';

const PASSING = 'Your last turn ended in an error that may have passed.';
/** For one task, each within `budgetWindow` of the last. A task that needs more would fill any conversation. */
const MAX_RENEWALS = 2;

/** A turn has ended in an error. What helps depends on its kind, and on how many agents it hits. */
export function recoverFromError(plan: Planner, evidence: LiveEvidence, progress: Progress): void {
  const { errorKind, reason } = plan.verdict;
  if (errorKind === 'auth' || errorKind === 'credit') waitForAccount(plan, evidence);
  else if (errorKind === 'passing') retryPassingError(plan);
  else {
    plan.history.fault = undefined;
    if (errorKind === 'context' && renewConversation(plan, evidence)) return;
    // Trying the same again would not help, but a worker's task must not be left with it.
    if (plan.situation.duty) remindOfDuty(plan, evidence, progress);
    else plan.alertOnce('errored', `its turn ended in an error: ${reason}\nSee it: drover peek ${plan.agent.name}`);
  }
}

/** Alone, it is told to continue, with back-off and a budget. With others it is an outage, and one tries for all. */
function retryPassingError(plan: Planner): void {
  const { history, timings, now } = plan;
  const { fault } = openFault(plan, 'passing');
  const others = peerFaults(plan, 'passing');
  if (isReleased(plan, fault)) {
    tryAgain(plan, fault, PASSING);
    return;
  }
  if (fault.spent) return;
  if (others.length > 0) {
    const tries = others.reduce((sum, other) => sum + other.tries, fault.tries);
    fault.shared = true;
    // One failed try tells an outage from a moment's overload.
    if ([fault, ...others].some(({ tries, trying }) => tries > Number(trying)))
      tellForAll(plan, fault, `${others.length + 1} agents' turns are failing: ${plan.verdict.reason}`);
    tryForAll(plan, fault, Math.min(timings.errorDelays[tries] ?? timings.tick, timings.tick), PASSING);
    return;
  }
  if (fault.trying) return;
  const continues = recentUses(history.continues, timings.budgetWindow, now);
  const delay = timings.errorDelays[continues.length];
  if (delay === undefined) giveUp(plan, fault, continues.length);
  else if (plan.reached(fault.at + Math.min(delay, timings.tick)) && tryAgain(plan, fault, PASSING))
    history.continues = [...continues, now];
}

/** Only a person can log in or pay. Meanwhile one agent tries each tick, or when they write to it. Its success releases the rest. */
function waitForAccount(plan: Planner, evidence: LiveEvidence): void {
  const { agent, situation, verdict } = plan;
  const { fault } = openFault(plan, 'account');
  fault.shared = true;
  const problem = verdict.errorKind === 'auth' ? 'is logged out' : 'is out of credit';
  tellForAll(plan, fault, `${agent.provider} ${problem}: ${verdict.reason}`);
  // A program can say this as it starts, and an agent that was never asked anything has nothing to continue.
  const wasAsked = hasRecords(evidence) ? evidence.records.progress !== undefined : !fault.atStart;
  // No task is handed out until some worker has got through.
  const hasWork = wasAsked || agent.slot || situation.duty || situation.mail.length > 0;
  const why = 'Your last turn failed for want of a login or credit, which may have been put right.';
  if (!hasWork) return;
  // A program that has started again has read its login again. A launch is in the future if the clock was set back.
  const isRestarted = fault.at < agent.launchedAt && agent.launchedAt <= plan.now;
  if (isReleased(plan, fault) || isAskedAgain(plan) || isRestarted) tryAgain(plan, fault, why);
  else tryForAll(plan, fault, plan.timings.tick, why);
}

/** Another agent of this program has got through since this one last failed. */
function isReleased(plan: Planner, fault: Fault): boolean {
  return (
    fault.shared &&
    !fault.trying &&
    plan.peers.some((peer) => Math.min(peer.history.recoveredAt ?? 0, plan.now) > fault.at)
  );
}

function tellForAll(plan: Planner, fault: Fault, text: string): void {
  const event = fault.kind === 'account' ? 'account' : 'outage';
  if (!fault.told && !peerFaults(plan, fault.kind).some(({ told }) => told))
    plan.journal(event, `${text}\nOne agent will keep trying, and the rest follow when it gets through.`);
  fault.told = true;
}

/** One agent retries for all that share the fault. Others wait twice as long, so they take over only if it cannot. */
function tryForAll(plan: Planner, fault: Fault, delay: number, why: string): void {
  const { now, timings } = plan;
  const others = peerFaults(plan, fault.kind);
  const all = [fault, ...others];
  if (all.some(({ spent }) => spent)) return;
  const tried = all.filter(({ tries }) => tries > 0);
  const last =
    tried.length > 0 ? Math.max(...tried.map(({ at }) => Math.min(at, now))) : Math.min(...all.map(({ at }) => at));
  const inFlight = others.some(({ trying }) => trying);
  const isProber = tried.length === 0 || (fault.tries > 0 && fault.at === last);
  if (!plan.reached(last + (inFlight ? timings.tick + timings.recovered : isProber ? delay : 2 * delay))) return;
  const tries = all.reduce((sum, each) => sum + each.tries, 0);
  // The tries last as long as those at a cap do, however short the tick.
  const budget = plan.situation.policy.retries * Math.max(1, timings.capRetry / timings.tick);
  if (tries < budget) tryAgain(plan, fault, why);
  else giveUp(plan, fault, tries);
}

function giveUp(plan: Planner, fault: Fault, tries: number): void {
  if (!plan.mayIntervene('raise an incident')) return;
  fault.spent = true;
  raiseIncident(plan, `still fails after being told to continue ${plural(tries, 'time')} (${plan.verdict.reason})`);
}

/** A member whose conversation has grown too long gets a new one. False if the error is left to the other rules. */
function renewConversation(plan: Planner, { pane }: LiveEvidence): boolean {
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
    const entry = plan.entry('renew', 'its conversation grew too long, so it gets a new one');
    plan.add({ kind: 'renew', entry, why: 'grew too long' });
  } else raiseIncident(plan, `still runs out of context after ${plural(MAX_RENEWALS, 'new conversation')}`);
  plan.climb(ladder);
  return true;
}
