import type { Task, Team } from '../../../store/schema.ts';
import { DroverError } from '../../../system/errors.ts';
import { contains, gitList } from '../../../system/git.ts';
import { listSome } from '../../../system/text.ts';
import { type Stretch, withoutReverted } from '../../gates/change/own-work.ts';
import { forkPoint } from '../../workspace/foreign.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { applyChange } from '../../workspace/merge.ts';
import { baseTip } from '../survey.ts';

// To take a task out, it is lifted off the work together with all that was accepted after it, and the others are put back
// one by one. That shows which of them do not fit without it, and keeps a change that two tasks both made. It all happens
// in the object store, and only the resulting files are used.

/** A task's work as it was accepted: all of it, or on a shared branch one of its commits. */
export interface Piece {
  task: Task;
  /** What it changed in the accepted work, and what its worker changed. They differ where another task did the same. */
  landed: Stretch;
  own: Stretch;
  /** Other people's commits that it merged, such as the base's. They stay, whatever becomes of the task. */
  foreign: Stretch | null;
}

/** The `pieces`, oldest first, and the work without them. */
export interface Lifted {
  bottom: string;
  pieces: Piece[];
}

/** A piece, and the work once it has had its turn. `fits` is false if it conflicts, and so was left out. */
export interface Placed {
  piece: Piece;
  commit: string;
  fits: boolean;
}

/** Lifts the task off `work`, with the later ones. One of those that other commits have built on stays where it is. */
export async function lift(team: Team, tasks: readonly Task[], work: string, id: string): Promise<Lifted> {
  const all = await listPieces(team, tasks, work);
  const firstOf = (task: string): number => all.findIndex((piece) => piece.task.id === task);
  const base = await baseTip(team);
  const lifted: Lifted = { bottom: work, pieces: [] };
  let start = firstOf(id);
  for (const [index, piece] of [...all.entries()].reverse()) {
    if (start < 0 || index < start) break;
    start = Math.min(start, firstOf(piece.task.id));
    const { commit, conflicts } = await applyChange(team.repo, lifted.bottom, ...(await undoing(team, piece)));
    if (commit === null && piece.task.id === id) throw entangled(team, conflicts);
    if (commit === null) continue;
    lifted.bottom = commit;
    lifted.pieces.unshift({ ...piece, foreign: await findForeign(team, piece, base) });
  }
  return lifted;
}

/** Puts the pieces back, but for those of the tasks that are `out`. */
export async function putBack(team: Team, { bottom, pieces }: Lifted, out: ReadonlySet<string>): Promise<Placed[]> {
  const line: Placed[] = [];
  for (const piece of pieces) {
    const onto = line.at(-1)?.commit ?? bottom;
    const own = out.has(piece.task.id) ? null : (await applyChange(team.repo, onto, ...piece.own)).commit;
    const rest = own === null && piece.foreign ? await applyChange(team.repo, onto, ...piece.foreign) : null;
    if (rest?.conflicts) throw entangled(team, rest.conflicts);
    // A task that only had to merge those commits has nothing left to resolve.
    const fits = own !== null || piece.task.terms?.brings !== undefined;
    line.push({ piece, commit: own ?? rest?.commit ?? onto, fits });
  }
  return line;
}

/** The change that takes the piece off. What it shared with a task that has been reverted since is now its own. */
async function undoing(team: Team, { landed, own }: Omit<Piece, 'foreign'>): Promise<Stretch> {
  const [from, to] = landed;
  const before = to === own[1] ? from : await withoutReverted(team, from);
  const after = before !== from && (await applyChange(team.repo, before, ...own)).commit;
  return after ? [after, before] : [to, from];
}

/** In the order in which they were accepted. */
async function listPieces(team: Team, tasks: readonly Task[], work: string): Promise<Omit<Piece, 'foreign'>[]> {
  const pieces: Omit<Piece, 'foreign'>[] = [];
  for (const task of tasks) {
    if (task.status !== 'done' || task.commit === null) continue;
    const stretches = workspaceOf(team).isolated
      ? (task.findings?.stretches ?? [[await findStart(team, task), task.commit] as Stretch])
      : task.commits.map((commit): Stretch => [`${commit}^`, commit]);
    for (const stretch of stretches) {
      const landed = task.findings?.landed ?? stretch;
      pieces.push({ task, landed, own: task.terms?.brings ? landed : stretch });
    }
  }
  const history = await gitList(team.repo, [
    'rev-list',
    '--topo-order',
    '--reverse',
    work,
    `^${team.baseCommit}`,
    '--',
  ]);
  const places = new Map(history.map((commit, index) => [commit, index]));
  return pieces.sort((a, b) => (places.get(a.landed[1]) ?? -1) - (places.get(b.landed[1]) ?? -1));
}

/** The first release did not store where a task's own work begins: at the last commit that has none of it. */
async function findStart({ repo, baseCommit }: Team, { commit, commits }: Task): Promise<string> {
  const own = new Set(commits);
  let start = baseCommit;
  const list = ['rev-list', '--topo-order', '--reverse', '--parents', `${baseCommit}..${commit}`, '--'];
  for (const line of await gitList(repo, list)) {
    const [id = '', ...parents] = line.split(' ');
    if (own.has(id) || parents.some((parent) => own.has(parent))) own.add(id);
    else start = id;
  }
  return start;
}

async function findForeign(
  team: Team,
  { task, landed: [onto] }: Omit<Piece, 'foreign'>,
  base: string | null,
): Promise<Stretch | null> {
  const { repo } = team;
  const moved = workspaceOf(team).isolated && base !== team.baseCommit && base;
  // A worker may also have pulled the base unasked.
  const merged = task.terms?.brings?.merge ?? (moved && task.commit && (await forkPoint(repo, moved, task.commit)));
  if (!merged || merged === task.commit || (await contains(repo, onto, merged))) return null;
  return [await forkPoint(repo, onto, merged), merged];
}

function entangled({ name }: Team, files: readonly string[]): DroverError {
  return new DroverError(
    'refused',
    `its lines are mixed with commits that are no finished task's, such as your own, in: ${listSome(files)}.`,
    `Have a worker undo it: drover task add "…" --team ${name}`,
  );
}
