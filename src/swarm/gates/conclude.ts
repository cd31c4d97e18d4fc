import type { Context } from '../../agents/context.ts';
import { findAgent } from '../../store/agents.ts';
import type { Db, Team } from '../../store/schema.ts';
import { openAttempts, updateTask } from '../../store/tasks.ts';
import { getTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { present } from '../../system/text.ts';
import { apply, type TaskEvent } from '../tasks/apply.ts';
import { joinFindings } from '../tasks/findings.ts';
import { workspaceOf } from '../workspace/index.ts';
import { prepareBase } from './foreign/bring.ts';
import type { Candidate, Ruling } from './gate.ts';
import { TOGETHER } from './list.ts';
import { forgetFailures } from './runs/verify.ts';
import { hasWaiver } from './tests/findings.ts';

/** A hand-in on its way through the gates. */
export type HandIn = Required<Candidate>;

type Rejection = Ruling & { kind: 'reject' };

/** Whether all that the gates go by is as it was when the line was made. If not, its hand-ins are judged again. */
export async function isCurrent(db: Db, line: readonly HandIn[]): Promise<boolean> {
  const basis = ({ host, accepted, settings: { verifyCommand, verifyReport, gatesOff } }: Team): string =>
    JSON.stringify([host, accepted, verifyCommand, verifyReport, gatesOff]);
  const team = line[0]?.team;
  if (!team) return true;
  const open = (await openAttempts(db, { team: team.name })).filter(({ phase }) => phase === 'verifying');
  return (
    basis(await getTeam(db, team.name)) === basis(team) &&
    line.every(({ attempt }) =>
      open.some(({ id, rejections }) => id === attempt.id && rejections === attempt.rejections),
    )
  );
}

/** Accepts the whole line or none of it, since no part of it was tested by itself. */
export async function accept(ctx: Context, line: readonly HandIn[]): Promise<boolean> {
  const last = line.at(-1);
  if (last) await workspaceOf(last.team).share(ctx, last.team, last.commit);
  const brings = last?.task.terms?.brings;
  const noteBase = brings && (await prepareBase(ctx, last.team, brings));
  return atomically(ctx.db, async (tx) => {
    if (!(await isCurrent(tx, line))) return false;
    await noteBase?.(tx);
    for (const handIn of line) {
      const { team, task, attempt, commit, earlier } = handIn;
      const found = earlier.flatMap((ruling) => (ruling.kind === 'pass' && ruling.findings?.[task.id]) || []);
      await updateTask(tx, team.name, task.id, { findings: found.length > 0 ? found.reduce(joinFindings) : null });
      await apply(ctx, tx, attempt, { kind: 'accepted', commit, gates: rulingsOn(handIn) });
    }
    return true;
  });
}

/** The work goes back to its worker or, if that is gone or has had its tries, to the pool. */
export async function sendBack(ctx: Context, handIn: HandIn, rejection: Rejection): Promise<void> {
  await forgetFailures(ctx, handIn.team);
  const event = await eventOf(ctx, handIn, rejection);
  await atomically(ctx.db, async (tx) => {
    if (await isCurrent(tx, [handIn])) await apply(ctx, tx, handIn.attempt, event);
  });
}

async function eventOf(ctx: Context, handIn: HandIn, { why, evidence }: Rejection): Promise<TaskEvent> {
  const { team, attempt } = handIn;
  const gates = rulingsOn(handIn);
  const count = attempt.rejections + 1;
  if (count >= ctx.config.limits.rejections)
    return { kind: 'released', reason: `it was sent back ${count} times, the last because ${why}`, gates };
  if ((await findAgent(ctx.db, attempt.agent))?.team !== team.name)
    return { kind: 'released', reason: `${attempt.agent} was removed, and its work was not accepted: ${why}`, gates };
  return { kind: 'rejected', why, advice: present([evidence?.output, waysOut(handIn)]).join('\n\n'), gates };
}

/** For the journal. The findings are stored with the task. */
export function rulingsOn({ earlier }: HandIn): unknown[] {
  return earlier.map((ruling) => ({ ...ruling, findings: undefined }));
}

/** A worker that is shown no honest way out looks for another. */
function waysOut({ task, earlier }: HandIn): string {
  const byTests = TOGETHER.some(({ name }) => name === earlier.at(-1)?.gate);
  const declarable = byTests && !hasWaiver(task);
  return present([
    'Do one of these:',
    '- Fix it: run `drover task sync`, fix that and commit, then run `drover task done --summary "what you did"` again.',
    declarable &&
      '- Declare it, if the task rightly changes what the existing tests expect: run `drover task done --summary "what you did" --changes-tests "why"`. The new tests must pass, and a person must approve the change.',
    '- Stop, if it cannot be done honestly: run `drover task block --reason "what is in the way"`.',
  ]).join('\n');
}
