import { existsSync } from 'node:fs';
import type { Context } from '../../agents/context.ts';
import type { SoloWork } from '../../agents/hosts/verbs.ts';
import { removeAgent } from '../../agents/lifecycle/lifecycle.ts';
import { findAgent, listAgents, ownWorkspace } from '../../store/agents.ts';
import { aboutAgent, record } from '../../store/journal.ts';
import type { Agent, Team } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { messageOf } from '../../system/errors.ts';
import { isInside, removeFolder } from '../../system/files.ts';
import { contains, currentBranch, git, resolveCommit, sameFiles } from '../../system/git.ts';
import { checkName } from '../../system/names.ts';
import { isAlive } from '../../system/processes.ts';
import { shellLine } from '../../system/shell.ts';
import { oneLine, present } from '../../system/text.ts';
import { forgetBorrowed, publishBranch, readRefs, unfinishedBranch } from '../workspace/isolated/branches.ts';
import { isolated } from '../workspace/isolated/index.ts';
import { hasMoved } from '../workspace/isolated/inventory.ts';
import { deleteFolder, findUnmerged } from '../workspace/isolated/removal.ts';
import { privatePath } from '../workspace/layout.ts';
import { trialMerge } from '../workspace/merge.ts';
import { enter } from '../workspace/place.ts';
import { asTeam, findSolo, type Solo, saveSolo, soloDir, soloRoot } from './solo.ts';

/** Brings the agent's branch in the owner's repository up to date; with `since`, only if it has moved from then on. */
export async function publishSolo(ctx: Context, agent: Agent, since = 0): Promise<void> {
  const root = ownWorkspace(agent)?.root;
  const solo = root && !isElsewhere(ctx.db, agent) && hasMoved(root, since) && findSolo(ctx.home, agent.name);
  if (!solo) return;
  await publish(ctx, teamFor(ctx, solo, agent), solo.name).catch((error: unknown) => {
    const text = `the branch ${solo.name} may lack commits that are in ${root}: ${oneLine(messageOf(error), 200)}`;
    return existsSync(root) ? record(ctx.db, aboutAgent(agent), { event: 'not-published', text }) : undefined;
  });
  if (existsSync(root)) return;
  // It was deleted meanwhile, and this may have made its refs again.
  await forgetBorrowed(ctx.home, asTeam(ctx.home, solo));
  await deleteBranches(solo, false);
}

/** Brings the branch up to date unless told not to, and says what the workspace holds that is not merged. */
export async function inspectSolo(ctx: Context, solo: Solo, publishes = true): Promise<SoloWork> {
  const { name, repo } = solo;
  const team = teamFor(ctx, solo, await findAgent(ctx.db, name));
  const work = { path: soloRoot(ctx.home, name), branch: name, merge: null };
  try {
    const head = existsSync(work.path) ? await (publishes ? publish : readHead)(ctx, team, name) : null;
    const tip = await resolveCommit(repo, `refs/heads/${name}`);
    const [bases, newest] = [await basesOf(solo), head ?? tip];
    const isMerged = newest === null || (await some(bases, (base) => hasWorkOf(solo, base, newest)));
    const kept = await findUnmerged(
      ctx,
      team,
      work.path,
      isMerged && head && (tip ?? head) === head ? [...bases, head] : bases,
    );
    // The agent may have left its branch, or the owner may have taken that over.
    const merge = isMerged ? null : shellLine(['git', '-C', repo, 'merge', newest === tip ? name : newest]);
    return { ...work, branch: tip && name, kept, merge };
  } catch (error) {
    return { ...work, kept: existsSync(work.path) ? `it could not be read: ${oneLine(messageOf(error), 200)}` : null };
  }
}

/** Deletes the workspace unless it holds work or an agent other than `despite`, and then its branch if that is merged. */
export async function clearSolo(
  ctx: Context,
  solo: Solo,
  { dryRun = false, publishes = true, despite = '' } = {},
): Promise<SoloWork> {
  const path = soloRoot(ctx.home, solo.name);
  if (solo.maker) {
    const kept = isAlive(solo.maker) ? 'it is being made' : null;
    if (!kept && !dryRun) await discardSolo(ctx, solo);
    return { path, branch: null, kept, merge: null };
  }
  const since = Date.now();
  const work = await inspectSolo(ctx, solo, publishes);
  const agents = await listAgents(ctx.db, { host: ctx.home.host });
  const user = agents.find(({ name, spec }) => name !== despite && isInside(path, spec.cwd));
  const kept = work.kept ?? (user ? `agent "${user.name}" works in it` : null);
  if (kept !== null) return { ...work, kept };
  const team = asTeam(ctx.home, solo);
  // Only a workspace that is gone gets this far without its repository.
  const hasRepo = existsSync(solo.repo);
  const changed = hasRepo && !dryRun && (await deleteFolder(ctx, team, path, since));
  if (changed) return { ...work, kept: changed };
  const branch = hasRepo ? await deleteBranches(solo, dryRun) : null;
  if (!dryRun) await forget(ctx, solo);
  return { ...work, branch };
}

