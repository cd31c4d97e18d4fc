import type { Context } from '../../../agents/context.ts';
import { listAgents, ownWorkspace } from '../../../store/agents.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import type { Team } from '../../../store/schema.ts';
import { changeSettings, findTeam, listTeams } from '../../../store/teams.ts';
import { listSome } from '../../../system/text.ts';
import { asTeam, findSolo } from '../../solo/solo.ts';
import { dropPassedSoloRefs } from '../../workspace/passed-refs.ts';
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
    host === home.host && !pruned?.whole && (!last || (!last.cleared && Math.abs(Date.now() - last.at) > AGAIN_MS));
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
    if (solo) await dropPassedSoloRefs(asTeam(home, solo), agent.name);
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
