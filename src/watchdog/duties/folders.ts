import type { Context } from '../../agents/context.ts';
import type { Team } from '../../store/schema.ts';
import { writeFolder } from '../../swarm/team/folder.ts';
import { keepOnly } from '../../system/recent.ts';
import { tryEach } from '../jobs.ts';
import type { PeriodicDuty, World } from '../world.ts';

/** Keeps the teams' folders up to date. While nothing changes it costs two empty queries, and writes nothing. */
export function folderDuty(ctx: Context): PeriodicDuty {
  const seen = { journal: 0, messages: 0 };
  /** How each team stood when its folder was last written. */
  const written = new Map<string, string>();

  const run = async (world: World): Promise<void> => {
    for (const table of ['journal', 'messages'] as const) {
      // On the first run every folder is written, so only the newest row matters.
      const fresh = ctx.db
        .selectFrom(table)
        .select(['team', 'seq'])
        .where('seq', '>', seen[table])
        .orderBy('seq', 'desc');
      for (const { team, seq } of await (written.size === 0 ? fresh.limit(1) : fresh).execute()) {
        seen[table] = Math.max(seen[table], seq);
        if (team !== null) written.delete(team);
      }
    }
    const own = world.teams.filter(({ host }) => host === ctx.home.host);
    keepOnly(new Set(own.map(({ name }) => name)), written);
    await tryEach(own, (team) => refresh(ctx, world, team, written));
  };
  return { name: 'folders', everyMs: 1000, onChange: true, run };
}

async function refresh(ctx: Context, world: World, team: Team, written: Map<string, string>): Promise<void> {
  const members = world.agents.filter((agent) => agent.team === team.name);
  const stamp = JSON.stringify([
    team.status,
    team.settings,
    members.map(({ name, state }) => [name, state, world.attempts.get(name)?.id]),
  ]);
  if (written.get(team.name) === stamp) return;
  await writeFolder(ctx, team.name);
  written.set(team.name, stamp);
}
