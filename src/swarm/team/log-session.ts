import type { Context } from '../../agents/context.ts';
import { listAgents } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import type { Team } from '../../store/schema.ts';
import { messageOf } from '../../system/errors.ts';
import { closePane, openSession } from '../../system/tmux/open.ts';
import { listPanes } from '../../system/tmux/panes.ts';
import { logPath, logSession } from '../workspace/layout.ts';

// The session `<team>-watchdog` only shows the team's log. The watchdog runs outside tmux, so closing it stops nothing.

const SHOWN_LINES = '200';

/** Opens the session beside the team's members, unless it is open. A failure is only journalled. */
export async function openLogSession(ctx: Context, team: Team): Promise<void> {
  await open(ctx, team).catch((error: unknown) => {
    const text = `the log is not shown in tmux, only in ${logPath(ctx.home, team.name)}: ${messageOf(error)}`;
    return record(ctx.db, aboutTeam(team), { event: 'no-log-session', text });
  });
}

async function open(ctx: Context, team: Team): Promise<void> {
  const [member] = await listAgents(ctx.db, { team: team.name, host: ctx.home.host });
  if (!member) return;
  const [tmux, name, tag] = [ctx.tmux(member.socket), logSession(team.name), logTag(ctx, team)];
  const panes = (await listPanes(tmux)) ?? [];
  const own = panes.find((pane) => pane.tag === tag);
  if (own && !own.death) return;
  if (panes.some((pane) => pane.session === name && pane !== own))
    throw new Error(`a session named ${name} exists and is not drover's`);
  if (own) await closePane(tmux, own.id);
  await openSession(tmux, name, tag, { argv: ['tail', '-n', SHOWN_LINES, '-F', logPath(ctx.home, team.name)], tag });
}

export async function closeLogSession(ctx: Context, team: Team): Promise<void> {
  // Removed members count: they may be all that still says which server the team was on.
  const members = ctx.db.selectFrom('agents').where('team', '=', team.name).where('host', '=', ctx.home.host);
  for (const { socket } of await members.select('socket').distinct().execute()) {
    const tmux = ctx.tmux(socket);
    const own = (await listPanes(tmux).catch(() => null))?.find((pane) => pane.tag === logTag(ctx, team));
    // Closing the last pane ends the server, which may leave before it answers.
    if (own) await closePane(tmux, own.id).catch(() => {});
  }
}

/** No agent's name has a dot, so this is never taken for an agent's pane. */
function logTag(ctx: Context, team: Team): string {
  return `${ctx.home.id}:${team.name}.log`;
}
