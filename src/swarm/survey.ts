import { existsSync } from 'node:fs';
import type { Task } from '../store/schema.ts';
import { contains, git, resolveCommit, uncommittedFiles } from '../system/git.ts';
import { isSettled } from './graph.ts';
import { isWorker } from './layout.ts';
import { commitsBetween, trialMerge } from './merge.ts';
import type { TeamSnapshot } from './standing.ts';

export interface Conflict {
  branches: string[];
  files: string[];
}

/** What git says about a team's work. */
export interface Survey {
  /** The tip of the base branch now. */
  base: string;
  /** The base with the accepted work merged in; the accepted work alone if they conflict. */
  combined: string;
  mergesCleanly: boolean;
  /** The accepted commits, oldest first. */
  commits: { id: string; subject: string }[];
  conflicts: Conflict[];
  /** Tasks that are done, but whose commit is not in `combined`. */
  missing: string[];
  /** Branches with commits that are not in the result. */
  unfinished: { branch: string; commit: string }[];
  uncommitted: { path: string; files: string[] }[];
}

/** Reads only: every merge is on trial, and no checkout or branch is touched. */
export async function surveyWork(snapshot: TeamSnapshot): Promise<Survey> {
  const { team, tasks, members } = snapshot;
  const { repo } = team;
  const shared = team.settings.isolation === 'shared';
  const base = (team.baseBranch && (await resolveCommit(repo, `refs/heads/${team.baseBranch}`))) || team.baseCommit;
  const result = shared ? base : team.accepted;
  const trial = await trialMerge(repo, base, result, `Merge the work of ${team.name}`);
  const combined = trial.commit ?? result;
  const baseName = team.baseBranch ?? team.baseCommit;

  const conflicts: Conflict[] = [];
  if (trial.conflicts) {
    conflicts.push({ branches: [baseName, ...(await authorsOf(snapshot, trial.conflicts))], files: trial.conflicts });
  }
  const unfinished = shared ? [] : await unfinishedBranches(snapshot);
  // Work that a person chose to skip is listed, but is in nobody's way.
  const skipped = tasks.filter(({ status }) => status === 'skipped');
  const wanted = unfinished.filter(({ branch }) => !skipped.some(({ saved }) => saved === branch));
  for (const [index, { branch, commit }] of wanted.entries()) {
    const files = (await trialMerge(repo, combined, commit, 'Trial')).conflicts;
    if (files) {
      const authors = await authorsOf(snapshot, files);
      conflicts.push({ branches: [...(authors.length > 0 ? authors : [baseName]), branch], files });
    }
    for (const other of wanted.slice(index + 1)) {
      const between = (await trialMerge(repo, commit, other.commit, 'Trial')).conflicts;
      if (between) conflicts.push({ branches: [branch, other.branch], files: between });
    }
  }

  const missing: string[] = [];
  for (const { id, status, commit } of tasks) {
    if (status === 'done' && commit !== null && !(await contains(repo, combined, commit))) missing.push(id);
  }
  const uncommitted: Survey['uncommitted'] = [];
  for (const path of new Set(members.filter(isWorker).map(({ spec }) => spec.cwd))) {
    const files = existsSync(path) ? await uncommittedFiles(path) : [];
    if (files.length > 0) uncommitted.push({ path, files });
  }
  const log = await git(repo, [
    'log',
    '--reverse',
    '--no-merges',
    '--no-show-signature',
    '--format=%H %s',
    result,
    `^${team.baseCommit}`,
    '--',
  ]);
  const commits = log.split('\n').flatMap((line) => {
    const [id, ...subject] = line.split(' ');
    return id ? { id, subject: subject.join(' ') } : [];
  });
  return { base, combined, mergesCleanly: trial.commit !== null, commits, conflicts, missing, unfinished, uncommitted };
}

/** The branches of the workers whose accepted commits touch these files. */
async function authorsOf({ team, tasks }: TeamSnapshot, files: readonly string[]): Promise<string[]> {
  const touching = new Set(await commitsBetween(team.repo, team.baseCommit, team.accepted, files.slice(0, 200)));
  const isAuthor = (task: Task): boolean =>
    task.status === 'done' && task.commits.some((commit) => touching.has(commit));
  return [...new Set(tasks.filter(isAuthor).flatMap(({ assignee }) => assignee ?? []))];
}

async function unfinishedBranches({ team, tasks, members }: TeamSnapshot): Promise<Survey['unfinished']> {
  const saved = tasks.flatMap((task) => ((!isSettled(task) || task.status === 'skipped') && task.saved) || []);
  const found: Survey['unfinished'] = [];
  for (const branch of [...saved, ...members.filter(isWorker).map(({ name }) => name)]) {
    const commit = await resolveCommit(team.repo, `refs/heads/${branch}`);
    if (commit === null) continue;
    let known = false;
    for (const holder of [team.accepted, ...found.map((each) => each.commit)])
      known ||= await contains(team.repo, holder, commit);
    if (!known) found.push({ branch, commit });
  }
  return found;
}
