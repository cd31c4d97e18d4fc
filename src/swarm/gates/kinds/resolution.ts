import type { Context } from '../../../agents/context.ts';
import type { Task } from '../../../store/schema.ts';
import type { Foreign, TaskFindings } from '../../../store/tables/checks.ts';
import { contains } from '../../../system/git.ts';
import { listSome } from '../../../system/text.ts';
import { joinFindings } from '../../tasks/findings.ts';
import { AGAIN } from '../../workspace/claim.ts';
import { forkPoint, mergeAnyway } from '../../workspace/foreign.ts';
import { changedIn } from '../change/own-work.ts';
import { keepForeign } from '../foreign/bring.ts';
import { findNewFailure } from '../foreign/failure.ts';
import type { Candidate, Change, Gate, Ruling } from '../gate.ts';
import { verifyCommit } from '../runs/verify.ts';
import { planRestoration, restoredCommit } from '../tests/as-were/restore.ts';
import { linesOnlyIn, pathsOf, readDiff } from '../tests/diff.ts';
import { hasWaiver } from '../tests/findings.ts';
import { isMaterial } from '../tests/material.ts';

// The gates on a task that brings in a foreign commit. Its worker's own work is what it has beyond git's merge.

const MARKER = /^(<{7}|>{7})( |\r?$)/;

/** The hand-in must have the commit, resolve every conflict, and undo none of what merged by itself. */
export const resolutionGate: Gate = {
  name: 'resolution',
  slow: false,
  applies: (_team, task) => task.terms?.brings !== undefined,
  async judge(ctx, candidate) {
    const { team, task, onto, commit } = candidate;
    const { repo } = team;
    const brings = task.terms?.brings;
    if (!brings || (await contains(repo, onto, brings.commit))) return { kind: 'pass' };
    const reject = (why: string, remedy: string): Ruling => ({
      kind: 'reject',
      why,
      evidence: { output: `${remedy}, then ${AGAIN}` },
    });
    if (!(await contains(repo, commit, brings.commit)))
      return reject(
        `it does not contain ${brings.commit.slice(0, 12)} of ${brings.from}`,
        'Run `drover task sync`, which starts that merge. Resolve it and commit',
      );
    const ours = await forkPoint(repo, onto, commit);
    const { commit: merged, conflicts } = await mergeAnyway(repo, ours, brings.merge);
    await keepForeign(ctx, team, merged);
    const marked = await findMarkers(repo, conflicts, [ours, brings.merge], commit);
    if (marked.length > 0)
      return reject(`conflict markers were committed in: ${listSome(marked)}`, 'Resolve those conflicts and commit');
    const undone = (await findUndone(candidate, ours, merged)).filter((path) => !conflicts.includes(path));
    if (undone.length > 0)
      return reject(
        `it undoes what ${brings.from} has changed in: ${listSome(undone)}`,
        `That is for a person to decide, whom you can ask with \`drover task block\`. Otherwise get each file back with \`git checkout ${merged} -- FILE\`, make the team's work fit it and commit`,
      );
    const fork = await forkPoint(repo, ours, brings.merge);
    const touched = [...conflicts, ...(await changedIn(team, [[merged, commit]])).map(({ path }) => path)];
    const lostOf = (side: string): Promise<string[]> => findLost(repo, [...new Set(touched)], fork, side, commit);
    const resolution = { conflicts, lostForeign: await lostOf(brings.merge), lostOwn: await lostOf(ours) };
    return { kind: 'pass', findings: { [task.id]: { resolution } } };
  },
};

/**
 * A gate on the tests, which judges such a task against git's own merge. Where that has conflicts it is asked twice, with
 * each side's version of them, so that the tests of neither can be lost unseen.
 */
