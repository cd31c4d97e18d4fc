import type { Context } from '../../../agents/context.ts';
import { withoutGitSecrets } from '../../../agents/sandbox/git-config.ts';
import type { Task, Team } from '../../../store/schema.ts';
import { listTasks } from '../../../store/tasks.ts';
import type { DroverError } from '../../../system/errors.ts';
import { isInside, realPath } from '../../../system/files.ts';
import { contains, type Enclosed, git, gitList, runAt, tryGit } from '../../../system/git.ts';
import { shellQuote } from '../../../system/shell.ts';
import { listSome, oneLine } from '../../../system/text.ts';
import { AGAIN, checkClaim, refusal } from '../claim.ts';
import type { Assignment, Work } from '../contract.ts';
import { startOfWork } from '../foreign.ts';
import { teamEnvironment } from '../layout.ts';
import { commitsBetween } from '../merge.ts';
import { changedFiles, listNested, type Nested } from '../nested.ts';
import { enter, rootOf } from '../place.ts';
import { publishBranch } from './branches.ts';
import { refuseCopies } from './copies.ts';
import { findUnsettled, readState } from './git-state.ts';
import { listSubmodules, nestedSources, obtainCommit, projectSource, resolveUrl } from './submodules.ts';

const LISTED_FILES = 20;

const ASK = 'If the task needs that change, run: drover task block --reason "what the submodule needs"';

/** Fetches the commit `$1` from the address `$0` into an empty repository, by the rules that git has for a submodule. */
const TRY_FETCH = `format=$(git rev-parse --show-object-format) && scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" && git init --quiet --bare --template= --object-format="$format" || exit
export GIT_DIR=. GIT_PROTOCOL_FROM_USER=0
git fetch --quiet --depth 1 -- "$0" "$1" ||
  { git fetch --quiet -- "$0" '+refs/*:refs/theirs/*' && git cat-file -e "$1"; } 2> /dev/null`;

/** The commits are judged in the owner's repository, since a clone can be made to tell any history. */
export async function takeOut(ctx: Context, { team, task, worker }: Assignment, noChanges: boolean): Promise<Work> {
  const place = await enter(ctx, team, rootOf(worker));
  const [state, nested] = await Promise.all([readState(place), listNested(place)]);
  const unsettled = await findUnsettled(team, place, state, worker.name);
  if (unsettled) throw refusal(unsettled.why, unsettled.remedy, `Then ${AGAIN}`);
  const dirty = await changedFiles(place, nested);
  await checkNested(nested, dirty);
  if (dirty.length > 0) {
    throw refusal(
      `these files are not committed: ${listSome(dirty, LISTED_FILES)}`,
      `Commit them with \`git add -A\` and \`git commit\`, or delete those that do not belong, then ${AGAIN}`,
    );
  }
  if (state.operation === 'merge')
    throw refusal('a merge is still to be committed.', `Run \`git commit --no-edit\`, then ${AGAIN}`);

  const { head } = await publishBranch(team, place, worker.name);
  const marked = await filesWithConflictMarkers(team.repo, team.accepted, head);
  if (marked.length > 0) {
    throw refusal(
      `conflict markers were committed in: ${marked.join(', ')}`,
      `Resolve those conflicts and commit, then ${AGAIN}`,
    );
  }
  await refuseCopies(team, task, head);
  const foreign = task.terms?.brings?.merge;
  // Where a commit is brought in, the merge itself is the work.
  const commits = foreign
    ? await gitList(team.repo, ['rev-list', '--reverse', head, '--not', team.accepted, foreign, '--'])
    : await commitsBetween(team.repo, team.accepted, head);
  const work = foreign ? { commit: head, commits } : checkClaim(head, commits, noChanges);
  if (work.commit) await checkPointers(ctx, team, place, await startOfWork(team, task, head), head);
  for (const prerequisite of work.commit ? committedPrerequisites(task, await readEarlier(ctx, task)) : []) {
    if (await contains(team.repo, head, prerequisite.commit ?? head)) continue;
    throw refusal(
      `your branch lacks the work of task ${prerequisite.id}, which it builds on.`,
      `Run \`drover task sync\`, check that your work still fits, then ${AGAIN}`,
    );
  }
  return work;
}

/** Only the markers that `task sync` leaves, which end in a commit's id: a project may hold others on purpose. */
async function filesWithConflictMarkers(repo: string, accepted: string, head: string): Promise<string[]> {
  const marker = '^>{7} [0-9a-f]{40}';
  const changed = await git(repo, ['diff', '--name-only', '-z', `-G${marker}`, `${accepted}...${head}`, '--']);
  if (changed === '') return [];
  const files = changed.split('\0').filter(Boolean).slice(0, LISTED_FILES);
  const found = await tryGit(repo, ['--literal-pathspecs', 'grep', '-lEz', marker, head, '--', ...files]);
  return found.stdout.split('\0').flatMap((entry) => entry.slice(head.length + 1) || []);
}

