import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { changeSpec, checkFolder, defaultSpec, type SpecChanges } from '../../agents/launch/spec.ts';
import { permitMembers } from '../../agents/permit.ts';
import { withGrants } from '../../agents/sandbox/grants.ts';
import type { Environment } from '../../providers/provider.ts';
import type { Team, TeamSettings } from '../../store/schema.ts';
import type { NewTask } from '../../store/tasks.ts';
import { DroverError } from '../../system/errors.ts';
import { checkName } from '../../system/names.ts';
import { detectSetupCommand, detectVerifyCommand } from '../../system/project.ts';
import { plainText } from '../../system/text.ts';
import { requireTool } from '../../system/tmux/install.ts';
import type { Understood } from '../sources/contract.ts';
import { readSource, type SourceRequest, sourceOf } from '../sources/index.ts';
import { mostSideBySide } from '../tasks/width.ts';
import { workspaceOf } from '../workspace/index.ts';
import { isWorker, MAX_WORKERS } from '../workspace/layout.ts';
import { findFolders, inspectRepository } from '../workspace/repository.ts';
import { checkSigning } from '../workspace/signing.ts';
import { canBeHeld, checkPrices, withTeamBudgets } from './budgets.ts';
import {
  checkMembers,
  checkPlaces,
  checkRoom,
  choosesNoVerify,
  commandOr,
  keyWarnings,
  warningsFor,
} from './checks.ts';
import { describeMember, describeReviewer, type Member } from './members.ts';
import { checkAutoPr } from './pr-checks.ts';
import { checkTeamReserve, withCreatorsReserve } from './reserve.ts';
import { checkCanRename, earlierTeams } from './reuse-name.ts';
import { chooseReviewer } from './review/choose.ts';

export interface SwarmRequest {
  source: SourceRequest;
  name?: string | undefined;
  providers: string[];
  isolation: TeamSettings['isolation'];
  workers: number;
  leader: boolean;
  /** The reviewer's program, or true to have one chosen. */
  review?: string | true | undefined;
  /** The hosts to spread the workers over. */
  hosts?: string[] | undefined;
  /** Undefined is detected from the project; an empty command, or `:`, is none. */
  verifyCommand?: string | undefined;
  setupCommand?: string | undefined;
  /** Laid over the defaults. */
  settings: Partial<
    Pick<
      TeamSettings,
      | 'verify'
      | 'verifyReport'
      | 'gatesOff'
      | 'watchdog'
      | 'freshContext'
      | 'taskTimeout'
      | 'until'
      | 'failover'
      | 'budget'
      | 'taskBudget'
      | 'useLoop'
      | 'autoPr'
      | 'followPr'
    >
  >;
  member: SpecChanges;
  env: Environment;
  socket: string;
}

/** All that creating a swarm would make. */
export interface Blueprint {
  team: Team;
  tasks: NewTask[];
  /** How the tasks were read, and the most of them that can run at once. Absent until a goal is planned. */
  understood?: Understood & { sideBySide: number };
  members: Member[];
  env: Environment;
  warnings: string[];
}

const MAX_TEAM_NAME = 64 - `-agent-${MAX_WORKERS}`.length;

