import { PERSON } from '../../../store/messages.ts';
import type { Fault } from '../../../store/schema.ts';
import { goOn } from '../nudges.ts';
import type { Planner } from '../planner.ts';

// What caps and errors have in common: a fault is opened, tried again, and closed by a turn that goes well.

/** Some programs show an empty composer for a moment after Enter, which is no success. */
const SETTLE_MS = 2000;

const RECOVERED = {
  cap: 'its usage limit has reset, and it is at work again',
  passing: 'the error has passed',
  account: 'its account works again',
} as const;

/** The agent's fault of this kind. `fresh` is true when a turn has ended in it since the last look. */
export function openFault(plan: Planner, kind: Fault['kind']): { fault: Fault; fresh: boolean } {
  const { history, agent, now } = plan;
  const known = history.fault?.kind === kind ? history.fault : null;
  const fault = known ?? {
    kind,
    at: now,
    tries: 0,
    trying: false,
    shared: false,
    told: false,
    atStart: agent.state === 'starting' && !agent.placement?.prompted,
    spent: false,
    resetsAt: null,
    message: null,
  };
  const hadTurn = fault.trying ? !isNudgeWaiting(plan) : agent.state === 'working' || agent.state === 'retrying';
  if (hadTurn) Object.assign(fault, { at: now, trying: false });
  fault.at = Math.min(fault.at, now);
  history.fault = fault;
  return { fault, fresh: !known || hadTurn };
}

/** The same fault in the other agents of this program. One that was given up on before this began is left out. */
export function peerFaults(plan: Planner, kind: Fault['kind']): Fault[] {
  const faults = plan.peers.filter(({ state }) => state !== 'lost').map((peer) => peer.history.fault);
  const since = plan.history.fault?.at ?? plan.now;
  return faults.filter((fault): fault is Fault => fault?.kind === kind && !(fault.spent && fault.at < since));
}

/** Each message from a person buys one more try. Otherwise it would be held until the next, or for ever after the last. */
export function isAskedAgain({ situation, history }: Planner): boolean {
  return situation.mail.some(({ sender, createdAt }) => sender === PERSON && createdAt > (history.wokenAt ?? 0));
}

/** Tells the agent to go on. Those of one program are woken `timings.stagger` apart, to stay under its rate limit. */
export function tryAgain(plan: Planner, fault: Fault, why: string): boolean {
  const { now, timings } = plan;
  const lastWoken = Math.max(0, ...plan.peers.map((peer) => Math.min(peer.history.wokenAt ?? 0, now)));
  if (isNudgeWaiting(plan) || !plan.situation.policy.wakeUps || !plan.reached(lastWoken + timings.stagger))
    return false;
  if (!plan.mayIntervene('tell it to continue')) return false;
  Object.assign(fault, { at: now, tries: fault.tries + 1, trying: true });
  plan.history.wokenAt = now;
  plan.add({ kind: 'mail', type: 'nudge', text: goOn(why) });
  plan.journal('nudge', `it was told to continue. ${why}`);
  return true;
}

/** Closes the fault once a turn has ended well, or has gone on well for a while. */
export function noteRecovery(plan: Planner): void {
  const { history, verdict } = plan;
  const { fault } = history;
  if (!fault || (verdict.state !== 'idle' && verdict.state !== 'working')) return;
  const { recovered, tick, confirm } = plan.timings;
  const patience = Math.min(recovered, verdict.state === 'idle' ? SETTLE_MS : Math.max(tick, confirm));
  if (!plan.reached(plan.since + patience)) return;
  // A relaunch clears the banner from the screen, and proves nothing.
  const proven = fault.trying || verdict.rule !== 'banner-from-last-launch';
  history.fault = undefined;
  if (!proven) return;
  history.recoveredAt = plan.now;
  plan.journal('recovered', RECOVERED[fault.kind]);
}

function isNudgeWaiting({ situation }: Planner): boolean {
  return situation.mail.some(({ type }) => type === 'nudge');
}
