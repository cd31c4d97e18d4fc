import { lstatSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Adoption, adoptAgent } from '../../agents/adopt/adopt.ts';
import { checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { defaultSpec } from '../../agents/launch/spec.ts';
import { findAgent, listAgents } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import type { Team } from '../../store/schema.ts';
import { changeSettings, findTeam, getTeam, inheritedBy } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { sourceOf } from '../../swarm/sources/index.ts';
import { commandOr } from '../../swarm/team/checks.ts';
import { checkAutoPr } from '../../swarm/team/pr-checks.ts';
import { type Attached, type AttachRequest, attachWatchdog } from '../../swarm/team/watching.ts';
import { logSession, memberName, saveTeamEnvironment } from '../../swarm/workspace/layout.ts';
import { inspectRepository } from '../../swarm/workspace/repository.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { isDirectory, readIfExists } from '../../system/files.ts';
import { git, resolveCommit } from '../../system/git.ts';
import { teamDir } from '../../system/home.ts';
import { checkName } from '../../system/names.ts';
import { processTable } from '../../system/process-table.ts';
import { family, identify } from '../../system/processes.ts';
import { detectSetupCommand, detectVerifyCommand } from '../../system/project.ts';
import { closePane } from '../../system/tmux/open.ts';
import { listPanes } from '../../system/tmux/panes.ts';
import { announceNewMail } from './inboxes.ts';
import { type AinbTeam, findAinbTeam, readAinbTeam } from './team-file.ts';

type Request = AttachRequest & { socket: string };

interface Seat {
  session: string;
  slot: number;
  provider: string;
}

interface Found {
  seats: Seat[];
  warnings: string[];
}

/** `adopted` are the members that are newly supervised. */
type Adopted = { adopted: string[]; warnings: string[] };

/** `attachWatchdog`, after taking the team over if it is ainb's. */
export async function attachOrTakeOver(ctx: Context, name: string, request: Request): Promise<Attached & Adopted> {
  await checkFence(ctx.db, ctx.caller);
  const known = await findTeam(ctx.db, checkName(name, 'team'));
  if (known && (known.status !== 'running' || !inheritedBy(known)))
    return { ...(await attachWatchdog(ctx, name, request)), adopted: [] };
  if (request.followPr)
    throw new DroverError('usage', `--follow-pr needs a team that drover created, and ${name} is none.`);
  const { adopted, warnings } = await takeOver(ctx, name, known, request);
  // A new team was stored with `autoPr` checked already.
  const autoPr = known ? request.autoPr : undefined;
  const attached = await attachWatchdog(ctx, name, { ...request, provider: undefined, autoPr });
  await announceNewMail(ctx, name, await listAgents(ctx.db, { team: name }));
  return { ...attached, adopted, warnings: [...warnings, ...attached.warnings] };
}

/**
 * Makes a team that ainb is running one of drover's, or adopts the members that such a team has gained since.
 * Nothing is typed and nobody is restarted. Its folder stays where it is, and drover's is a link to it.
 */
async function takeOver(ctx: Context, name: string, known: Team | null, request: Request): Promise<Adopted> {
  const dir = known && inheritedBy(known)?.dir;
  const ainb = dir ? readAinbTeam(name, dir) : await findAinbTeam(name);
  if (ainb.shutDown)
    throw new DroverError('refused', `ainb has shut team ${name} down, so there is nothing to take over.`);
  // Read first: once the team is stored, that file is drover's to write.
  const oldPid = Number(readIfExists(join(ainb.dir, 'watchdog.pid')));
  const { seats, warnings } = await findMembers(ctx, ainb, request);
  if (!known) {
    if (seats.length === 0)
      throw new DroverError(
        'failed',
        `no member of team ${name} can be taken over, so nothing was changed.`,
        ...warnings,
      );
    const team = await describeTeam(ctx, ainb, seats, request);
    warnings.push(...(await checkAutoPr(team, request.env)));
    if (ainb.autoPr && !request.autoPr)
      warnings.push('Its automatic pull request is now off. Turn it on with --auto-pr.');
    await store(ctx, team, ainb, request);
  }
  await changeSettings(ctx.db, name, { takenOver: { dir: ainb.dir, branches: branchesOf(ainb) } });

  const adopted: string[] = [];
  const { tick } = (await getTeam(ctx.db, name)).settings.member;
  for (const { session, slot, provider } of seats) {
    const options = { socket: request.socket, provider, member: { team: name, slot }, changes: { tick } };
    const { reason } = await adoptAgent(ctx, session, session, options);
    adopted.push(session);
    if (reason) warnings.push(`${session} is watched but cannot be restarted: ${reason}`);
  }
  // Only now, so that a take-over that fails leaves the team with the watchdog that it had.
  warnings.push(...(await retireOldWatchdog(ctx, name, oldPid, request.socket)));

  await sourceOf(await getTeam(ctx.db, name)).follow(ctx);
  const trouble = sourceOf(await getTeam(ctx.db, name)).tracker?.trouble;
  if (trouble) warnings.push(`The team is not finalized until its epic can be read: ${trouble.text}`);
  return { adopted, warnings };
}

/** The members that can be adopted, and a warning for each that cannot. It changes nothing. */
async function findMembers(ctx: Context, ainb: AinbTeam, { socket, provider }: Request): Promise<Found> {
  const { id: name } = ainb;
  if (provider !== undefined) ctx.provider(provider);
  const sessions = [ainb.leader ?? memberName(name, 0), ...ainb.workers.map(({ session }) => session)];
  const result: Found = { seats: [], warnings: [] };
  for (const [slot, session] of sessions.entries()) {
    try {
      // The file is writable by every agent, and must not bring a stranger's session under the team's shutdown.
      if (!session.startsWith(`${name}-`) || session === logSession(name))
        throw new Error("it is not named as a member's session is.");
      if ((await findAgent(ctx.db, session))?.team === name || result.seats.some((seat) => seat.session === session))
        continue;
      const trial = (named?: string): Promise<Adoption> =>
        adoptAgent(ctx, session, session, { socket, provider: named, dryRun: true });
      const found = await trial(provider).catch((error: unknown) => {
        if (provider !== undefined || ainb.provider === null) throw error;
        return trial(ainb.provider);
      });
      result.seats.push({ session, slot, provider: found.provider });
    } catch (error) {
      const hint = error instanceof DroverError ? (error.hints.find((each) => each.includes('--provider')) ?? '') : '';
      result.warnings.push(`${session} is left out: ${messageOf(error)} ${hint}`.trim());
    }
  }
  return result;
}

async function describeTeam(ctx: Context, ainb: AinbTeam, seats: readonly Seat[], request: Request): Promise<Team> {
  const { id: name } = ainb;
  if (ainb.epic === null) throw new DroverError('usage', `${join(ainb.dir, 'team.json')} names no epic.`);
  const beside = resolve(ainb.dir, '../../..');
  const inProject =
    join(beside, '.claude', 'swarm', name) === ainb.dir && (await inspectRepository(beside).catch(() => null));
  const checkout = ainb.checkout !== null && isDirectory(ainb.checkout) ? await inspectRepository(ainb.checkout) : null;
  const here = checkout || inProject || (await inspectRepository(process.cwd()));
  const { repo } = here;
  const baseBranch = ainb.baseBranch ?? here.baseBranch;
  const tip = baseBranch === null ? here.baseCommit : await resolveCommit(repo, `refs/heads/${baseBranch}`);
  if (tip === null)
    throw new DroverError('usage', `${repo} has no branch ${baseBranch}, which team ${name} started from.`);
  const baseCommit = await startingCommit(repo, tip, ainb);
  const tick = request.tick ?? (ainb.tickMinutes && ainb.tickMinutes * 60_000);
  const beadsDir = ainb.beadsDir ?? request.env.BEADS_DIR ?? '.beads';
  return {
    name,
    host: ctx.home.host,
    status: 'running',
    operator: null,
    repo,
    baseBranch,
    baseCommit,
    accepted: baseCommit,
    source: { kind: 'epic', epic: ainb.epic, dir: resolve(repo, beadsDir), swarm: null, trouble: null },
    preamble: '',
    settings: {
      isolation: ainb.isolation,
      member: { ...defaultSpec(repo, {}), tick },
      providers: [...new Set(seats.map(({ provider }) => provider))],
      workers: ainb.workers.length,
      verifyCommand: commandOr(request.verifyCommand ?? ainb.verifyCommand ?? undefined, () =>
        detectVerifyCommand(repo),
      ),
      setupCommand: detectSetupCommand(repo),
      verify: 'end',
      // Until its members are adopted it would look like a team that cannot go on.
      watchdog: false,
      freshContext: false,
      taskTimeout: ctx.config.timings.taskTimeout,
      until: null,
      failover: null,
      useLoop: false,
      autoPr: request.autoPr ?? false,
      takenOver: { dir: ainb.dir, branches: branchesOf(ainb) },
    },
    baseline: 'not_run',
    // Its tasks are unknown until the epic has been read.
    sealed: false,
    held: false,
    verdict: null,
    createdAt: Date.now(),
  };
}

/** ainb records no commit. It is where the workers' branches left the base, or where the base was when the team began. */
async function startingCommit(repo: string, tip: string, ainb: AinbTeam): Promise<string> {
  const branches: string[] = [];
  for (const branch of branchesOf(ainb)) branches.push((await resolveCommit(repo, `refs/heads/${branch}`)) ?? tip);
  if (branches.length > 0) return git(repo, ['merge-base', '--octopus', tip, ...branches]);
  if (ainb.createdAt === null) return tip;
  const before = `--min-age=${Math.floor(ainb.createdAt / 1000)}`;
  return (await git(repo, ['rev-list', '-1', '--first-parent', before, tip, '--'])) || tip;
}

/** Only branches named after the team count as its own, since `merge-worktrees` deletes them. */
function branchesOf({ id, workers }: AinbTeam): string[] {
  return workers.flatMap(({ branch }) => (branch?.startsWith(`${id}-`) ? branch : []));
}

function store(ctx: Context, team: Team, ainb: AinbTeam, { env }: Request): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    const link = teamDir(ctx.home, team.name);
    mkdirSync(dirname(link), { recursive: true, mode: 0o700 });
    if (!lstatSync(link, { throwIfNoEntry: false })) symlinkSync(ainb.dir, link);
    if (realpathSync(link) !== ainb.dir)
      throw new DroverError('refused', `${link} exists, and is not the folder of that team.`, 'Move it away first.');
    saveTeamEnvironment(ctx.home, team.name, env);
    await tx.insertInto('teams').values(team).execute();
    await record(tx, aboutTeam(team), { event: 'taken-over', text: `from ainb, in ${ainb.dir}` });
  });
}

/** Two watchdogs would both type. ainb's is closed only if its pane runs the process that its pid file names. */
async function retireOldWatchdog(ctx: Context, name: string, pid: number, socket: string): Promise<string[]> {
  const tmux = ctx.tmux(socket);
  const panes = ((await listPanes(tmux)) ?? []).filter(
    ({ session, tag }) => session === logSession(name) && tag === '',
  );
  const table = processTable.all();
  const old = panes.find((pane) => {
    const root = identify(pane.pid);
    return root !== null && family(root, table).some((each) => each.pid === pid);
  });
  if (old) {
    await closePane(tmux, old.id);
    await record(ctx.db, aboutTeam({ host: ctx.home.host, name }), {
      event: 'taken-over',
      text: "ainb's watchdog was ended",
    });
  }
  if (panes.every((pane) => pane === old)) return [];
  return [
    `The tmux session ${logSession(name)} was left alone, since watchdog.pid names no process in it. If it is ainb's watchdog, end it and run this again: tmux kill-session -t =${logSession(name)}`,
  ];
}