/** The task's prerequisites or, if one has no commit and must be looked through, all of the team's tasks. */
async function readEarlier({ db }: Context, { team, after }: Task): Promise<Task[]> {
  const direct = await listTasks(db, team, after);
  return direct.every(hasCommit) ? direct : listTasks(db, team);
}

function hasCommit({ status, commit }: Task): boolean {
  return status === 'done' && commit !== null;
}

/** The nearest prerequisites that have a commit, looking through those that changed nothing. */
export function committedPrerequisites(task: Task, tasks: readonly Task[]): Task[] {
  const byId = new Map(tasks.map((each) => [each.id, each]));
  const ids = new Set(task.after);
  const found: Task[] = [];
  for (const id of ids) {
    const prerequisite = byId.get(id);
    if (prerequisite && hasCommit(prerequisite)) found.push(prerequisite);
    else for (const earlier of prerequisite?.after ?? []) ids.add(earlier);
  }
  return found;
}

// A commit holds only a pointer to a submodule or nested repository. These checks send back a hand-in whose work is
// behind such a pointer, where it would be lost with the clone.

/** Refuses uncommitted work that `git add` and `git commit` would not put right. `dirty` is the uncommitted files. */
async function checkNested(nested: readonly Nested[], dirty: readonly string[]): Promise<void> {
  for (const { path, place, tracked, original } of nested) {
    if (!tracked || (original && dirty.includes(path))) throw ownRepository(path);
    const files = dirty.includes(path) ? await changedFiles(place, await listNested(place)) : [];
    if (files.length === 0) continue;
    throw refusal(
      `the submodule ${path} has changes, which cannot be handed in: ${listSome(files)}`,
      `If they are not needed, undo them there, then ${AGAIN}`,
      ASK,
    );
  }
}

/** Refuses a `head` that points at a commit which nobody else could get. */
async function checkPointers(ctx: Context, team: Team, place: Enclosed, start: string, head: string): Promise<void> {
  const diff = ['diff', '--raw', '-z', '--no-renames', '--ignore-submodules=none', start, head, '--'];
  const changes = [...(await git(team.repo, diff)).matchAll(/:\d+ (\d+) [^\0]+\0([^\0]+)\0/g)];
  const moved = changes.filter(([, mode]) => mode === '160000').map(([, , path = '']) => path);
  if (moved.length === 0 && !changes.some(([, , path]) => path === '.gitmodules')) return;
  const submodules = await listSubmodules(team.repo, head, true);
  const before = (await listSubmodules(team.repo, team.accepted, true)).map(({ path }) => path);
  for (const path of [...moved, ...before].filter((each) => !submodules.some((listed) => listed.path === each))) {
    const entry = await git(team.repo, ['--literal-pathspecs', 'ls-tree', head, '--', path]);
    if (entry.startsWith('160000 ')) throw ownRepository(path);
  }

  const project = await projectSource(team);
  const sources = await nestedSources(team, project);
  for (const { name, path, url, commit } of submodules.filter((each) => moved.includes(each.path))) {
    const source = sources.get(name);
    const problem = source
      ? source.commit !== commit && (await obtainCommit(ctx, team, source, commit)).problem
      : await tryFetch(ctx, team, place, resolveUrl(project.url, url), commit);
    if (!problem) continue;
    throw refusal(
      `the submodule ${path} could not be checked out by anyone else, since ${problem}`,
      `A commit made inside a submodule cannot be handed in. Point it at one that its remote has, then ${AGAIN}`,
      ASK,
    );
  }
}

/** Why the commit cannot be had from an address that a worker chose, with no more rights than it has; null if it can. */
async function tryFetch(
  { home }: Context,
  team: Team,
  place: Enclosed,
  url: string,
  commit: string,
): Promise<string | null> {
  const folder = url.replace(/^file:\/\//, '');
  if (folder.startsWith('/') && isInside(realPath(home.dir), realPath(folder)))
    return `its address ${url} is deleted with the team's clones`;
  const enclosure = place.enclosure ?? { prefix: () => [], env: teamEnvironment(home, team.name) };
  const { status, stderr } = await runAt({ ...place, enclosure }, TRY_FETCH, [url, commit]);
  if (status === 0) return null;
  return withoutGitSecrets(
    `its commit ${commit.slice(0, 12)} could not be fetched from ${url}: ${oneLine(stderr, 300)}`,
  );
}

function ownRepository(path: string): DroverError {
  const quoted = shellQuote(path);
  return refusal(
    `${path} is a git repository of its own, and no submodule in .gitmodules, so a commit holds none of its files.`,
    `To hand its files in, move ${shellQuote(`${path}/.git`)} out of the project, run \`git rm -f --cached --ignore-unmatch ${quoted}\` and \`git add ${quoted}\`, and commit.`,
    `If it does not belong, move it all out of the project and commit that. Then ${AGAIN}`,
  );
}
