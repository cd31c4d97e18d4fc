import type { Context } from '../../../agents/context.ts';
import type { Task, Team } from '../../../store/schema.ts';
import { oneLine } from '../../../system/text.ts';
import type { Change } from '../../gates/gate.ts';
import { verifyCommit } from '../../gates/runs/verify.ts';
import { compare, fails } from '../../gates/tests/compare.ts';
import { runAgainst } from '../../gates/tests/trial.ts';
import type { Placed } from './line.ts';

/** A task that does not stand without another. `why` completes "Without task 3, …". */
export type Fallen = [id: string, why: string];

/**
 * Finds a task that no longer passes, now that the tasks `out` are left out of `work`. What failed before, or fails for
 * the lack of task `id` alone, is nobody's fault.
 */
export async function findFallen(
  ctx: Context,
  change: Change,
  line: readonly Placed[],
  id: string,
  out: ReadonlySet<string>,
): Promise<Fallen | null> {
  const { team, tasks, onto: work, commit: result } = change;
  const own = line.filter(({ piece }) => piece.task.id === id);
  const [first, last] = [own[0], own.at(-1)];
  if (!first || !last) return null;
  const suspects = line.slice(line.indexOf(first)).filter(({ piece }) => !out.has(piece.task.id));

  if (suspects.length > 0 && (await isWorse(ctx, change, result, [work]))) {
    const excuses = (await isWorse(ctx, change, first.commit, [last.piece.landed[1]])) ? [first.commit] : [];
    // Halves the line down to the first piece with which it does worse than it did at that point.
    let left = (await isWorse(ctx, change, result, [work, ...excuses])) ? suspects : [];
    while (left.length > 1) {
      const half = Math.ceil(left.length / 2);
      const { commit, piece } = left[half - 1] as Placed;
      const broken = await isWorse(ctx, change, commit, [piece.landed[1], ...excuses]);
      left = broken ? left.slice(0, half) : left.slice(half);
    }
    if (left[0]) return [left[0].piece.task.id, `\`${team.settings.verifyCommand}\` fails on its work`];
  }

  const unchanging = tasks.filter((task) => task.status === 'done' && task.commit === null && task.assignee);
  for (const task of new Set([...suspects.map(({ piece }) => piece.task), ...unchanging])) {
    if (!out.has(task.id) && (await checkNowFails(ctx, team, task, work, result)))
      return [task.id, `its own check, \`${oneLine(task.terms?.verify ?? '', 200)}\`, fails`];
  }
  return null;
}

/** Whether verify fails on `commit` in a way in which it does on none of the `others`. */
async function isWorse(ctx: Context, change: Change, commit: string, others: readonly string[]): Promise<boolean> {
  const verify = (each: string) => verifyCommit(ctx, change.team, each, 'final');
  const after = await runAgainst(ctx, change, commit, await verify(change.onto));
  if (after.status !== 'fail') return false;
  let failures = after.tests?.filter(fails) ?? [];
  for (const other of others) {
    const before = await verify(other);
    if (before.status !== 'fail') continue;
    failures = compare(before.tests?.filter(fails) ?? failures, failures).added;
    if (failures.length === 0) return false;
  }
  return true;
}

async function checkNowFails(ctx: Context, team: Team, task: Task, work: string, result: string): Promise<boolean> {
  const command = task.terms?.verify;
  if (!command || team.settings.gatesOff?.includes('own-check')) return false;
  const passes = async (commit: string): Promise<boolean> =>
    (await verifyCommit(ctx, team, commit, 'final', { command })).status === 'pass';
  return !(await passes(result)) && passes(work);
}