/** Checks everything that can be checked, and changes nothing. `confirmVerify` may replace a detected command. */
export async function drawBlueprint(
  ctx: Context,
  request: SwarmRequest,
  confirmVerify?: (detected: string | null) => Promise<string>,
): Promise<Blueprint> {
  if (!Number.isInteger(request.workers) || request.workers < 1 || request.workers > MAX_WORKERS) {
    throw new DroverError('usage', `--agents takes a number from 1 to ${MAX_WORKERS}.`);
  }
  if (request.name !== undefined && checkName(request.name, 'team').length > MAX_TEAM_NAME) {
    throw new DroverError(
      'usage',
      `a team's name may have ${MAX_TEAM_NAME} characters, to leave room for its members' names.`,
    );
  }
  checkSettings(ctx, request);
  await Promise.all([requireTool('git'), requireTool('tmux')]);
  const dir = checkFolder(request.member.cwd ?? '.');
  const { repo, baseBranch, baseCommit } = await inspectRepository(dir);
  const folders = await findFolders(dir, { repo, baseCommit }, request.setupCommand === undefined);
  const project = join(repo, folders?.work ?? '');
  const { source, understood, preamble, tasks, warnings } = await readSource(ctx, request.source, repo, request.env);
  const verifyCommand = request.verifyCommand ?? (await confirmVerify?.(detectVerifyCommand(project)));

  const base = defaultSpec(repo, { permissions: 'sandbox', ...ctx.config.swarm });
  const settings: TeamSettings = {
    isolation: request.isolation,
    member: withGrants(changeSpec(base, { ...request.member, cwd: repo }), ctx.config.sandbox, request.env),
    providers: request.providers.map((name) => ctx.provider(name).name),
    workers: request.workers,
    verifyCommand: commandOr(verifyCommand, () => detectVerifyCommand(project)),
    setupCommand: commandOr(request.setupCommand, () => detectSetupCommand(join(repo, folders?.setup ?? ''))),
    ...(choosesNoVerify(ctx, verifyCommand) && { untested: true }),
    ...(folders && { folders }),
    ...(ctx.caller && { creator: ctx.caller.name }),
    verify: 'each',
    watchdog: true,
    freshContext: false,
    taskTimeout: ctx.config.timings.taskTimeout,
    until: null,
    failover: null,
    useLoop: false,
    autoPr: false,
    ...Object.fromEntries(Object.entries(request.settings).filter(([, value]) => value !== undefined)),
  };
  Object.assign(settings, await withTeamBudgets(ctx, settings));
  settings.member = await withCreatorsReserve(ctx, settings.member);
  if (settings.followPr) settings.autoPr = true;
  permitMembers(ctx.caller, settings.member);
  if (settings.verifyReport !== undefined && settings.verifyCommand === null)
    throw new DroverError('usage', '--verify-report needs a command that writes it. Give one with --verify-cmd.');
  const team: Team = {
    name: request.name ?? teamNameFor(baseBranch),
    host: ctx.home.host,
    status: 'creating',
    operator: null,
    repo,
    baseBranch,
    baseCommit,
    accepted: baseCommit,
    source,
    preamble: [preamble, plainText(request.member.prompt ?? '')].filter(Boolean).join('\n\n'),
    settings,
    baseline: null,
    sealed: true,
    held: false,
    verdict: null,
    createdAt: Date.now(),
  };
  if (!workspaceOf(team).isolated && baseBranch === null) {
    const why = `${repo} is on no branch, so workers that share it have none to commit to.`;
    throw new DroverError('usage', why, 'Switch to a branch, or use --isolation worktree.');
  }
  if (sourceOf(team).goal) team.sealed = false;
  else if (tasks.every(({ status }) => status === 'done'))
    warnings.push(
      `Every task is done ${understood?.leftOut.length ? 'or left out' : 'already'}, so the team will only write its report.`,
    );
  const sideBySide = mostSideBySide(tasks);
  if (sideBySide > 0 && sideBySide < request.workers) {
    const spare = `There are more workers than the plan can use: of ${request.workers}, at most ${sideBySide} will work at a time.`;
    const isOrdered = source.kind === 'plan' && understood?.order !== 'parallel' && tasks.length > sideBySide;
    const orElse = isOrdered ? ', or --order parallel if the tasks need not wait for each other' : '';
    warnings.push(`${spare} Give --agents ${sideBySide}${orElse}.`);
  }
  const earlier = await earlierTeams(ctx, team.name);
  if (earlier.teams.length > 0) settings.round = earlier.teams.length + 1;
  for (const old of earlier.inTheWay) warnings.push(await checkCanRename(ctx, old, team));
  const slots = Array.from({ length: request.workers + 1 }, (_, slot) => slot).slice(request.leader ? 0 : 1);
  const members = slots.map((slot) => describeMember(ctx.home, team, slot, request.socket));
  if (request.review !== undefined) {
    const fitsBudget = (provider: string): Promise<boolean> =>
      canBeHeld(ctx, team, describeReviewer(ctx.home, team, provider, request.socket), request.env);
    const workers = members.filter(isWorker);
    const { reviewer, warning } = await chooseReviewer(ctx, request.review, workers, request.env, fitsBudget);
    settings.reviewer = reviewer;
    members.push(describeReviewer(ctx.home, team, reviewer, request.socket));
    if (warning) warnings.push(warning);
  }
  await checkPrices(ctx, settings, members, request.env);
  const placed = request.hosts
    ? await (await import('./hosts/place.ts')).spreadTeam(ctx, team, members, request.hosts)
    : { team, members, warnings: [] };
  const own = placed.members.filter(({ host }) => host === team.host);
  await checkRoom(ctx, team, members);
  // Otherwise that is checked once the archived team has made way.
  if (earlier.inTheWay.length === 0) await checkPlaces(ctx, team, own);
  await checkMembers(ctx, team, own, request);
  warnings.push(...(await checkAutoPr(team, request.env)), ...(await checkSigning(team, request.env)));
  warnings.push(...(await checkTeamReserve(ctx, team, placed.members, request.env, request.member.reserve)));
  warnings.push(...keyWarnings(ctx, team, request.env));
  return {
    ...placed,
    tasks,
    ...(understood && { understood: { ...understood, sideBySide } }),
    env: request.env,
    warnings: [...warnings, ...placed.warnings, ...(await warningsFor(team, own.length))],
  };
}

function checkSettings(ctx: Context, { source, providers, leader, settings, review, isolation }: SwarmRequest): void {
  const { useLoop, failover = null, taskTimeout, verifyReport } = settings;
  for (const name of [...providers, ...(failover === null ? [] : [failover])]) ctx.provider(name);
  const fault = [
    source.kind === 'goal' && !leader && '--goal needs a leader to plan it, so it cannot go with --no-leader.',
    useLoop && !leader && '--use-loop is for the leader, so it cannot go with --no-leader.',
    useLoop && providers[0] !== 'claude' && `--use-loop needs a Claude leader, and this one is ${providers[0]}.`,
    providers.every((name) => name === failover) && `--failover must name another provider than ${failover}.`,
    failover !== null && settings.watchdog === false && '--failover is a recovery, so it cannot go with --no-watchdog.',
    verifyReport?.trim() === '' && '--verify-report needs a glob, such as "reports/*.xml".',
    /^(\/|~)/.test(verifyReport ?? '') &&
      '--verify-report is read in a clone, so give its glob from the folder that verify runs in, such as "reports/*.xml".',
    review !== undefined &&
      isolation === 'shared' &&
      '--review needs --isolation worktree: in a shared checkout, work is on your branch before anyone could reject it.',
    taskTimeout === 0 && '--task-timeout must be longer than 0s.',
  ].find(Boolean);
  if (fault) throw new DroverError('usage', fault);
}

function teamNameFor(branch: string | null): string {
  const slug = (branch ?? '')
    .replace(/^(feat|fix|chore|docs|test|refactor)\//, '')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 18)
    .replace(/^-|-$/g, '');
  return slug === '' ? `swarm-${Math.floor(Date.now() / 1000)}` : `swarm-${slug}-${randomBytes(2).toString('hex')}`;
}
