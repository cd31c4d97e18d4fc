import { join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { type Enclosed, git, resolveCommit, tryGit } from '../../../system/git.ts';
import { oneLine } from '../../../system/text.ts';
import {
  listSubmodules,
  nestedSources,
  obtainCommit,
  projectSource,
  type Source,
  type Submodule,
} from './submodule-sources.ts';

/** drover names the local folder itself. */
const FROM_FOLDER = ['-c', 'protocol.file.allow=always'];

/**
 * Checks a clone's submodules out as its index has them, at any depth, and returns what went wrong. One that is still
 * as it was `before` a merge is left alone, since its worker may have moved it.
 */
export async function checkOutSubmodules(
  ctx: Context,
  team: Team,
  place: Enclosed,
  before: readonly Submodule[] = [],
): Promise<string[]> {
  const moved = (await listSubmodules(place, ':0')).filter(
    ({ path, commit }) => !before.some((each) => each.path === path && each.commit === commit),
  );
  return moved.length === 0 ? [] : checkOutEach(ctx, team, place, moved, await projectSource(team));
}

/** Whether a submodule has a commit or a stash that was made in this clone and is on no remote. */
export async function hasWorkInSubmodules(place: Enclosed): Promise<boolean> {
  if ((await listSubmodules(place, ':0')).length === 0) return false;
  const own = 'git rev-list --max-count=1 --all --reflog --not --remotes --tags --glob=refs/drover';
  return (await git(place, ['submodule', 'foreach', '--quiet', '--recursive', own])) !== '';
}

async function checkOutEach(
  ctx: Context,
  team: Team,
  place: Enclosed,
  submodules: readonly Submodule[],
  parent: Source | undefined,
): Promise<string[]> {
  const sources = parent && (await nestedSources(team, parent));
  const problems: string[] = [];
  for (const submodule of submodules) {
    const source = sources?.get(submodule.name);
    // `create` has tried to fetch this one, and said that it will be empty.
    if (source?.store === null && source.commit === submodule.commit) continue;
    // One that a worker added is fetched from inside the clone, with no more logins than the worker has.
    const copy = source ? await obtainCommit(ctx, team, source, submodule.commit) : { store: null, problem: null };
    const inner = { ...place, dir: join(place.dir, submodule.path) };
    // A commit that an earlier attempt made in the submodule was saved in the project's own repository.
    const saved = copy.problem && source?.store && (await resolveCommit(team.repo, submodule.commit));
    const { store, problem: missing } = saved ? { store: team.repo, problem: null } : copy;
    const problem = missing ?? (await checkOutOne(place, inner, submodule, store));
    if (problem !== null) problems.push(`The submodule ${submodule.path} could not be checked out: ${problem}`);
    else problems.push(...(await checkOutEach(ctx, team, inner, await listSubmodules(inner, ':0'), source)));
  }
  return problems;
}

async function checkOutOne(
  place: Enclosed,
  inner: Enclosed,
  { name, path, commit }: Submodule,
  store: string | null,
): Promise<string | null> {
  const submodule = ['--literal-pathspecs', 'submodule', '--quiet'];
  const local = store === null ? [] : [...FROM_FOLDER, '-c', `submodule.${name}.url=${store}`];
  // Tells this commit, which may be on no branch, from one that a worker makes.
  const mark = `refs/drover/${commit}`;
  // For one that is checked out already. Otherwise this fails, and the update copies the whole store.
  if (store !== null)
    await tryGit(inner, [...FROM_FOLDER, 'fetch', '--quiet', '--no-recurse-submodules', store, `${commit}:${mark}`]);
  const update = [...local, ...submodule, 'update', '--checkout'];
  // The last step gives it the address that it has in the project.
  for (const args of [[...submodule, 'init'], update, [...submodule, 'sync']]) {
    const result = await tryGit(place, [...args, '--', path]);
    if (result.status !== 0) return oneLine(result.stderr, 400);
  }
  await tryGit(inner, ['update-ref', mark, commit]);
  return null;
}
