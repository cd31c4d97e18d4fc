import { asCaller, checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import type { Environment } from '../../providers/provider.ts';
import { listAgents, updateAgent } from '../../store/agents.ts';
import { getHost } from '../../store/hosts.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import type { Team, TeamSettings } from '../../store/schema.ts';
import { changeSettings, getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { messageOf } from '../../system/errors.ts';
import { closePane, openSession } from '../../system/tmux/open.ts';
import { listPanes } from '../../system/tmux/panes.ts';
import { describePushing, following } from '../tasks/following.ts';
import { logPath, logSession, realFolder, teamEnvironment } from '../workspace/layout.ts';
import { choosesNoVerify, commandOr } from './checks.ts';
import { writeFolder } from './folder.ts';
import { refuseUnlessRunning } from './operate.ts';
import { checkAutoPr } from './pr-checks.ts';

/** A setting that is undefined stays as it is. */
export interface AttachRequest {
  provider?: string | undefined;
  tick?: number | undefined;
  verifyCommand?: string | undefined;
  gatesOff?: TeamSettings['gatesOff'];
  autoPr?: boolean | undefined;
  followPr?: boolean | undefined;
  env: Environment;
}

export interface Attached {
  dir: string;
  verifyCommand: string | null;
  /** What drover will push unasked; null if nothing. */
  pushes: string | null;
  warnings: string[];
}

/** Turns recovery and the automatic finalize on. Nobody is restarted. */
export async function attachWatchdog(ctx: Context, name: string, request: AttachRequest): Promise<Attached> {
  await checkFence(ctx.db, ctx.caller);
  const known = await getTeam(ctx.db, name);
  refuseUnlessRunning(known);
  const proposes = request.autoPr || request.followPr;
  const warnings = proposes ? await checkAutoPr(withRequest(ctx, known, request), teamEnvironment(ctx.home, name)) : [];
  if (request.provider !== undefined && !known.settings.providers.includes(request.provider))
    warnings.push(`--provider changes nothing: drover launched the members of ${name}, and knows their programs.`);

  const team = await atomically(ctx.db, async (tx) => {
    const before = await getTeam(tx, name);
    const after = withRequest(ctx, before, request);
    const retest = after.settings.verifyCommand !== before.settings.verifyCommand;
    await updateTeam(tx, name, { settings: after.settings, ...(retest && { baseline: null }) });
    for (const member of request.tick === undefined ? [] : await listAgents(tx, { team: name }))
      await updateAgent(tx, member, { spec: { ...member.spec, tick: after.settings.member.tick } });
    if (!before.settings.watchdog)
      await record(tx, aboutTeam(after), { event: 'watchdog-on', text: `turned on by ${ctx.caller?.name ?? PERSON}` });
    return after;
  });
  await wakeWatchdog(ctx);
  await writeFolder(ctx, name);
  await openLogSession(ctx, team);
  const { mode } = await getHost(ctx.db, team.host);
  if (mode !== 'on') warnings.push(`The watchdog is ${mode}, so nothing is recovered until: drover watchdog start`);
  const { verifyCommand } = team.settings;
  return { dir: realFolder(ctx.home, team), verifyCommand, pushes: describePushing(team), warnings };
}

/** Turns recovery and the automatic finalize off for one team. Its mail and dispatch go on, as do all other teams. */
export async function detachWatchdog(ctx: Context, name: string): Promise<void> {
  const team = await asCaller(ctx, async (tx) => {
    const before = await getTeam(tx, name);
    if (before.settings.watchdog)
      await record(tx, aboutTeam(before), {
        event: 'watchdog-off',
        text: `turned off by ${ctx.caller?.name ?? PERSON}`,
      });
    return changeSettings(tx, name, { watchdog: false });
  });
  await writeFolder(ctx, name);
  await closeLogSession(ctx, team);
  await wakeWatchdog(ctx);
}

function withRequest(ctx: Context, team: Team, request: AttachRequest): Team {
  const { tick, verifyCommand, gatesOff, autoPr, followPr } = request;
  const { settings } = team;
  const changes = {
    watchdog: true,
    member: { ...settings.member, tick: tick ?? settings.member.tick },
    verifyCommand: commandOr(verifyCommand, () => settings.verifyCommand),
    ...(verifyCommand !== undefined && { untested: choosesNoVerify(ctx, verifyCommand) }),
    ...(gatesOff && { gatesOff }),
    autoPr: autoPr ?? settings.autoPr,
    ...(followPr !== undefined && (followPr ? following(team) : { followPr })),
  };
  return { ...team, settings: { ...settings, ...changes } };
}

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
