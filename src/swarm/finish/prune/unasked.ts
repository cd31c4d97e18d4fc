import type { Context } from '../../../agents/context.ts';
import { listAgents, ownWorkspace } from '../../../store/agents.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import type { Team } from '../../../store/schema.ts';
import { changeSettings, findTeam, listTeams } from '../../../store/teams.ts';
import { git, gitList } from '../../../system/git.ts';
import { listSome } from '../../../system/text.ts';
import { asTeam, findSolo } from '../../solo/solo.ts';
import { readRefs, unfinishedBranch } from '../../workspace/isolated/branches.ts';
import { teamRef } from '../../workspace/layout.ts';
import { pruneShared } from './files.ts';
import { pruneArchived } from './prune.ts';
import { type Pruned, Tally } from './tally.ts';

/** How soon a team whose work was not merged is looked at again. */
const AGAIN_MS = 7 * 24 * 3_600_000;

/**
 * What the watchdog does of `prune` by itself, for this host's teams that were archived before that time. It asks no
 * remote, and leaves every branch.
 */
export async function pruneUnasked(ctx: Context, before: number): Promise<void> {
  const { db, home } = ctx;
  const teams = await listTeams(db, { archived: true });
  const isOld = ({ settings: { archivedAt } }: Team): boolean => archivedAt !== undefined && archivedAt < before;
  const isDue = ({ host, settings: { pruneTried: last, pruned } }: Team): boolean =>
    host === home.host && !pruned?.whole && (!last || (!last.cleared && last.at < Date.now() - AGAIN_MS));
  for (const team of teams.filter(isOld).filter(isDue)) {
    const result: Pruned = { dryRun: false, freedBytes: 0, removed: [], kept: [] };
    const tally = new Tally(result, team.name, { unasked: true });
    const cleared = await pruneArchived(ctx, team, { teams, remotes: null, tally });
    // The next night's team would only fill the caches again.
    if (teams.filter(({ repo }) => repo === team.repo).every(isOld))
      await pruneShared(ctx, team.repo, cleared ? [team.name] : [], tally);
    await noteOutcome(ctx, team, result, cleared);
  }
  for (const agent of await listAgents(db, { host: home.host })) {
    const solo = agent.createdAt < before && ownWorkspace(agent) && findSolo(home, agent.name);
    if (solo) await dropPassedKept(asTeam(home, solo), agent.name, before);
  }
}

async function noteOutcome({ db }: Context, team: Team, { removed, kept }: Pruned, cleared: boolean): Promise<void> {
  // A new team may have taken the name meanwhile.
  if ((await findTeam(db, team.name))?.createdAt !== team.createdAt) return;
  const pruneTried = { at: Date.now(), cleared: cleared && !kept.some(({ failed }) => failed) };
  await changeSettings(db, team.name, { pruneTried });
  if (removed.length === 0) return;
  const text = `it was archived long ago, so drover removed ${listSome(removed.map(({ what }) => what))}`;
  await record(db, aboutTeam(team), { event: 'pruned', text });
}

/** Deletes the refs under `kept/` whose commits are older than `before`, and which that of the branch's tip holds too. */
async function dropPassedKept({ repo, name }: Team, branch: string, before: number): Promise<void> {
  const own = [branch, unfinishedBranch({ agent: branch, id: 0 })].map((each) => `refs/heads/${each}`);
  const refs = await readRefs(repo, [...own, teamRef(name, 'kept/')]).catch(() => null);
  const tips = own.flatMap((each) => refs?.get(each)?.commit ?? []);
  const holders = tips.filter((tip) => refs?.has(teamRef(name, `kept/${tip}`))).map((tip) => `--merged=${tip}`);
  if (holders.length === 0) return;
  const format = '--format=%(refname) %(objectname) %(committerdate:unix)';
  const passed = (await gitList(repo, ['for-each-ref', format, ...holders, teamRef(name, 'kept/')]))
    .map((line) => line.split(' '))
    .filter(([, commit = '', seconds]) => !tips.includes(commit) && Number(seconds) * 1000 < before);
  const input = passed.map(([ref, commit]) => `delete ${ref} ${commit}\n`).join('');
  if (input !== '') await git(repo, ['update-ref', '--stdin'], { input });
}
