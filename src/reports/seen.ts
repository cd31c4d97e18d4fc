import type { Context } from '../agents/context.ts';
import { markMailSeen } from '../store/messages.ts';
import { markReported } from '../store/notifications.ts';
import { awaitsLook } from '../store/retention.ts';
import type { Message } from '../store/schema.ts';
import { changeSettings, listTeams } from '../store/teams.ts';
import { takesWrites } from '../store/writable.ts';
import type { Night } from './night/gather.ts';

// Notes what a person has been shown, which may then be pruned when it is old. JSON is for scripts, and does not count.

export function noteReportShown(ctx: Context, night: Night): Promise<void> {
  return note(ctx, async () => {
    const [from, to] = [Date.parse(night.from), Date.parse(night.to)];
    await markReported(ctx.db, from, to);
    await markTeams(ctx, night.teams, to);
  });
}

export function noteTeamsShown(ctx: Context, teams: readonly { team: string }[]): Promise<void> {
  return note(ctx, () => markTeams(ctx, teams, Date.now()));
}

export function noteMailShown(ctx: Context, messages: readonly Message[]): Promise<void> {
  return note(ctx, () => markMailSeen(ctx.db, messages));
}

/** A store that takes no writes only keeps things for longer. */
async function note({ db, caller }: Context, write: () => Promise<void>): Promise<void> {
  if (!caller && (await takesWrites(db).catch(() => false))) await write().catch(() => {});
}

async function markTeams({ db }: Context, shown: readonly { team: string }[], seenAt: number): Promise<void> {
  for (const each of await listTeams(db, { archived: true }))
    if (awaitsLook(each) && shown.some(({ team }) => team === each.name))
      await changeSettings(db, each.name, { seenAt });
}
