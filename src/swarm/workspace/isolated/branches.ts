import type { Attempt, Team } from '../../../store/schema.ts';
import { DroverError } from '../../../system/errors.ts';
import { contains, type Enclosed, git, gitError, gitList, resolveCommit, tryGit } from '../../../system/git.ts';
import { mergeBase } from '../../../system/git-recall.ts';
import type { Home } from '../../../system/home.ts';
import { shellLine } from '../../../system/shell.ts';
import { teamRef } from '../layout.ts';
import { commitTree, joinHistories, workersCommits } from '../merge.ts';
import { copyOut } from '../place.ts';

// The refs that stand for the clones in the owner's repository. A clone has no copy of an object that the owner has, so
// every commit that passes between them is held by a ref under `kept/` or `borrowed/` until the last clone is deleted,
// or the accepted work has passed it.

export interface Ref {
  ref: string;
  commit: string;
  checkedOut: boolean;
}

/** Another process may hold a ref's lock, or move the ref between a look and a write. */
const TRIES = 5;
/** A ref's name must fit in a file's. */
const MAX_LABEL = 50;

/**
 * Keeps the owner's `git gc` from pruning these commits, with one ref however many they are. Its name tells
 * another drover home that the team's name is in use here.
 */
export async function keepBorrowed(home: Home, team: Team, commits: readonly string[]): Promise<void> {
  const input = [...commits, `^${team.baseCommit}`].join('\n');
  const beyond = new Set(await gitList(team.repo, ['rev-list', '--stdin'], { input }));
  const tips = [...new Set(commits)].filter((commit) => beyond.has(commit));
  const holder = await joinHistories(team.repo, team.baseCommit, tips, `What the clones of ${team.name} borrow`);
  await keep(team, holder, `borrowed/${home.id}`);
}

export async function keep(team: Team, commit: string, kind = 'kept'): Promise<void> {
  const ref = teamRef(team.name, `${kind}/${commit}`);
  const args = ['update-ref', ref, commit];
  const result = await tryGit(team.repo, args);
  // Of two processes that make the same ref at once, one fails.
  if (result.status !== 0 && !(await resolveCommit(team.repo, ref))) await git(team.repo, args);
}

export function listBorrowed(team: Team): Promise<string[]> {
  return gitList(team.repo, ['for-each-ref', '--format=%(objectname)', teamRef(team.name, 'borrowed/')]);
}

/** The refs which show that a team of this name in another drover home has clones of the repository. */
export async function claimsOfOthers(home: Home, { repo, name }: Pick<Team, 'repo' | 'name'>): Promise<string[]> {
  const listing = await tryGit(repo, ['for-each-ref', '--format=%(refname:lstrip=3)', teamRef(name, 'borrowed/*/*')]);
  return listing.stdout.split('\n').filter((ref) => ref !== '' && !ref.startsWith(`borrowed/${home.id}/`));
}

/** Two teams of one name would move each other's refs and branches. */
export async function refuseIfClaimed(home: Home, team: Pick<Team, 'repo' | 'name'>, remedy: string): Promise<void> {
  const claims = await claimsOfOthers(home, team);
  if (claims.length === 0) return;
  const forget = claims.map((ref) => shellLine(['git', '-C', team.repo, 'update-ref', '-d', teamRef(team.name, ref)]));
  throw new DroverError(
    'refused',
    `a team named "${team.name}" in another drover home has workspaces of ${team.repo}.`,
    remedy,
    `Or, if that home is gone: ${forget.join(' && ')}`,
  );
}

/** For when the team has no clone left. The refs that two homes share go with the last clone of both. */
export async function forgetBorrowed(home: Home, team: Team): Promise<void> {
  const { repo, name } = team;
  const own = (await claimsOfOthers(home, team)).length > 0 ? [`borrowed/${home.id}/`] : ['kept/', 'borrowed/'];
  const refs = own.map((ref) => teamRef(name, ref));
  const listing = await tryGit(repo, ['for-each-ref', '--format=delete %(refname)', ...refs]);
  if (listing.stdout !== '') await git(repo, ['update-ref', '--stdin'], { input: listing.stdout });
}

/** The commits that HEAD and the branch are at. `tip` is null if the branch is gone. */
export async function readTips(place: Enclosed, branch: string): Promise<{ head: string; tip: string | null }> {
  const listing = await git(place, ['show-ref', '--head', '--', `refs/heads/${branch}`]);
  const tips = new Map([...listing.matchAll(/^([0-9a-f]+) (.*)$/gm)].map(([, id = '', name]) => [name, id]));
  // After `git checkout --orphan`, HEAD is no commit.
  const head = tips.get('HEAD') ?? tips.get(`refs/heads/${branch}`);
  if (head === undefined) throw new Error(`${place.dir} has no commit checked out`);
  return { head, tip: tips.get(`refs/heads/${branch}`) ?? null };
}

