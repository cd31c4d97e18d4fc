import { checkFence } from '../../../agents/caller.ts';
import type { Context } from '../../../agents/context.ts';
import { startingInTurn } from '../../../agents/lifecycle/ready.ts';
import { Observer } from '../../../agents/observe/observer.ts';
import { wakeWatchdog } from '../../../agents/wake.ts';
import type { Environment } from '../../../providers/provider.ts';
import { listAgents } from '../../../store/agents.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import { PERSON } from '../../../store/messages.ts';
import type { Agent, Db, Task, Team } from '../../../store/schema.ts';
import type { Budgets } from '../../../store/tables/budgets.ts';
import { listAttempts, listTasks } from '../../../store/tasks.ts';
import { assignsTasks, getTeam, listTeams, reopenTeam, updateTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { localTime } from '../../../system/clock.ts';
import { DroverError, messageOf } from '../../../system/errors.ts';
import { isDirectory } from '../../../system/files.ts';
import { currentBranch } from '../../../system/git.ts';
import { present } from '../../../system/text.ts';
import { apply } from '../../tasks/apply.ts';
import { readyTasks } from '../../tasks/graph.ts';
import { isPastDeadline } from '../../tasks/snapshot.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { teamEnvironment } from '../../workspace/layout.ts';
import { changeBudgets, checkNewBudgets } from '../budgets.ts';
import { startWatchingCheckout } from '../checkout-watch.ts';
import { briefLeader, bringUp } from '../create.ts';
import { writeFolder } from '../folder.ts';
import { operateOnTeam } from '../operate.ts';
import { changeReserve, checkTeamReserve } from '../reserve.ts';
import { SHUT_DOWN, stopMembers } from '../shutdown.ts';
import { openLogSession } from '../watching.ts';
import { findAbsent, readyMembers } from './members.ts';

export interface ResumeRequest extends Budgets {
  until?: number | undefined;
  reserve?: number | undefined;
  env: Environment;
  /** Is told what takes time, and what the person should know. */
  tell: (text: string) => void;
}

export interface Resumed {
  team: Team;
  /** False if it was running, with all its members and time left. */
  resumed: boolean;
  /** What became of its `--until` time; null if it has none, and had none. */
  deadline: string | null;
  /** What it may spend now; null if that was not changed. */
  budgets: string | null;
  members: Agent[];
  /** Why each member that did not come up did not. */
  failures: unknown[];
}

/**
 * Brings back a team that was shut down or ran out of time. All that can fail is done first, while the team stays as it
 * is. One transaction then sets it running and asks for every launch, which the watchdog or a second run would finish.
 */
export async function resumeSwarm(ctx: Context, name: string, request: ResumeRequest): Promise<Resumed> {
  await checkFence(ctx.db, ctx.caller);
  refuseIfClosed(await getTeam(ctx.db, name));
  const outcome = await operateOnTeam(ctx, name, () => reopen(ctx, name, request));
  await wakeWatchdog(ctx);
  const [observer, inTurn] = [new Observer(ctx), startingInTurn(ctx)];
  const starting = (await listAgents(ctx.db, { team: name })).filter(({ state }) => state === 'starting');
  const results = await Promise.allSettled(
    starting.map((each) => inTurn(each, () => bringUp(ctx, each.name, observer))),
  );
  const team = await getTeam(ctx.db, name);
  await writeFolder(ctx, name);
  if (team.settings.watchdog && team.status === 'running') await openLogSession(ctx, team);
  await wakeWatchdog(ctx);
  const failures = results.flatMap((result) => (result.status === 'rejected' ? result.reason : []));
  return { ...outcome, team, members: await listAgents(ctx.db, { team: name }), failures };
}

async function reopen(
  ctx: Context,
  name: string,
  request: ResumeRequest,
): Promise<Pick<Resumed, 'resumed' | 'deadline' | 'budgets'>> {
  const found = await getTeam(ctx.db, name);
  await refuseIfUnfit(ctx, found);
  await checkNewBudgets(ctx, found, request);
  const members = await listAgents(ctx.db, { team: name });
  const env = { ...teamEnvironment(ctx.home, name), ...(found.status === 'shutdown' && request.env) };
  for (const warning of await checkTeamReserve(ctx, found, members, env, request.reserve)) request.tell(warning);
  // A shutdown may have been cut short. A host that is silent does its part when it is back.
  if (found.status === 'shutdown')
    await stopMembers(ctx, name).catch((error: unknown) => {
      if (!(error instanceof DroverError && error.kind === 'timeout')) throw error;
      request.tell(messageOf(error));
    });
  const absent = await findAbsent(ctx, found);
  const resumed = found.status === 'shutdown' || absent.length > 0 || isPastDeadline(found, Date.now());
  const resumedAt = found.status === 'shutdown' ? Date.now() : found.settings.resumedAt;
  const launch = await readyMembers(ctx, { ...found, settings: { ...found.settings, resumedAt } }, absent, request);
  if (resumed) await startWatchingCheckout(ctx, found);

  return atomically(ctx.db, async (tx) => {
    const team = await getTeam(tx, name);
    if (team.status !== found.status) throw new DroverError('refused', `team ${name} has just been shut down.`);
    const until = request.until ?? (isPastDeadline(team, Date.now()) ? null : team.settings.until);
    const deadline = describeDeadline(team, until);
    if (!resumed && until === team.settings.until)
      return { resumed, deadline, budgets: await changeLimits(ctx, tx, name, request) };
    const { shutdown: _shutdown, remaking: _remaking, failedSteps: _failedSteps, ...kept } = team.settings;
    const baseline = team.baseline === 'not_run' ? null : team.baseline;
    await updateTeam(tx, name, { status: 'running', baseline, settings: { ...kept, until, resumedAt } });
    const text = present([`${resumed ? 'resumed' : 'given another time'} by ${PERSON}.`, deadline]).join(' ');
    await record(tx, aboutTeam(team), { event: 'resumed', text });
    if (resumed) await reopenTeam(tx, name);
    await launch(tx);
    if (team.status === 'shutdown') {
      await giveTasksBack(ctx, tx, team);
      await briefLeader(ctx, tx, team);
    }
    return { resumed, deadline, budgets: await changeLimits(ctx, tx, name, request) };
  });
}

async function changeLimits(ctx: Context, tx: Db, name: string, request: ResumeRequest): Promise<string | null> {
  const said = [await changeBudgets(ctx, tx, name, request), await changeReserve(ctx, tx, name, request.reserve)];
  return present(said).join(' ') || null;
}

function describeDeadline({ settings: { until: before } }: Team, until: number | null): string | null {
  if (until !== null)
    return `It starts no work after ${localTime(until)}${before === null || before === until ? '' : `, in place of its --until time ${localTime(before)}`}.`;
  return before === null
    ? null
    : `Its --until time (${localTime(before)}) has passed and is lifted, so it has no time limit.`;
}

/** Each task that the shutdown took goes to the worker that had it, whose folder and conversation still have the work. */
async function giveTasksBack(ctx: Context, tx: Db, { name, settings: { shutdown } }: Team): Promise<void> {
  const history = await listAttempts(tx, name);
  const workers = await listAgents(tx, { team: name });
  const takenFrom = ({ id }: Task): Agent | undefined => {
    const last = history.findLast(({ task }) => task === id);
    if (last?.outcome !== 'released' || (last.endedAt ?? 0) < (shutdown?.at ?? 1)) return undefined;
    return workers.find((each) => each.name === last.agent);
  };
  // Earlier releases counted that attempt, and blocked the task if it was its last.
  for (const task of shutdown?.refunds ? [] : await listTasks(tx, name)) {
    const isSpent = task.status === 'blocked' && task.reason?.startsWith(`${SHUT_DOWN.reason}; `);
    if (!isSpent && !(task.status === 'open' && task.reason === SHUT_DOWN.reason)) continue;
    const changes = { status: 'open', reason: SHUT_DOWN.reason, attempts: Math.max(task.attempts - 1, 0) } as const;
    await apply(ctx, tx, task, { kind: 'followed', changes });
  }
  const busy = new Set(history.flatMap(({ agent, phase }) => (phase === 'ended' ? [] : agent)));
  for (const task of readyTasks(await listTasks(tx, name))) {
    const worker = takenFrom(task);
    if (worker && !busy.has(worker.name) && (await apply(ctx, tx, task, { kind: 'claimed', worker: worker.name })))
      busy.add(worker.name);
  }
}

function refuseIfClosed({ name, status }: Team): void {
  if (status === 'creating') throw new DroverError('refused', `team ${name} is still being created.`);
  if (status !== 'archived') return;
  throw new DroverError(
    'refused',
    `team ${name} is archived and its members are forgotten, so it cannot be resumed.`,
    `Keep its work with \`drover swarm merge-worktrees ${name}\`, and start another team for the rest.`,
  );
}

async function refuseIfUnfit(ctx: Context, team: Team): Promise<void> {
  const { name, repo, baseBranch, source } = team;
  refuseIfClosed(team);
  if (!assignsTasks(team))
    throw new DroverError(
      'refused',
      `team ${name} was taken over, so only the tool that made it can start its members.`,
    );
  if (!isDirectory(repo)) throw new DroverError('refused', `the repository of team ${name} is gone from ${repo}.`);
  if (!workspaceOf(team).isolated && (await currentBranch(repo)) !== baseBranch)
    throw new DroverError(
      'refused',
      `the workers share ${repo}, which is no longer on ${baseBranch}.`,
      'Switch back to that branch, then run this again.',
    );
  const rival = (await listTeams(ctx.db)).find(
    ({ name: other, status, source: its }) =>
      other !== name &&
      status !== 'shutdown' &&
      its.kind === 'epic' &&
      source.kind === 'epic' &&
      its.dir === source.dir &&
      its.epic === source.epic,
  );
  if (rival)
    throw new DroverError(
      'refused',
      `team ${rival.name} now works on its epic.`,
      `Shut that down first: drover swarm shutdown ${rival.name}`,
    );
}
