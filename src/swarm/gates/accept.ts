import type { Context } from '../../agents/context.ts';
import { findAgent } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import type { Attempt, Task, Team } from '../../store/schema.ts';
import { getTask } from '../../store/tasks.ts';
import { getTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError, isPassing, messageOf } from '../../system/errors.ts';
import { apply, type TaskEvent } from '../tasks/apply.ts';
import { workspaceOf } from '../workspace/index.ts';
import type { Candidate, Gate, Ruling } from './gate.ts';
import { mergeGate } from './kinds/merge.ts';
import { verifyGate } from './kinds/verify.ts';

/** In the order in which they are asked. The first that does not pass decides. */
const GATES: readonly Gate[] = [mergeGate, verifyGate];

const AFTER_REJECTION =
  'Run `drover task sync`, fix that and commit, then run `drover task done --summary "what you did"` again.';

type Finding = Ruling & { gate: string };

/** Whether the hand-in must wait its turn in the verify queue. Any other is judged at once, beside that queue. */
export function needsQueue(team: Team, task: Task): boolean {
  return GATES.some((gate) => gate.slow && gate.applies(team, task));
}

/**
 * The watchdog's step: takes a hand-in through the gates, and accepts it or sends it back. False if it still waits.
 * After a gate's error it throws: the hand-in stays as it is, and the failure counts against the step's own budget.
 */
export async function verifyAttempt(ctx: Context, attempt: Attempt): Promise<boolean> {
  const team = await getTeam(ctx.db, attempt.team);
  const task = await getTask(ctx.db, team.name, attempt.task);
  if (team.host !== ctx.home.host || task.status !== 'verifying') return false;
  await workspaceOf(team).gather(ctx, team, task);
  const candidate = { team, task, attempt, commit: task.commit ?? team.accepted };
  const gates: Finding[] = [];
  for (const gate of GATES.filter((each) => each.applies(team, task))) {
    const ruling = await ask(ctx, gate, candidate);
    gates.push({ gate: gate.name, ...ruling });
    if (ruling.kind === 'pending') return false;
    if (ruling.kind === 'reject') return conclude(ctx, candidate, await sendBack(ctx, candidate, ruling, gates));
    if (ruling.kind === 'error') {
      const text = `task ${task.id} could not be checked: ${ruling.why}`;
      const detail = { task: task.id, gates };
      await record(ctx.db, aboutTeam(team, attempt.agent), { event: 'gate-error', text, detail });
      throw new DroverError('failed', ruling.why);
    }
    candidate.commit = ruling.commit ?? candidate.commit;
  }
  await workspaceOf(team).share(ctx, team, candidate.commit);
  return conclude(ctx, candidate, { kind: 'accepted', commit: candidate.commit, gates });
}

function ask(ctx: Context, gate: Gate, candidate: Candidate): Promise<Ruling> {
  return gate.judge(ctx, candidate).catch((error: unknown) => {
    // A full disk or a remote that is down is waited out, however long that takes.
    if (isPassing(error)) throw error;
    return { kind: 'error', why: messageOf(error) };
  });
}

/** Applies the outcome, unless what the gates went by has changed meanwhile. Then the hand-in is judged again. */
async function conclude(ctx: Context, { team, attempt }: Candidate, event: TaskEvent): Promise<true> {
  const basis = ({ host, accepted, settings }: Team): string =>
    JSON.stringify([host, accepted, settings.verifyCommand]);
  await atomically(ctx.db, async (tx) => {
    if (basis(await getTeam(tx, team.name)) === basis(team)) await apply(ctx, tx, attempt, event);
  });
  return true;
}

/** The work goes back to its worker or, if that is gone or has had its tries, to the pool. */
async function sendBack(
  ctx: Context,
  { team, attempt }: Candidate,
  { why, evidence }: Ruling & { kind: 'reject' },
  gates: Finding[],
): Promise<TaskEvent> {
  const count = attempt.rejections + 1;
  if (count >= ctx.config.limits.rejections)
    return { kind: 'released', reason: `it was sent back ${count} times, the last because ${why}`, gates };
  if ((await findAgent(ctx.db, attempt.agent))?.team !== team.name)
    return { kind: 'released', reason: `${attempt.agent} was removed, and its work was not accepted: ${why}`, gates };
  return { kind: 'rejected', why, advice: [evidence?.output, AFTER_REJECTION].filter(Boolean).join('\n\n'), gates };
}
