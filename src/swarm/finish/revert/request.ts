import type { Context } from '../../../agents/context.ts';
import { wakeWatchdog } from '../../../agents/wake.ts';
import { redact } from '../../../store/redaction.ts';
import { isDropped, lastRevert } from '../../../store/reverts.ts';
import type { Db, Task, Team } from '../../../store/schema.ts';
import type { Revert, RevertRequest } from '../../../store/tables/reverts.ts';
import { getTask } from '../../../store/tasks.ts';
import { assignsTasks, changeSettings, getTeam, refuseIfPruned } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError, isPassing, messageOf } from '../../../system/errors.ts';
import { shellQuote } from '../../../system/shell.ts';
import { oneLine, plainText, present, requireText } from '../../../system/text.ts';
import { apply } from '../../tasks/apply.ts';
import { awaitsApproval } from '../../tasks/findings.ts';
import { isSettled } from '../../tasks/graph.ts';
import { scopedTask, type TaskScope, teamWith } from '../../tasks/scope.ts';
import { readTeam } from '../../tasks/snapshot.ts';
import { bringTeamHere } from '../../team/hosts/team-lease.ts';
import { operateOnTeam } from '../../team/operate.ts';
import { noteSetAside, passDeadline } from '../../team/planning.ts';
import { renewReport } from '../finalize.ts';
import { describeOutcome, type TakenOut } from './outcome.ts';
import { finishRevert, oweReport } from './step.ts';

/** `commit` is the task's commit as the person saw it. If it is another by now, nothing is done. */
type Seen = { commit?: string | null | undefined };

/** Takes a finished task out of the accepted work, to be redone from its commits. Only a person may call it. */
export function rejectTask(
  ctx: Context,
  scope: TaskScope,
  { note, commit }: { note: string } & Seen,
): Promise<TakenOut> {
  return takeOut(ctx, scope, { as: 'rejected', note: requireText(note, 'say what must change with --note.'), commit });
}

/** Takes a task out for good. Only a person may call it. */
export function dropTask(
  ctx: Context,
  scope: TaskScope,
  { reason = '', commit }: { reason?: string | undefined } & Seen = {},
): Promise<TakenOut> {
  return takeOut(ctx, scope, { as: 'dropped', note: plainText(reason).trim(), commit });
}

/** Asking twice is harmless, so the same command finishes one that was killed. */
async function takeOut(
  ctx: Context,
  scope: TaskScope,
  { as, note, commit }: Pick<RevertRequest, 'as' | 'note'> & Seen,
): Promise<TakenOut> {
  const team = await teamWith(ctx, scope.team, ({ id }) => id === scope.id);
  const { name } = team;
  const { task } = await scopedTask(ctx, { ...scope, team: name });
  // A reason is shown in the report, and a note only to the worker.
  const words = as === 'dropped' ? await redact(ctx.db, { team: name }, note) : note;
  const request = { task: task.id, as, note: words, at: Date.now() };
  await bringTeamHere(ctx, name);
  const warnings: string[] = [];
  let at: number | null = null;
  while (at === null) {
    at = await atomically(ctx.db, (tx) => store(ctx, tx, name, request, commit));
    await wakeWatchdog(ctx);
    await operateOnTeam(ctx, name, () => finishRevert(ctx, name).catch((error) => giveUp(ctx, name, error)));
  }
  const reverts = (await getTeam(ctx.db, name)).settings.reverted?.filter((each) => each.at === at) ?? [];
  const own = reverts.findLast((each) => each.task === task.id);
  if (!own) throw new DroverError('refused', `task ${task.id} was not ${as}: another command tried it, and failed.`);

  if (as === 'rejected' && team.status === 'running') {
    const lifted = await atomically(ctx.db, async (tx) => passDeadline(tx, await getTeam(tx, name), task.id, null));
    warnings.push(...present([lifted.warning]));
  }
  const report = await operateOnTeam(ctx, name, () => renewReport(ctx, name)).catch((error: unknown) => {
    warnings.push(
      `The team's report is out of date, since no new one could be made: ${oneLine(messageOf(error), 300)}`,
    );
  });
  await wakeWatchdog(ctx);
  const repeated = team.settings.reverted?.some((each) => each.at === at) ?? false;
  return describeOutcome(await readTeam(ctx.db, name), own, { report: report ?? null, warnings, repeated });
}