export function acrossMerge(gate: Gate<Change>): Gate<Change> {
  async function judge(ctx: Context, change: Change, task: Task, brings: Foreign): Promise<Ruling> {
    const { team, onto, commit, purpose } = change;
    // git's merge may fail, and a test that failed before is let go on failing.
    const failure = await findNewFailure(ctx, change, brings.commit);
    if (failure) return failure;
    let found: TaskFindings = {};
    let evidence: Ruling['evidence'];
    for (const side of ['ours', 'theirs'] as const) {
      const merged = await mergeAnyway(team.repo, onto, brings.merge, side);
      const against = { ...change, onto: merged.commit };
      // It may not even be set up, as with half of each lockfile. Then only its tests are taken.
      if ((await verifyCommit(ctx, team, against.onto, purpose)).inconclusive) {
        const plan = await planRestoration(against, await readDiff(team.repo, against.onto, commit));
        against.onto = await restoredCommit(against, plan);
      }
      const ruling = await gate.judge(ctx, against);
      if (ruling.kind !== 'pass') return ruling;
      found = bothSides(found, ruling.findings?.[task.id] ?? {});
      evidence = ruling.evidence;
      if (merged.conflicts.length === 0) break;
    }
    return { kind: 'pass', ...(evidence && { evidence }), findings: { [task.id]: found } };
  }
  return {
    ...gate,
    judge(ctx, change) {
      const [task] = change.tasks;
      return task?.terms?.brings ? judge(ctx, change, task, task.terms.brings) : gate.judge(ctx, change);
    },
  };
}

/** A test that is new to one side only is the other side's, and not the worker's. */
function bothSides(first: TaskFindings, second: TaskFindings): TaskFindings {
  const [a, b] = [first.tests, second.tests];
  const tests = a &&
    b && {
      ...b,
      added: a.added.filter((name) => b.added.includes(name)),
      changed: [...new Set([...a.changed, ...b.changed])],
      removed: [...new Set([...a.removed, ...b.removed])],
    };
  return { ...joinFindings(first, second), ...(tests && { tests }) };
}

/** The files with a marker that neither side has. */
async function findMarkers(repo: string, paths: string[], sides: string[], head: string): Promise<string[]> {
  const diffs = await Promise.all(sides.map((side) => readDiff(repo, side, head)));
  const marked: string[] = [];
  for (const path of paths) {
    const theirs = await Promise.all(diffs.map((diff) => diff.oldText(path)));
    const text = (await diffs[0]?.newText(path)) ?? '';
    if (linesOnlyIn(text, theirs.join('\n')).some((line) => MARKER.test(line))) marked.push(path);
  }
  return marked;
}

/** The files that the merge changed, and that the hand-in has put back as they were in the team's work. */
async function findUndone({ team, task, commit }: Candidate, ours: string, merged: string): Promise<string[]> {
  const differing = new Set((await changedIn(team, [[ours, commit]])).map(({ path }) => path));
  const { edits } = await readDiff(team.repo, merged, commit);
  // A declared change to the tests is put to a person.
  return edits
    .filter((edit) => !pathsOf(edit).some((path) => differing.has(path)))
    .flatMap(pathsOf)
    .filter((path) => !(hasWaiver(task) && isMaterial(path)));
}

/** The files in which `head` lacks a line that `side` has added since `fork`, or has one again that it took out. */
async function findLost(repo: string, paths: string[], fork: string, side: string, head: string): Promise<string[]> {
  const [made, since] = [await readDiff(repo, fork, side), await readDiff(repo, side, head)];
  const lost: string[] = [];
  for (const path of paths) {
    const [old, own, now] = [await made.oldText(path), await made.newText(path), await since.newText(path)];
    const overlap = (a: string[], b: string[]): boolean => a.some((line) => line.trim() !== '' && b.includes(line));
    if (overlap(linesOnlyIn(own, old), linesOnlyIn(own, now)) || overlap(linesOnlyIn(old, own), linesOnlyIn(now, own)))
      lost.push(path);
  }
  return lost;
}
