import type { Context } from '../../../agents/context.ts';
import type { Task, Team } from '../../../store/schema.ts';
import type { Reversal, Revert, RevertRequest } from '../../../store/tables/reverts.ts';
import { git, sameFiles } from '../../../system/git.ts';
import { oneLine, unlinked } from '../../../system/text.ts';
import type { Change } from '../../gates/gate.ts';
import { forgetFailures, verifyCommit } from '../../gates/runs/verify.ts';
import { findFault } from '../../tasks/graph.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { teamRef } from '../../workspace/layout.ts';
import { commitTree } from '../../workspace/merge.ts';
import { signWork } from '../../workspace/signing.ts';
import { findFallen } from './check.ts';
import { type Lifted, lift, putBack } from './line.ts';

/** Works out what must go with the task, and commits the reverts on top of `work`. Nothing points at them yet. */
export async function prepareReversal(
  ctx: Context,
  team: Team,
  tasks: readonly Task[],
  work: string,
  request: RevertRequest,
): Promise<Reversal> {
  const { task: cause, at } = request;
  const lifted = await lift(team, tasks, work, cause);
  const notes = await findOut(ctx, { team, tasks, onto: work, commit: work, purpose: 'final' }, lifted, request);
  const later = new Set(lifted.pieces.map(({ task }) => task.id));
  const order = [...new Set([cause, ...later, ...notes.keys()])].filter((id) => notes.has(id));

  const reverts: Revert[] = [];
  let commit = work;
  // The newest goes first, so that each redo starts from files that its work fits.
  for (const task of order.toReversed().flatMap((id) => tasks.filter((each) => each.id === id))) {
    const line = await putBack(team, lifted, new Set([task.id, ...reverts.map((each) => each.task)]));
    const made = await commitRevert(ctx, team, task, commit, line.at(-1)?.commit ?? commit);
    commit = made.revert ?? commit;
    reverts.unshift({
      ...made,
      task: task.id,
      as: task.id === cause ? request.as : 'built-on',
      cause,
      at,
      note: notes.get(task.id) ?? '',
      commits: task.commits,
      stretches: lifted.pieces.flatMap((piece) => (piece.task === task && !piece.foreign ? [piece.own] : [])),
      dummies: task.findings?.dummies ?? [],
      after: [],
    });
  }
  putInOrder(tasks, reverts);
  const standing = tasks.filter(({ id, status }) => status === 'done' && !notes.has(id));
  const kept = standing.filter(({ id, after }) => later.has(id) || after.includes(cause)).map(({ id }) => id);
  const verify = commit === work ? 'not_run' : (await verifyCommit(ctx, team, commit, 'final')).status;
  return { commit, reverts: reverts.map((each) => (each.task === cause ? { ...each, kept, verify } : each)) };
}

/** The task and all that do not stand without it, each with its note. */
async function findOut(
  ctx: Context,
  change: Change,
  lifted: Lifted,
  { task, note }: RevertRequest,
): Promise<Map<string, string>> {
  const notes = new Map([[task, note]]);
  await forgetFailures(ctx, change.team);
  for (;;) {
    const out = new Set(notes.keys());
    const line = await putBack(change.team, lifted, out);
    for (const { piece, fits } of line)
      if (!fits && !out.has(piece.task.id)) notes.set(piece.task.id, 'its changes do not apply');
    if (notes.size > out.size) continue;
    const fallen = await findFallen(ctx, { ...change, commit: line.at(-1)?.commit ?? change.onto }, line, task, out);
    if (!fallen) return notes;
    notes.set(...fallen);
  }
}

/** Commits the files of `without` on top of `onto`, and on top of that the way back. */
async function commitRevert(
  ctx: Context,
  team: Team,
  { id, title, commits }: Task,
  onto: string,
  without: string,
): Promise<Pick<Revert, 'revert' | 'restore'>> {
  const { repo } = team;
  if (await sameFiles(repo, onto, without)) return { revert: null, restore: null };
  const workspace = workspaceOf(team);
  const message = `Revert task ${id}\n\n${commits.map((commit) => `This reverts commit ${commit}.`).join('\n')}`;
  const unsigned = await commitTree(repo, `${without}^{tree}`, [onto], message);
  // Isolated work is signed when it is merged.
  const revert = workspace.isolated ? unsigned : await signWork(team, onto, unsigned);
  const restore = await commitTree(
    repo,
    `${onto}^{tree}`,
    [revert],
    `Reapply task ${id}: ${unlinked(oneLine(title, 100))}`,
  );
  await git(repo, ['update-ref', teamRef(team.name, `redo/${restore}`), restore]);
  await workspace.share(ctx, team, restore);
  return { revert, restore };
}

/** Each redo may need those before it, so it waits for them. A wait that would close a circle is left out. */
function putInOrder(tasks: readonly Task[], reverts: readonly Revert[]): void {
  const redone = reverts.filter(({ as }) => as !== 'dropped');
  const graph = tasks.map(({ id, after }) => ({ id, after: [...after] }));
  for (const [index, revert] of redone.entries()) {
    const node = graph.find(({ id }) => id === revert.task);
    for (const { task } of index > 0 ? new Set([redone[0], redone[index - 1]] as Revert[]) : []) {
      if (!node || node.after.includes(task)) continue;
      node.after.push(task);
      if (findFault(graph)) node.after.pop();
      else revert.after.push(task);
    }
  }
}