/** Returns when it was asked for, which is earlier for a repeat. Null if another request must be finished first. */
async function store(
  ctx: Context,
  tx: Db,
  name: string,
  request: RevertRequest,
  seen: Seen['commit'],
): Promise<number | null> {
  const [team, task] = [await getTeam(tx, name), await getTask(tx, name, request.task)];
  const { reverting, reverted = [], failedSteps = {} } = team.settings;
  if (reverting)
    return reverting.task === task.id && reverting.as === request.as && reverting.note === request.note
      ? reverting.at
      : null;
  if (seen !== undefined && seen !== task.commit)
    throw new DroverError('refused', `task ${task.id} has changed since it was shown.`, 'Look at it again.');
  const last = lastRevert(team, task.id);
  const isRepeat = !isSettled(task) && last?.as === 'rejected' && last.note === request.note;
  if (last && (request.as === 'dropped' ? isDropped(team, task) : isRepeat)) return last.at;
  refuseIfUnfit(team, task, request);
  if (task.status === 'done') {
    // The failures of an earlier request must not count against this one.
    const others = Object.entries(failedSteps).filter(([key]) => !key.startsWith('revert '));
    await changeSettings(tx, name, { reverting: request, failedSteps: Object.fromEntries(others) });
    return request.at;
  }
  // None of it is in the accepted work. A redo would start from where the last was to.
  const nothing = { commits: [], stretches: [], dummies: [], revert: null, restore: null, after: [] };
  const revert: Revert = { ...nothing, ...last, ...request, cause: task.id, commits: [], kept: [], verify: 'not_run' };
  await changeSettings(tx, name, { reverted: [...reverted, revert] });
  if (!isSettled(task)) await apply(ctx, tx, task, { kind: 'skipped', reason: 'it was dropped', tellWorker: true });
  await apply(ctx, tx, task, { kind: 'reverted', revert });
  await noteSetAside(tx, name, task.id, request.as === 'dropped');
  await oweReport(ctx, tx, name);
  return request.at;
}

function refuseIfUnfit(team: Team, task: Task, { as }: RevertRequest): void {
  const { name, status } = team;
  const its = `${shellQuote(task.id)} --team ${name}`;
  if (!assignsTasks(team))
    throw new DroverError(
      'refused',
      `team ${name} was taken over, so drover does not know which commits are a task's.`,
    );
  refuseIfPruned(team, 'Take the task out with git revert.');
  if (as === 'dropped') return;
  if (status === 'archived')
    throw new DroverError(
      'refused',
      `team ${name} is archived, so nobody would redo the task.`,
      `Take it out for good: drover task drop ${its}`,
    );
  if (task.status === 'done' || awaitsApproval(task)) return;
  throw new DroverError(
    'refused',
    `task ${task.id} is ${task.status}; only a finished task can be rejected.`,
    task.status === 'in_progress' || task.status === 'verifying'
      ? `Wait for it, or advise its worker: drover send ${task.assignee} "…"`
      : `Give its next worker a note: drover task retry ${its} --note "…"`,
  );
}

/** A request that cannot be carried out is withdrawn, or it would hold the team up for good. */
async function giveUp(ctx: Context, name: string, error: unknown): Promise<never> {
  const { reverting } = (await getTeam(ctx.db, name)).settings;
  if (!reverting) throw error;
  const stays = isPassing(error) || reverting.ready !== undefined;
  if (!stays) await changeSettings(ctx.db, name, { reverting: undefined });
  const { kind, hints } = error instanceof DroverError ? error : ({ kind: 'failed', hints: [] } as const);
  const how = stays ? `is not ${reverting.as} yet, and drover will try again` : `was not ${reverting.as}`;
  throw new DroverError(kind, `task ${reverting.task} ${how}: ${messageOf(error)}`, ...hints);
}