/** Deletes a workspace that was never finished, whatever it holds. */
export async function discardSolo(ctx: Context, solo: Solo): Promise<void> {
  if (existsSync(solo.repo)) await isolated.discard(ctx, asTeam(ctx.home, solo), solo.name);
  await forget(ctx, solo);
}

/** `removeAgent`, and then `clearSolo` for its workspace, if it has one. The agent may have been removed before. */
export async function removeWithSolo(ctx: Context, name: string): Promise<SoloWork | null> {
  const agent = await findAgent(ctx.db, checkName(name, 'agent'));
  if (agent && isElsewhere(ctx.db, agent)) return (await ctx.ask(agent.host, 'remove', { name })) ?? null;
  const solo = findSolo(ctx.home, name);
  if (solo) teamFor(ctx, solo, agent);
  if (agent || !solo) await removeAgent(ctx, name);
  if (!solo) return null;
  const work = await clearSolo(ctx, solo);
  // It has the owner's variables.
  if (!solo.maker) await removeFolder(privatePath(ctx.home, asTeam(ctx.home, solo).name));
  return work;
}

/** For a person, in lines to go under one about the agent. */
export function describeWork({ path, kept, merge }: SoloWork): string[] {
  return present([kept && `Its workspace ${path} is kept: ${kept}.`, merge && `Take its commits: ${merge}`]);
}

/** Once an agent has been in a sandbox, its clone's config and hooks are never again run outside one. */
function teamFor({ home }: Context, solo: Solo, agent: Agent | null): Team {
  if (agent?.spec.permissions === 'sandbox' && ownWorkspace(agent) && solo.permissions !== 'sandbox')
    saveSolo(home, Object.assign(solo, { permissions: 'sandbox', grants: agent.spec.grants }));
  return asTeam(home, solo);
}

/** Returns the commit that the workspace is at. */
async function publish(ctx: Context, team: Team, name: string): Promise<string> {
  return (await publishBranch(team, await enter(ctx, team, soloRoot(ctx.home, name)), name)).head;
}

/** The same without moving a ref; null if the owner's repository lacks that commit. */
async function readHead(ctx: Context, team: Team, name: string): Promise<string | null> {
  const head = await resolveCommit(await enter(ctx, team, soloRoot(ctx.home, name)), 'HEAD');
  return head && resolveCommit(team.repo, head);
}

/** Where merged work would be: the branch that it started from, that branch's upstream, and the owner's present branch. */
async function basesOf({ name, repo, baseBranch, baseCommit }: Solo): Promise<string[]> {
  const branches = present([baseBranch, await currentBranch(repo)]).filter((each) => !ownBranches(name).includes(each));
  const refs = present([...branches.map((each) => `refs/heads/${each}`), baseBranch && `${baseBranch}@{upstream}`]);
  return present([baseCommit, ...(await Promise.all(refs.map((ref) => resolveCommit(repo, ref).catch(() => null))))]);
}

/** Also as a squashed or rebased copy, after which a merge would change nothing. */
async function hasWorkOf({ repo, baseCommit }: Solo, base: string, commit: string): Promise<boolean> {
  if (await sameFiles(repo, baseCommit, commit)) return contains(repo, base, commit);
  const merged = (await trialMerge(repo, base, commit, 'Trial')).commit;
  return merged !== null && sameFiles(repo, merged, base);
}

/** One stays if it is checked out, or has a commit that is itself on no base. Returns the first that stays. */
async function deleteBranches(solo: Solo, dryRun: boolean): Promise<string | null> {
  const { name, repo } = solo;
  const [bases, refs] = [await basesOf(solo), await readRefs(repo, ['refs/heads'])];
  const left: string[] = [];
  for (const branch of ownBranches(name)) {
    const ref = refs.get(`refs/heads/${branch}`);
    if (!ref) continue;
    if (ref.checkedOut || !(await some(bases, (base) => contains(repo, base, ref.commit)))) left.push(branch);
    else if (!dryRun) await git(repo, ['update-ref', '-d', `refs/heads/${branch}`, ref.commit]);
  }
  return left[0] ?? null;
}

function ownBranches(name: string): string[] {
  return [name, unfinishedBranch({ agent: name, id: 0 })];
}

async function some(commits: readonly string[], test: (commit: string) => Promise<boolean>): Promise<boolean> {
  return (await Promise.all([...new Set(commits)].map(test))).includes(true);
}

async function forget({ home }: Context, solo: Solo): Promise<void> {
  await removeFolder(privatePath(home, asTeam(home, solo).name));
  await removeFolder(soloDir(home, solo.name));
}
