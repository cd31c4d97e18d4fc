import type { Context } from '../../agents/context.ts';
import { findAgent } from '../../store/agents.ts';
import { lastRevert } from '../../store/reverts.ts';
import type { Task, Team } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { getTask, openAttempts } from '../../store/tasks.ts';
import { refuseIfPruned } from '../../store/teams.ts';
import { git } from '../../system/git.ts';
import { startOfWork } from '../workspace/foreign.ts';
import { workspaceOf } from '../workspace/index.ts';
import { scopedTask, type TaskScope } from './scope.ts';

/** What the task changed, or has changed so far. */
export async function diffTask(ctx: Context, scope: TaskScope): Promise<{ task: Task; diff: string }> {
  const { team, task } = await scopedTask(ctx, scope);
  return readDiff(ctx, team, task).catch((error: unknown) => {
    refuseIfPruned(team, `git no longer has the commits of task ${task.id}. Read the base's history instead.`);
    throw error;
  });
}

async function readDiff(ctx: Context, team: Team, task: Task): Promise<{ task: Task; diff: string }> {
  // The work of a task that has just been taken away is in its worktree until it has been saved.
  const [attempt] = await openAttempts(ctx.db, { team: team.name, task: task.id });
  const begun = attempt && attempt.startCommit !== null && attempt.phase !== 'verifying';
  const worker = begun ? await findAgent(ctx.db, attempt.agent) : null;
  const keeper = worker ?? team;
  if (isElsewhere(ctx.db, keeper)) return ctx.ask(keeper.host, 'diff', { team: team.name, id: task.id });
  await workspaceOf(team).gather(ctx, team, task);
  const plain = ['--no-color', '--no-ext-diff'];
  const diff = async (from: string, to: string): Promise<{ task: Task; diff: string }> => ({
    task,
    diff: await git(team.repo, ['diff', ...plain, from, to, '--']),
  });
  // What came with a foreign commit is not the task's.
  if (task.terms?.brings && task.commit)
    return diff(task.findings?.stretches?.[0]?.[0] ?? (await startOfWork(team, task, task.commit)), task.commit);
  if (task.commits.length > 0) return { task, diff: await git(team.repo, ['show', ...plain, ...task.commits, '--']) };
  const live = worker && (await workspaceOf(team).workSoFar(ctx, team, worker)).commit;
  const { saved } = await getTask(ctx.db, team.name, task.id);
  const reverted = task.status !== 'done' && lastRevert(team, task.id)?.restore;
  const head = live || (saved && `refs/heads/${saved}`) || reverted;
  return head ? diff(await startOfWork(team, task, head), head) : { task, diff: '' };
}
