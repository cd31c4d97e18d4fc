import { isAtWork, MAX_INTERRUPTS } from '../../../agents/allowance/allowance.ts';
import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import { formatDuration } from '../../../system/duration.ts';
import { isBarred } from '../../../system/tmux/keys.ts';
import type { Planner } from '../planner.ts';
import { queuedNotice } from './dialog.ts';

/** Typed mail is looked for this often until its fate is known. */
const CONFIRM_AGAIN_MS = 500;
const INTERRUPT_AGAIN_MS = 10_000;

/** Types what the agent can take now. A capped or logged-out one gets only its wake-up, and one at a limit on spending nothing; the rest is held. */
export function planMail(plan: Planner, evidence: LiveEvidence): void {
  const { history, verdict, actions } = plan;
  const { mail } = plan.situation;
  if (actions.some(({ kind }) => ['relaunch', 'renew', 'enter', 'interrupt', 'choose', 'cancel'].includes(kind)))
    return;
  const queued = mail.filter(({ status }) => status === 'queued');
  const nudged = queued.some(({ type }) => type === 'nudge') || actions.some(({ kind }) => kind === 'mail');
  if (verdict.state === 'working' && nudged) plan.add({ kind: 'withdraw', type: 'nudge' });

  if (interruptForNotice(plan, evidence)) return;

  const halted = verdict.state === 'capped' || (verdict.state === 'errored' && history.fault?.kind === 'account');
  const out = plan.situation.allowance?.level === 'out';
  const receptive = !out && (halted || verdict.state === 'idle' || verdict.state === 'errored');
  const typed = queued.length < mail.length;
  const waiting = receptive && (nudged || (!halted && queued.length > 0));
  if (waiting) alertIfBarred(plan, evidence, queued[0]?.createdAt ?? plan.now);
  if (typed) plan.reached(plan.now + CONFIRM_AGAIN_MS);
  if ((typed || waiting) && plan.mayType('type its mail'))
    plan.add({ kind: 'deliver', only: out ? 'typed' : halted ? 'nudges' : 'all' });
  else if (typed) plan.add({ kind: 'confirm' });
}

/** A worker whose task has been taken away should not spend another hour on it. True if it is interrupted now. */
function interruptForNotice(plan: Planner, evidence: LiveEvidence): boolean {
  const notice = queuedNotice(plan);
  const atWork = isAtWork(plan.verdict.state) && !evidence.composerless;
  if (!notice || !atWork) return false;
  const ladder = plan.ladder('interrupt', notice.id);
  if (ladder.step >= MAX_INTERRUPTS || (ladder.step > 0 && !plan.reached(ladder.at + INTERRUPT_AGAIN_MS))) return false;
  if (!plan.mayIntervene('interrupt it')) return false;
  plan.add({ kind: 'interrupt' });
  if (ladder.step === 0) plan.journal('interrupt', 'its task was taken away, so it was interrupted');
  plan.climb(ladder);
  return true;
}

/** One turn of the wheel before bed would otherwise hold an agent's work back all night, and nothing would say so. */
function alertIfBarred(plan: Planner, { pane }: LiveEvidence, queuedAt: number): void {
  if (!isBarred(pane)) return;
  const { tick } = plan.timings;
  if (!plan.wasTold('mail-waiting') && !plan.lasted(Math.max(plan.since, queuedAt), tick)) return;
  const why = pane.inputOff ? 'its pane has its input off' : 'its pane is in copy mode';
  const text = `its mail has waited for ${formatDuration(tick)}, because ${why}`;
  plan.alertOnce('mail-waiting', `${text}\nPut it right: drover attach ${plan.agent.name}`);
}
