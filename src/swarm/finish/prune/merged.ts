import { isDropped } from '../../../store/reverts.ts';
import type { Task, Team } from '../../../store/schema.ts';
import { assignsTasks } from '../../../store/teams.ts';
import { contains, currentBranch, gitList, resolveCommit } from '../../../system/git.ts';
import { present } from '../../../system/text.ts';
import type { Branch } from '../../workspace/contract.ts';
import { joinHistories } from '../../workspace/merge.ts';
import { isOnBase, withOriginals } from '../../workspace/signing.ts';
import { isSquashedOnto } from '../base/meet.ts';

/** What of an archived team's is on a base. */
export class Landed {
  private readonly team: Team;
  private readonly bases: readonly Branch[];
  /** Commits that count as merged, with all their history, though no base has them as themselves. */
  private readonly results: Set<string>;
  private holders: string[] | undefined;

  constructor(team: Team, bases: readonly Branch[]) {
    this.team = team;
    this.bases = bases;
    this.results = new Set();
  }

  /** Commits whose histories hold all that is merged: one for each base, with its files. */
  async commits(): Promise<string[]> {
    const all = new Set([...this.bases.map(({ commit }) => commit), ...this.results]);
    const join = async ({ commit }: Branch): Promise<string> => {
      const others = [...all].filter((each) => each !== commit);
      return withOriginals(this.team, await joinHistories(this.team.repo, commit, others, 'What is merged'));
    };
    this.holders ??= await Promise.all(this.bases.map(join));
    return this.holders;
  }

  async has(commit: string): Promise<boolean> {
    for (const holder of await this.commits())
      if ((await contains(this.team.repo, holder, commit)) || (await isOnBase(this.team, holder, commit))) return true;
    return false;
  }

  /** `has` for a whole result, which a forge or a person may have squashed or rebased. If so, its history counts too. */
  async hasResult(commit: string): Promise<boolean> {
    if (!(await resolveCommit(this.team.repo, commit))) return false;
    let merged = await this.has(commit);
    for (const base of this.bases)
      merged ||= await isSquashedOnto(this.team, base.commit, commit, await this.commits());
    if (merged) await this.add([commit]);
    return merged;
  }

  async add(commits: readonly string[]): Promise<void> {
    const input = commits.map((commit) => `${commit}\n`).join('');
    const here = await gitList(this.team.repo, ['rev-list', '--no-walk', '--ignore-missing', '--stdin'], { input });
    for (const commit of here) this.results.add(commit);
    this.holders = undefined;
  }
}

/** An archived team's work, and where it is. */
export interface Standing {
  landed: Landed;
  /** The base that has all the accepted work; null if none has. */
  on: Branch | null;
  /** No task was left unfinished, so a commit that was not accepted is a draft of one that was, or was dropped. */
  settled: boolean;
}

/** `proposed` are the heads that the pull request has had, oldest first. */
export async function findStanding(
  team: Team,
  { tasks, workers, isOwnHost }: { tasks: readonly Task[]; workers: readonly Branch[]; isOwnHost: boolean },
  bases: readonly Branch[],
  proposed: readonly string[],
): Promise<Standing> {
  const work = assignsTasks(team) ? [team.accepted] : workers.map(({ commit }) => commit);
  const settled = assignsTasks(team) && tasks.every((task) => task.status === 'done' || isDropped(team, task));
  let landed = new Landed(team, []);
  let on: Branch | null = null;
  // One more base each time, so that `on` is the person's own branch wherever that is enough.
  for (const [index, base] of bases.entries()) {
    landed = new Landed(team, [base, ...bases.slice(0, index)]);
    await landed.add([team.baseCommit]);
    for (const commit of new Set(proposed)) await landed.hasResult(commit);
    const found: boolean[] = [];
    for (const commit of work) found.push(await landed.hasResult(commit));
    // Another host may not see the person's base, and takes the word of the team's own.
    const wasPruned = isOwnHost ? await wasPrunedOn(team, base) : team.settings.pruned !== undefined;
    if (wasPruned || (found.every(Boolean) && !team.settings.reverting)) on ??= base;
  }
  const done = tasks.flatMap(({ status, commit }) => (status === 'done' && commit) || []);
  if (on) await landed.add([...work, ...done]);
  return { landed, on, settled };
}

/** The person's base or, if that is gone, the branch that they are on. */
export async function localBase({ name, repo, baseBranch }: Team): Promise<Branch[]> {
  const current = await currentBranch(repo);
  for (const branch of present([baseBranch, !current?.startsWith(`${name}-`) && current])) {
    const commit = await resolveCommit(repo, `refs/heads/${branch}`);
    if (commit) return [{ branch, commit }];
  }
  return [];
}

/** The refs that showed the work to be merged are gone by now. */
export async function wasPrunedOn({ repo, settings: { pruned } }: Team, base: Branch): Promise<boolean> {
  if (!pruned) return false;
  return (await resolveCommit(repo, pruned.commit)) !== null && contains(repo, base.commit, pruned.commit);
}
