import type { Task, Team } from '../../../store/schema.ts';
import { contains, gitList } from '../../../system/git.ts';
import { recallGit } from '../../../system/git-recall.ts';
import type { Work } from '../../workspace/contract.ts';
import { startOfWork } from '../../workspace/foreign.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { applyChange } from '../../workspace/merge.ts';

/** Two commits with nothing but a task's own work between them. */
export type Stretch = [from: string, to: string];

/** A file that a task changed. Each side is a mode and an object's id, which are zeros where there was no file. */
export interface ChangedFile {
  path: string;
  before: string;
  after: string;
}

/** A clone's branch is one stretch. On a shared branch, the commits of others lie between a task's own. */
export async function stretchesOf(team: Team, onto: string, task: Work & Pick<Task, 'terms'>): Promise<Stretch[]> {
  const { commit, commits } = task;
  if (commit === null) return [];
  if (!workspaceOf(team).isolated) return commits.map((each) => [`${each}^`, each]);
  return [[await startOfWork({ ...team, accepted: onto }, task, commit), commit]];
}

/** `commit` without the work that has since been taken out. */
export async function withoutReverted({ repo, settings }: Team, commit: string): Promise<string> {
  let result = commit;
  for (const { revert, stretches } of settings.reverted?.toReversed() ?? []) {
    if (revert === null || (await contains(repo, commit, revert))) continue;
    for (const [from, to] of stretches.toReversed())
      if (await contains(repo, commit, to)) result = (await applyChange(repo, result, to, from)).commit ?? result;
  }
  return result;
}

/** The files that differ in the end: none for empty commits, or for commits that cancel out. */
export async function changedIn({ repo }: Team, stretches: readonly Stretch[]): Promise<ChangedFile[]> {
  const files = new Map<string, ChangedFile>();
  for (const stretch of stretches) {
    const raw = await recallGit(repo, ['diff-tree', '-r', '-z', '--ignore-submodules=none', ...stretch]);
    for (const [, oldMode, mode, oldId, id, path = ''] of raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g))
      files.set(path, { path, before: files.get(path)?.before ?? `${oldMode} ${oldId}`, after: `${mode} ${id}` });
  }
  return [...files.values()].filter(({ before, after }) => before !== after);
}

export async function diffstatOf(
  { repo }: Team,
  stretches: readonly Stretch[],
): Promise<{ files: number; insertions: number; deletions: number }> {
  const rows: string[][] = [];
  for (const stretch of stretches)
    for (const line of await gitList(repo, ['diff-tree', '-r', '-M', '--numstat', ...stretch]))
      rows.push(line.split('\t'));
  // A binary file has a dash for each number.
  const sum = (column: number): number => rows.reduce((total, row) => total + (Number(row[column]) || 0), 0);
  return { files: new Set(rows.map((row) => row[2])).size, insertions: sum(0), deletions: sum(1) };
}
