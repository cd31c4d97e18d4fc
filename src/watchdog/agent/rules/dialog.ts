import { isRefusal, offeredChoices } from '../../../agents/dialogs/choices.ts';
import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import { flattened } from '../../../providers/screens/layout.ts';
import type { Dialog } from '../../../providers/screens/reading.ts';
import type { Ladder, Message } from '../../../store/schema.ts';
import { refusalOf } from '../../../swarm/finish/refusals.ts';
import { isSpent, recentUses } from '../../../system/budget.ts';
import { formatDuration } from '../../../system/duration.ts';
import { oneLine } from '../../../system/text.ts';
import { isBarred, isInUse } from '../../../system/tmux/keys.ts';
import { afterDismissal } from '../nudges.ts';
import type { Planner } from '../planner.ts';
import { fingerprint } from '../progress.ts';
import { raiseIncident } from './escalate.ts';

const MAX_ANSWERS = 3;
const ANSWER_AGAIN_MS = 2000;

/** A dialog waits for a person, but for the two kinds that drover may answer. */
export function handleDialog(plan: Planner, evidence: LiveEvidence): void {
  if (answerKnownDialog(plan, evidence)) return;
  const { name } = plan.agent;
  // One alert for each opening of a dialog, however its text changes. With no records, openings cannot be told apart.
  const cause = `dialog ${fingerprint(evidence.composerless ? '' : (evidence.reading.dialog?.opening ?? ''))}`;
  // Whoever is attached can see it for themselves.
  const patience = evidence.pane.attached ? plan.timings.tick : Math.min(plan.timings.remind, plan.timings.tick);
  if (!plan.wasTold(cause) && !plan.lasted(plan.since, patience)) return;
  const text = `it is waiting at a dialog: ${plan.verdict.reason}\nSee it: drover peek ${name}\nAnswer it: drover answer ${name} LABEL`;
  const otherwise = `\nAfter ${formatDuration(plan.timings.tick)}, drover closes it and approves nothing.`;
  if (!plan.isNews(cause)) return;
  const { dialog } = evidence.reading;
  const choices = dialog ? offeredChoices(dialog).filter((label) => !dialog.partial || isRefusal(label)) : [];
  const entry = plan.entry('blocked', plan.history.freeing ? text + otherwise : text);
  plan.add({ kind: 'journal', entry: { ...entry, detail: { ...entry.detail, choices } } });
}

/** Picks the choice that trusts the folder under --trust, or that waits for a cap to end. True while it is at that. */
function answerKnownDialog(plan: Planner, { reading: { dialog } }: LiveEvidence): boolean {
  const { trustChoice, waitChoice } = plan.situation.policy.choices;
  const pattern =
    dialog?.kind === 'limit' ? waitChoice : dialog?.kind === 'trust' && plan.agent.spec.trust && trustChoice;
  const [choice, ...others] = dialog && pattern ? dialog.choices.filter(({ label }) => pattern.test(label)) : [];
  if (!dialog || !choice || others.length > 0) return false;

  const ladder = plan.ladder('dialog', `${plan.agent.generation} ${plan.history.wokenAt} ${fingerprint(dialog.text)}`);
  if (ladder.step > 0 && !plan.reached(ladder.at + ANSWER_AGAIN_MS)) return true;
  if (ladder.step >= MAX_ANSWERS || !plan.mayType(`choose "${choice.label}"`)) return false;
  plan.add({ kind: 'choose', dialog, label: choice.label });
  plan.climb(ladder);
  return true;
}

// Gets a team's member out of a dialog that nobody answers: the program's cancel key, and failing that a restart. No
// choice is ever picked, so nothing can be approved by mistake.

const MAX_KEYS = 3;
const KEY_AGAIN_MS = 3000;
const MAX_RESTARTS = 3;
/** Each note starts a turn that may end at the next dialog, and no time limit ends that for a leader. */
const MAX_LEADER_NOTES = 3;
const GIVEN_UP = -1;

/** Whether the model's own turn opened the dialog, and not the program's start, login or usage limit. */
export function isFromTurn(dialog: Dialog | null): dialog is Dialog {
  return dialog?.kind === 'permission' || dialog?.kind === 'question' || dialog?.kind === 'loop';
}

export function noteTaskTaken(plan: Planner): void {
  if (plan.situation.duty) plan.history.relieved = undefined;
  else if (queuedNotice(plan)) plan.history.relieved = true;
}

