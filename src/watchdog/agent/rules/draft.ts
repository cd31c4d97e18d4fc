import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import { composerHolds } from '../../../mail/wording.ts';
import { recentUses } from '../../../system/budget.ts';
import { formatDuration } from '../../../system/duration.ts';
import { goOn } from '../nudges.ts';
import type { Planner } from '../planner.ts';
import { fingerprint } from '../progress.ts';
import { askLeader, raiseIncident } from './escalate.ts';

const STEPS = [
  'press Enter on its unsent text',
  'add "continue" to its unsent text',
  'ask the leader for help',
  'raise an incident',
];
const MAX_ENTERS = 6;
/** A taller draft may have scrolled its first line, which says whether it is a command, out of sight. */
const MAX_LINES = 8;

/** Keeps track of whether a person could have typed what is in the composer. */
export function notePersonAtPane(plan: Planner, { pane, reading }: LiveEvidence): void {
  const { history, situation, agent } = plan;
  // Nobody saw who typed, or changed, a draft that is there at the first look.
  const isNew = Boolean(reading.composer) && history.draft?.key !== fingerprint(reading.composer ?? '');
  const unseen = situation.progress === null && isNew && agent.state !== 'starting';
  const visited = pane.visit > (history.visit ?? 0);
  if (visited) history.visit = pane.visit;
  if (pane.attached || unseen || (visited && reading.composer !== '')) history.watched = true;
  else if (reading.composer === '') history.watched = undefined;
}

/** Text that has sat unsent for a tick. It is sent only if no person can have typed it; otherwise a person is told. */
export function handleDraft(plan: Planner, evidence: LiveEvidence): void {
  const { history, agent, timings } = plan;
  const draft = evidence.reading.composer ?? '';
  const sendable = isSendable(plan, evidence, draft);
  // The second step changes the text, and that is still the same problem.
  const climbing = sendable && history.draft && history.draft.step > 1;
  const ladder = plan.ladder('draft', climbing ? (history.draft?.key ?? '') : fingerprint(draft));
  const restored = isRestoredPrompt(plan) && sendable && ladder.step === 0;
  // A person who adds to their text and leaves it again has been told already.
  if (!restored && (sendable || !plan.wasTold('draft')) && !plan.lasted(ladder.at, timings.tick)) return;
  if (!sendable) {
    const text = `text has sat unsent in its composer for ${formatDuration(timings.tick)}, and its mail waits behind that`;
    plan.alertOnce('draft', `${text}\nSend or clear it: drover attach ${agent.name}`);
    return;
  }

  const enters = recentUses(history.enters, timings.budgetWindow, plan.now);
  if (enters.length >= MAX_ENTERS) ladder.step = Math.max(ladder.step, 2);
  const step = STEPS[ladder.step];
  if (!step || !plan.mayIntervene(step)) return;
  const problem = 'has text in its composer that Enter does not send';
  if (ladder.step < 2) {
    history.enters = [...enters, plan.now];
    if (restored) plan.add({ kind: 'withdraw', type: 'resume' });
    plan.add({ kind: 'enter', draft, ...(ladder.step === 1 && { append: ` ${goOn('This text was left unsent.')} ` }) });
    const did = ladder.step === 0 ? 'pressed Enter' : 'added "continue"';
    plan.journal('enter', `its composer held unsent text, so drover ${did}`);
  } else if (ladder.step === 2) askLeader(plan, evidence, problem);
  else raiseIncident(plan, problem);
  plan.climb(ladder);
}

function isSendable(plan: Planner, evidence: LiveEvidence, draft: string): boolean {
  const { agent, history, situation } = plan;
  if (draft.trim() === '' || evidence.reading.rule === 'shell-mode') return false;
  const isOwn = situation.mail.some(({ typing }) => typing && composerHolds(draft, typing.text, null));
  if (isOwn) return true;
  if (history.watched || /^\s*[!/]/m.test(draft) || draft.split('\n').length > MAX_LINES) return false;
  const ownEarlier = situation.mail.some(({ typing }) => typing) && (history.draft?.step ?? 0) > 1;
  return agent.team !== null || ownEarlier || isRestoredPrompt(plan);
}

/** A program that is interrupted before the model has answered puts the prompt back into its composer. */
function isRestoredPrompt({ situation }: Planner): boolean {
  return situation.mail.some(({ type, status }) => type === 'resume' && status === 'queued');
}
