import type { Context } from '../../../agents/context.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import type { Team } from '../../../store/schema.ts';
import { changeSettings, moveAccepted, updateTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { contains } from '../../../system/git.ts';
import { baseTip } from '../survey.ts';
import { localSide, remoteSide } from './meet.ts';

/**
 * Undoes drover's own merges of a commit that has since been amended, rebased or removed, if no work was accepted on top
 * of them. That spares landing a rebased copy, whose commits have other ids than those in the report.
 */
export async function takeBack(ctx: Context, team: Team): Promise<void> {
  const { repo, accepted, settings } = team;
  const { unmerged, broughtIn = [] } = settings;
  if (unmerged?.merged !== accepted || settings.reverting) return;
  const tip = await baseTip(team);
  const sides = [tip === null ? null : localSide(team, tip), await remoteSide(team)];
  for (const { commit, from, host } of broughtIn) {
    const side = sides.find((each) => each?.from === from && host === team.host);
    if (!side || (await contains(repo, side.commit, commit))) continue;
    if (!(await contains(repo, accepted, commit)) || (await contains(repo, unmerged.accepted, commit))) continue;
    return atomically(ctx.db, async (tx) => {
      if (!(await moveAccepted(tx, team, unmerged.accepted))) return;
      await changeSettings(tx, team.name, { base: unmerged.base });
      await updateTeam(tx, team.name, { baseline: null });
      const text = `${from} no longer has ${commit.slice(0, 10)}, so that was taken back out of the accepted work`;
      await record(tx, aboutTeam(team), { event: 'brought-in', text, detail: { commit, from, undone: true } });
    });
  }
}