/** True while it is closing the dialog. Until then, and if it cannot, the dialog is a person's to answer. */
export function dismissDialog(plan: Planner, evidence: LiveEvidence): boolean {
  const { agent, history, situation, timings } = plan;
  const { dialog } = evidence.reading;
  const taskTaken = queuedNotice(plan) !== undefined;
  if (!mayDismiss(plan, evidence, taskTaken)) {
    history.dismissal = undefined;
    return false;
  }
  // Text that changes during the wait, such as a timer, does not start the wait again. A dialog after a closed one does.
  const key = fingerprint(String(agent.generation), dialog?.opening || dialog?.text || '');
  if (history.dismissal?.step === 0 && !dialog?.opening) history.dismissal.key = key;
  const ladder = plan.ladder('dismissal', key);
  if (ladder.step === GIVEN_UP) return false;
  if (situation.policy.mode === 'recover') history.freeing = true;
  const begun = ladder.step > 0;
  if (begun && !plan.reached(ladder.at + KEY_AGAIN_MS)) return true;
  // A program's records can say that it waits a moment before a dialog is drawn, or after one has gone.
  const atOnce = taskTaken && dialog !== null;
  if (!begun && !atOnce && !plan.lasted(Math.max(ladder.at, plan.since), timings.tick)) return false;
  if (!plan.mayIntervene('close its dialog')) return false;

  if (!begun && !taskTaken && dialog?.kind === 'question' && situation.duty?.kind === 'task') {
    // The dialog is closed at the next look, as for any task that is taken away.
    const choices = dialog.choices.map(({ label }) => label).join(' / ');
    plan.add({ kind: 'block-task', reason: oneLine(`${dialog.text}${choices && ` (${choices})`}`, 2000) });
    return true;
  }
  if (!begun) announce(plan, dialog, taskTaken);
  close(plan, evidence, ladder);
  return true;
}

function mayDismiss(plan: Planner, { pane, reading: { dialog } }: LiveEvidence, taskTaken: boolean): boolean {
  const { history, situation } = plan;
  const { unanswered } = situation.policy;
  if (unanswered === null || dialog?.kind === 'trust' || dialog?.kind === 'limit') return false;
  if (taskTaken) {
    // An unknown dialog that came up with no turn under way is one of the program's own, such as its login.
    return (isFromTurn(dialog) || history.midTurn === true) && !(pane.attached && (isBarred(pane) || isInUse(pane)));
  }
  if (pane.attached || !isFromTurn(dialog)) return false;
  if (unanswered === 'refuse' || history.relieved) return true;
  return dialog.kind === 'loop' || (dialog.kind === 'question' && situation.duty?.kind === 'task');
}

/** A notice is queued for a worker whose task has been taken away, until it can be typed. */
export function queuedNotice({ agent, situation }: Planner): Message | undefined {
  return agent.slot ? situation.mail.find(({ type, status }) => type === 'notice' && status === 'queued') : undefined;
}

/** Journals the dialog, and tells a member that has work how to go on. */
function announce(plan: Planner, dialog: Dialog | null, taskTaken: boolean): void {
  const { agent, history, situation, timings, now } = plan;
  const why = taskTaken ? 'its task was taken away' : 'nobody answered';
  const asked = oneLine(dialog?.text ?? 'one that drover cannot read', 200);
  if (dialog?.kind === 'permission') {
    const entry = plan.entry('refused', `${why}, so drover refused: ${asked}`);
    const refusal = refusalOf(agent.spec, flattened(dialog.text), situation.policy.choices.allowing);
    plan.add({ kind: 'journal', entry: { ...entry, detail: { ...entry.detail, refusal } } });
  } else plan.journal('dismissed', `${why}, so drover closed its dialog: ${asked}`);

  if (!dialog || !situation.policy.wakeUps || (agent.slot && !situation.duty)) return;
  if (!agent.slot) {
    const window = Math.max(timings.budgetWindow, 4 * MAX_LEADER_NOTES * timings.tick);
    if (isSpent(history.refusalNotes, MAX_LEADER_NOTES, window, now)) return;
    history.refusalNotes = [...recentUses(history.refusalNotes, window, now), now];
  }
  plan.add({ kind: 'mail', type: 'refused', text: afterDismissal(dialog, situation.duty), aboutTask: true });
}

function close(plan: Planner, { reading: { dialog } }: LiveEvidence, ladder: Ladder): void {
  const { agent, history, situation, timings, now } = plan;
  const key = situation.policy.choices.cancel;
  const restarts = recentUses(history.dialogRestarts, timings.budgetWindow, now);
  plan.climb(ladder);
  if (dialog && key !== undefined && ladder.step <= MAX_KEYS) {
    plan.add({ kind: 'cancel', dialog, key });
  } else if (agent.spec.restartable && restarts.length < MAX_RESTARTS) {
    Object.assign(history, { dialogRestarts: [...restarts, now], midTurn: undefined, duty: undefined });
    const entry = plan.entry('revive', 'no key would close its dialog, so it is being restarted');
    plan.add({ kind: 'relaunch', entry, cutOff: false });
  } else {
    ladder.step = GIVEN_UP;
    history.freeing = undefined;
    raiseIncident(plan, 'is at a dialog that drover cannot close');
  }
}
