import type { Sight } from '../../agents/evidence.ts';
import { formatDuration } from '../../system/duration.ts';
import { isBarred } from '../../system/tmux/keys.ts';
import type { Planner } from '../planner.ts';

/** Typed mail is looked for this often until its fate is known. */
const CONFIRM_AGAIN_MS = 500;

/** Types what the agent can take now. A capped or logged-out one gets only its wake-up; the rest is held. */
export function planMail(plan: Planner, sight: Sight): void {
  const { history, verdict, actions } = plan;
  const { mail } = plan.situation;
  if (actions.some(({ kind }) => ['relaunch', 'renew', 'enter', 'interrupt', 'choose', 'cancel'].includes(kind)))
    return;
  const queued = mail.filter(({ status }) => status === 'queued');
  const nudged = queued.some(({ type }) => type === 'nudge') || actions.some(({ kind }) => kind === 'mail');
  if (verdict.state === 'working' && nudged) plan.add({ kind: 'withdraw', type: 'nudge' });

  // A worker whose task has been taken away should not spend another hour on it.
  const notice = queued.find(({ type, id }) => type === 'notice' && id !== history.interruptedFor);
  const atWork = ['working', 'retrying', 'stalled'].includes(verdict.state) && !sight.composerless;
  if (notice && atWork && plan.agent.slot && plan.mayIntervene('interrupt it')) {
    history.interruptedFor = notice.id;
    plan.add({ kind: 'interrupt' });
    plan.journal('interrupt', 'its task was taken away, so it was interrupted');
    return;
  }

  const halted = verdict.state === 'capped' || (verdict.state === 'errored' && history.fault?.kind === 'account');
  const receptive = halted || verdict.state === 'idle' || verdict.state === 'errored';
  const typed = queued.length < mail.length;
  const waiting = receptive && (nudged || (!halted && queued.length > 0));
  if (waiting) alertIfBarred(plan, sight, queued[0]?.createdAt ?? plan.now);
  if (typed) plan.reached(plan.now + CONFIRM_AGAIN_MS);
  if ((typed || waiting) && plan.mayType('type its mail'))
    plan.add({ kind: 'deliver', only: halted ? 'nudges' : 'all' });
  else if (typed) plan.add({ kind: 'confirm' });
}

/** One turn of the wheel before bed would otherwise hold an agent's work back all night, and nothing would say so. */
function alertIfBarred(plan: Planner, { pane }: Sight, queuedAt: number): void {
  if (!isBarred(pane)) return;
  const { tick } = plan.timings;
  if (!plan.wasTold('mail-waiting') && !plan.lasted(Math.max(plan.since, queuedAt), tick)) return;
  const why = pane.inputOff ? 'its pane has its input off' : 'its pane is in copy mode';
  const text = `its mail has waited for ${formatDuration(tick)}, because ${why}`;
  plan.alertOnce('mail-waiting', `${text}\nPut it right: drover attach ${plan.agent.name}`);
}
