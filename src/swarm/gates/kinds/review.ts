import { redact } from '../../../store/redaction.ts';
import { openAttempts, updateTask } from '../../../store/tasks.ts';
import { getTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { oneLine, present } from '../../../system/text.ts';
import { verifiesEachTask } from '../../workspace/index.ts';
import type { Candidate, Gate } from '../gate.ts';

const MOST_LISTED = 30;

/** The reviewer, or a person, must pass the hand-in. This only asks for the verdict: the team's steps go and get it. */
export const reviewGate: Gate = {
  name: 'review',
  slow: false,
  applies: (team) => team.settings.reviewer !== undefined,
  async judge(ctx, candidate) {
    const { team, task, attempt } = candidate;
    if (task.review?.verdict) {
      const { verdict, reasons, by } = task.review;
      if (verdict === 'pass') return { kind: 'pass', evidence: { by, reasons } };
      const gist = oneLine(reasons ?? '', 500);
      const why = `${by === 'person' ? 'a person' : 'the reviewer'} rejected it: ${gist.replace(/\.$/, '')}`;
      return { kind: 'reject', why, evidence: { by, ...(reasons && reasons !== gist && { output: reasons }) } };
    }
    if (task.review) return { kind: 'pending' };
    const evidence = await redact(ctx.db, { team: team.name }, describeEvidence(candidate));
    await atomically(ctx.db, async (tx) => {
      const [open] = await openAttempts(tx, { team: team.name, task: task.id });
      if (open?.id !== attempt.id || open.phase !== 'verifying' || open.rejections !== attempt.rejections) return;
      // Not the candidate's `onto`, which may hold other hand-ins that are never accepted.
      const { accepted } = await getTeam(tx, team.name);
      const asked = { onto: accepted, commit: task.commit ?? accepted, evidence, givenAt: null, failures: [] };
      await updateTask(tx, team.name, task.id, { review: { ...asked, verdict: null, reasons: null, by: null } });
    });
    return { kind: 'pending' };
  },
};

/** Asked before all others, so that work which is going back costs no test run, and its worker hears the reasons. */
export const rejectedGate: Gate = { ...reviewGate, applies: (_team, task) => task.review?.verdict === 'reject' };

function describeEvidence({ team, task, earlier = [] }: Candidate): string {
  const { gatesOff = [] } = team.settings;
  const shorten = (_key: string, value: unknown): unknown =>
    Array.isArray(value) && value.length > MOST_LISTED
      ? [...value.slice(0, MOST_LISTED), `and ${value.length - MOST_LISTED} more`]
      : value;
  const lines = earlier.map((ruling) => {
    const facts = { ...ruling.evidence, ...(ruling.kind === 'pass' && ruling.findings?.[task.id]) };
    return `${ruling.gate}: passed ${JSON.stringify(facts, shorten)}`;
  });
  return present([
    ...lines,
    (task.commit === null || !verifiesEachTask(team)) && 'No tests were run for this hand-in.',
    gatesOff.length > 0 && `A person has turned these checks off: ${gatesOff.join(', ')}`,
  ])
    .map((line) => `- ${line}`)
    .join('\n');
}
