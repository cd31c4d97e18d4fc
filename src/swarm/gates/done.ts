import { asCaller, checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { getHost } from '../../store/hosts.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { redact } from '../../store/redaction.ts';
import type { Task } from '../../store/schema.ts';
import type { Declared } from '../../store/tables/checks.ts';
import { findLastBegun, getTask } from '../../store/tasks.ts';
import { waitFor } from '../../system/clock.ts';
import { plural, requireText } from '../../system/text.ts';
import { apply, rejectionEntry } from '../tasks/apply.ts';
import { localAssignment, scopedTeam, type TaskScope } from '../tasks/scope.ts';
import { AGAIN, refusal } from '../workspace/claim.ts';
import type { Assignment } from '../workspace/contract.ts';
import { workspaceOf } from '../workspace/index.ts';
import type { Candidate, Gate, Ruling } from './gate.ts';
import { changeGate, changesFiles, judgeSecrets } from './kinds/change.ts';
import { mergeGate } from './kinds/merge.ts';
import { resolutionGate } from './kinds/resolution.ts';
import { revertedGate } from './kinds/reverted.ts';
import { isAsked, needsQueue } from './list.ts';

/** How long `task done` waits for the watchdog to accept work that needs no verify. */
const ACCEPT_WAIT_MS = 10_000;

export interface DoneOptions {
  summary?: string | undefined;
  noChanges?: boolean | undefined;
  changesTests?: string | undefined;
  dummies?: string[] | undefined;
  /** drover hands it in because the worker has closed it in the tracker. */
  forWorker?: true;
}

/** Hands a task in for the watchdog to judge, and returns it as `done` or `verifying`. Doing so twice is harmless. */
export async function finishTask(ctx: Context, scope: TaskScope, options: DoneOptions): Promise<Task> {
  const repeated = await alreadyHandedIn(ctx, scope);
  if (repeated) return repeated;
  const assignment = await localAssignment(ctx, scope, options.noChanges);
  const { team, task, attempt } = assignment;
  const said = await whatWasSaid(ctx, assignment, options);
  const noChanges = options.noChanges ?? false;
  const made = { ...task, ...said, ...(await workspaceOf(team).takeOut(ctx, assignment, noChanges)) };
  await refuseAtOnce(ctx, { ...assignment, task: made }, noChanges);
  const work = {
    ...said,
    ...(noChanges ? { commit: null, commits: [] } : { commit: made.commit, commits: made.commits }),
  };
  await workspaceOf(team).share(ctx, team, work.commit);
  const handedIn = await asCaller(ctx, (tx) => apply(ctx, tx, attempt, { kind: 'handed-in', work }));
  // The attempt has moved on meanwhile, and a second pass says how.
  if (!handedIn) return finishTask(ctx, scope, options);
  await wakeWatchdog(ctx);

  const read = (): Promise<Task> => getTask(ctx.db, team.name, task.id);
  if (!needsQueue(team, { ...task, ...work }) && (await getHost(ctx.db, team.host)).mode !== 'stopped')
    await waitFor(() => read().then((now) => now.status !== 'verifying' || now.review !== null), ACCEPT_WAIT_MS, 20);
  const now = await read();
  if (now.status === 'done' || now.status === 'verifying') return now;
  throw refusal('it was handed in, and not accepted.', 'End your turn. You will be told why if it is still yours.');
}

/** The watchdog asks these gates again, but what shows already is told at once. It is journalled, but costs no rejection. */
async function refuseAtOnce(ctx: Context, assignment: Assignment, noChanges: boolean): Promise<void> {
  const { team, task, attempt } = assignment;
  const commit = task.commit ?? team.accepted;
  const work: Candidate = { ...assignment, tasks: [task], onto: team.accepted, commit, purpose: 'task' };
  const journal = async ({ name }: Gate, ruling: Ruling & { kind: 'reject' }): Promise<void> => {
    const entry = rejectionEntry(task, ruling.why, [{ gate: name, ...ruling }]);
    await asCaller(ctx, (tx) => record(tx, aboutTeam(team, attempt.agent), entry));
  };
  const ask = async (gate: Gate, judge = gate.judge): Promise<void> => {
    const ruling = await judge(ctx, work);
    if (ruling.kind !== 'reject') return;
    await journal(gate, ruling);
    throw refusal(`${ruling.why}.`, ...(ruling.evidence?.output?.split('\n') ?? []));
  };
  await ask(resolutionGate);
  if (team.settings.reverted) await ask(revertedGate);
  if (task.commit === null) return;
  if (noChanges && (await changesFiles(work))) {
    const why = `you said --no-changes, but you have made ${plural(task.commits.length, 'commit')}.`;
    throw refusal(why, `Leave that flag out, and ${AGAIN}`);
  }
  // Commits that cancel out may still hold a secret.
  if (isAsked(changeGate, team, task)) await ask(changeGate, noChanges ? judgeSecrets : changeGate.judge);
  const merge = !noChanges && (await mergeGate.judge(ctx, work));
  if (merge && merge.kind === 'reject') {
    await journal(mergeGate, merge);
    throw refusal(merge.why, `Run \`drover task sync\`, resolve the conflicts and commit, then ${AGAIN}`);
  }
}

async function whatWasSaid(
  ctx: Context,
  { team, attempt }: Assignment,
  { summary, changesTests, dummies, forWorker }: DoneOptions,
): Promise<Pick<Task, 'summary' | 'declared'>> {
  const safe = (text: string): Promise<string> => redact(ctx.db, aboutTeam(team, attempt.agent), text);
  const why = changesTests === undefined ? null : requireText(changesTests, '--changes-tests needs a reason.');
  const declared: Declared = {
    ...(why && { changesTests: await safe(why) }),
    ...(dummies && { dummies }),
    ...(!ctx.caller && !forWorker && { byPerson: true }),
  };
  return {
    summary: summary ? await safe(summary) : null,
    declared: Object.keys(declared).length > 0 ? declared : null,
  };
}

async function alreadyHandedIn(ctx: Context, scope: TaskScope): Promise<Task | null> {
  const caller = await checkFence(ctx.db, ctx.caller);
  const team = await scopedTeam(ctx, scope.team);
  const id = scope.id ?? (caller ? (await findLastBegun(ctx.db, team.name, caller.name))?.task : undefined);
  const task = id === undefined ? null : await getTask(ctx.db, team.name, id);
  const handedIn = task?.status === 'done' || task?.status === 'verifying';
  return handedIn && (!caller || task.assignee === caller.name) ? task : null;
}