/** Copies the worker's HEAD and branch into the owner's repository, moves the branch there, and returns both. */
export async function publishBranch(
  team: Team,
  place: Enclosed,
  branch: string,
): Promise<{ head: string; tip: string }> {
  const { head, tip: own } = await readTips(place, branch);
  const tip = own ?? head;
  const kept = (commit: string): string => teamRef(team.name, `kept/${commit}`);
  // The second name is for when the owner has taken the first: moved it, or checked it out.
  const names = [branch, unfinishedBranch({ agent: branch, id: 0 })].map((name) => `refs/heads/${name}`);

  for (let tries = 1; ; tries++) {
    const refs = await readRefs(team.repo, [...names, teamRef(team.name, 'kept/')]);
    const fresh = [...new Set([head, tip])].filter((commit) => !refs.has(kept(commit)));
    if (fresh.length > 0) await copyOut(team, place, fresh);
    const mayMove = async (ref: Ref | undefined): Promise<boolean> => {
      if (!ref || ref.commit === tip) return true;
      if (ref.checkedOut) return false;
      return refs.has(kept(ref.commit)) || (await mergeBase(team.repo, team.accepted, ref.commit)) === ref.commit;
    };
    let target: string | undefined;
    for (const name of names) if (!target && (await mayMove(refs.get(name)))) target = name;
    const before = target && refs.get(target)?.commit;
    const updates = fresh.map((commit) => `update ${kept(commit)} ${commit}\n`);
    if (target && before !== tip)
      updates.push(before ? `update ${target} ${tip} ${before}\n` : `create ${target} ${tip}\n`);
    if (updates.length === 0) return { head, tip };
    const args = ['update-ref', '-m', 'drover', '--stdin'];
    const result = await tryGit(team.repo, args, { input: updates.join('') });
    if (result.status === 0) return { head, tip };
    if (tries === TRIES) throw gitError(args, result);
  }
}

/** Where an attempt's work is saved or, with a `label`, something that it left beside that work. */
export function unfinishedBranch(attempt: Pick<Attempt, 'agent' | 'id'>, label = ''): string {
  const words = label.slice(0, MAX_LABEL).match(/[\p{L}\p{N}_]+/gu) ?? (label ? ['other'] : []);
  return [`${attempt.agent}-unfinished-${attempt.id}`, ...words].join('-');
}

/** The branches that these attempts were saved on. */
export async function listSaved({ repo }: Team, attempts: readonly Attempt[]): Promise<string[]> {
  if (attempts.length === 0) return [];
  const patterns = attempts.flatMap((each) => ['', '-*'].map((end) => `refs/heads/${unfinishedBranch(each)}${end}`));
  return gitList(repo, ['for-each-ref', '--format=%(refname:lstrip=2)', ...patterns]);
}

/** Whether any attempt's branch has the commit. Number 0 is no attempt's, and may move back with the worker. */
export async function isSaved({ repo, name }: Team, commit: string): Promise<boolean> {
  const pattern = `refs/heads/${name}-*-unfinished-[1-9]*`;
  return (await git(repo, ['for-each-ref', '--count=1', `--contains=${commit}`, pattern])) !== '';
}

/** Puts a snapshot on the branch. False if that had it all already. */
export async function saveOnBranch(repo: string, branch: string, snapshot: string, message: string): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  // A shutdown and the watchdog may both be saving it, and the one that comes second goes on top.
  for (;;) {
    const earlier = await resolveCommit(repo, ref);
    const commit = earlier === null ? snapshot : await onTopOf(repo, earlier, snapshot, message);
    if (commit === earlier) return false;
    const args = ['update-ref', '--create-reflog', ref, commit, earlier ?? ''];
    const result = await tryGit(repo, args);
    if (result.status === 0) return true;
    if ((await resolveCommit(repo, ref)) === earlier) throw gitError(args, result);
  }
}

/** A saved branch only moves forward: another worker may have merged it, and the clone may have lost files since. */
async function onTopOf(repo: string, earlier: string, snapshot: string, message: string): Promise<string> {
  if (await contains(repo, earlier, snapshot)) return earlier;
  if (await contains(repo, snapshot, earlier)) return snapshot;
  const trees = await git(repo, ['rev-parse', `${snapshot}^{tree}`, `${earlier}^{tree}`]);
  const [tree = '', earlierTree] = trees.split('\n');
  const same = tree === earlierTree && (await workersCommits(repo, earlier, snapshot)).length === 0;
  return same ? earlier : commitTree(repo, tree, [earlier, snapshot], message);
}

/** The refs that match, by their full names. `patterns` may include filters of `git for-each-ref`, such as `--merged`. */
export async function readRefs(repo: string, patterns: readonly string[]): Promise<Map<string, Ref>> {
  const format = '--format=%(refname) %(objectname) %(if)%(worktreepath)%(then)out%(end)';
  const lines = await gitList(repo, ['for-each-ref', format, ...patterns]);
  return new Map(
    lines.map((line) => {
      const [ref = '', commit = '', out] = line.split(' ');
      return [ref, { ref, commit, checkedOut: out === 'out' }];
    }),
  );
}
