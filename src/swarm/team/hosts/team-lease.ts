import type { Context } from '../../../agents/context.ts';
import { findLease } from '../../../store/hosts.ts';
import { record } from '../../../store/journal.ts';
import type { Db, Team } from '../../../store/schema.ts';
import { isElsewhere } from '../../../store/sharing.ts';
import { openAttempts } from '../../../store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { isoTime } from '../../../system/clock.ts';
import { writeWhole } from '../../../system/files.ts';
import { finalizedPath } from '../../../system/home.ts';

// A team is run by its `host`, for as long as that host's lease lasts. Each write that only that host may make checks
// the column in its own transaction, so a host that has been replaced changes nothing.

/** Takes over a team whose host is silent, or gives one back to the host that a person runs it from. */
export async function passTeamOn(ctx: Context, seen: Team, silent: ReadonlySet<string>): Promise<void> {
  const own = ctx.home.host;
  const move = async (db: Db, team: Team): Promise<[to: string, why: string] | null> => {
    const { spread } = team.settings;
    if (!spread?.clones[own] || team.status === 'creating' || team.verdict !== null) return null;
    if (team.host !== own) {
      const gone = silent.has(team.host) && !(await findLease(db, team.host))?.live;
      return gone ? [own, `host ${team.host} is silent`] : null;
    }
    if (spread.preferred === own || team.operator !== null) return null;
    const busy = (await openAttempts(db, { team: team.name })).some(({ phase }) => phase === 'verifying');
    return !busy && (await findLease(db, spread.preferred))?.live ? [spread.preferred, 'it is back'] : null;
  };
  if (!(await move(ctx.db, seen))) return;
  await atomically(ctx.db, async (tx) => {
    const team = await getTeam(tx, seen.name);
    const next = await move(tx, team);
    if (next) await moveTeam(ctx, tx, team, ...next);
  });
}

/** Any host that has a clone can have the team, and keeps it. */
export async function bringTeamHere(ctx: Context, name: string): Promise<void> {
  const own = ctx.home.host;
  if (!(await getTeam(ctx.db, name)).settings.spread?.clones[own]) return;
  await atomically(ctx.db, async (tx) => {
    const team = await getTeam(tx, name);
    const { spread } = team.settings;
    if (!spread || team.status === 'creating' || team.status === 'archived') return;
    await changeSettings(tx, name, { spread: { ...spread, preferred: own } });
    if (isElsewhere(ctx.db, team)) await moveTeam(ctx, tx, team, own, 'a command was run there');
  });
}

export async function moveTeam(ctx: Context, tx: Db, team: Team, host: string, why: string): Promise<void> {
  await updateTeam(tx, team.name, { host, repo: team.settings.spread?.clones[host] ?? team.repo, operator: null });
  await record(tx, { host, team: team.name }, { event: 'team-moved', text: `host ${host} runs the team now: ${why}` });
  // Without this file its watchdog would finalize the team a second time.
  if (team.verdict && host === ctx.home.host)
    writeWhole(finalizedPath(ctx.home, team.name), `${isoTime(team.verdict.at)}\n`);
}
