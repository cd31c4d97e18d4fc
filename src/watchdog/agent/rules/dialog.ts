import type { LiveEvidence } from '../../../agents/observe/evidence.ts';
import { formatDuration } from '../../../system/duration.ts';
import type { Planner } from '../planner.ts';
import { fingerprint } from '../progress.ts';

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
  plan.alertOnce('blocked', plan.history.freeing ? text + otherwise : text, cause);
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
