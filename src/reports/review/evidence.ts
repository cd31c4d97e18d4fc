import type { NamedRuling } from '../../swarm/finish/failures.ts';
import { describeReview } from '../../swarm/finish/reviews.ts';
import { awaitsApproval, describeApproval } from '../../swarm/tasks/findings.ts';
import { listSome } from '../../system/text.ts';
import { span } from '../activity.ts';
import type { Facts } from './risks.ts';

/** One thing that drover saw for itself. `passed` is null for what is neither a pass nor a failure. */
export interface Evidence {
  passed: boolean | null;
  text: string;
  /** What the command printed. */
  output?: string;
}

const NAMED = 20;

/** The hand-ins that were sent back, and then what the gates found in the one that stands. Pure. */
export function listEvidence(facts: Facts): Evidence[] {
  const { team, task, handIns } = facts;
  const sentBack = handIns
    .flat()
    .filter((ruling) => ruling.kind === 'reject')
    .map(({ why, evidence }) => ({
      passed: false,
      text: `Sent back: ${why}`,
      ...(evidence?.output && { output: evidence.output }),
    }));
  if (task.status !== 'done') return sentBack;
  const accepted = handIns.at(-1)?.every(({ kind }) => kind === 'pass') ? (handIns.at(-1) ?? []) : [];
  const { tests, waived } = task.findings ?? {};
  const { verified, verifyCommand } = team.settings;
  const alone = task.commit !== null && tests === undefined && verifyCommand !== null;
  const whole = { pass: 'passed', fail: 'FAILED', not_run: 'was not run' };
  const notes = [
    ...Object.entries({ ...tests, 'that no longer hold': waived?.tests ?? [] }).map(
      ([what, names]) => names.length > 0 && `Tests ${what}: ${listSome(names, NAMED)}`,
    ),
    tests === null && 'No results of single tests could be read, so only the exit status was judged.',
    alone &&
      `Its own work was not tested. Verify on the whole result ${whole[(team.verdict && verified?.status) || 'not_run']}.`,
    task.approval && !awaitsApproval(task) && `A person approved that it ${describeApproval(task.approval)}`,
  ];
  return [
    ...sentBack,
    ...accepted.flatMap((ruling) => describePass(ruling, facts) ?? []),
    ...notes.flatMap((text) => (text ? { passed: null, text } : [])),
  ];
}

function describePass({ gate, evidence = {} }: NamedRuling, { team, task }: Facts): Evidence | undefined {
  const passed = (text: string): Evidence => ({ passed: true, text });
  switch (gate) {
    case 'change':
      return passed('It adds no secret that was not declared');
    case 'merge':
      return passed('It merges cleanly with the accepted work');
    case 'tests':
      return evidence.exitCode === 0
        ? passed(`\`${evidence.command}\` passed, in ${span(Number(evidence.durationMs))}`)
        : { passed: null, text: `\`${evidence.command}\` fails, as it did before this task` };
    case 'old-tests':
      return task.findings?.waived ? undefined : passed('It does not pass by changing the tests');
    case 'own-check':
      return passed(`Its own check passed: \`${task.terms?.verify}\``);
    case 'review': {
      const provider = evidence.by === 'person' ? null : (team.settings.reviewer ?? '');
      const reasons = (evidence.reasons as string | null) ?? null;
      return { passed: null, text: `Review: ${describeReview({ provider, verdict: 'pass', reasons })}` };
    }
    default:
      return undefined;
  }
}
