import type { Context } from '../../../agents/context.ts';
import { withoutGitSecrets } from '../../../agents/sandbox/git-config.ts';
import type { Team } from '../../../store/schema.ts';
import type { DroverError } from '../../../system/errors.ts';
import { isInside, realPath } from '../../../system/files.ts';
import { type Enclosed, git, runAt } from '../../../system/git.ts';
import { shellQuote } from '../../../system/shell.ts';
import { listSome, oneLine } from '../../../system/text.ts';
import { AGAIN, refusal } from '../claim.ts';
import { teamEnvironment } from '../environment.ts';
import { changedFiles, listNested, type Nested } from '../nested.ts';
import { listSubmodules, nestedSources, obtainCommit, projectSource, resolveUrl } from './submodule-sources.ts';

// A commit holds only a pointer to a submodule or nested repository. These checks send back a hand-in whose work is
// behind such a pointer, where it would be lost with the clone.

const ASK = 'If the task needs that change, run: drover task block --reason "what the submodule needs"';

/** Fetches the commit `$1` from the address `$0` into an empty repository, by the rules that git has for a submodule. */
const TRY_FETCH = `format=$(git rev-parse --show-object-format) && scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" && git init --quiet --bare --template= --object-format="$format" || exit
export GIT_DIR=. GIT_PROTOCOL_FROM_USER=0
git fetch --quiet --depth 1 -- "$0" "$1" ||
  { git fetch --quiet -- "$0" '+refs/*:refs/theirs/*' && git cat-file -e "$1"; } 2> /dev/null`;

/** Refuses uncommitted work that `git add` and `git commit` would not put right. `dirty` is the uncommitted files. */
export async function checkNested(nested: readonly Nested[], dirty: readonly string[]): Promise<void> {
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
export async function checkPointers(ctx: Context, team: Team, place: Enclosed, head: string): Promise<void> {
  const diff = ['diff', '--raw', '-z', '--no-renames', '--ignore-submodules=none', `${team.accepted}...${head}`, '--'];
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
