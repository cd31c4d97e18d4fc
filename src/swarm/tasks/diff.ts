import type { Context } from '../../agents/context.ts';
import { findAgent } from '../../store/agents.ts';
import type { Task } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { getTask, openAttempts } from '../../store/tasks.ts';
import { git } from '../../system/git.ts';
import { workspaceOf } from '../workspace/index.ts';
import { scopedTask, type TaskScope } from './scope.ts';

/** What the task changed, or has changed so far. */
export async function diffTask(ctx: Context, scope: TaskScope): Promise<{ task: Task; diff: string }> {
  const { team, task } = await scopedTask(ctx, scope);
  // The work of a task that has just been taken away is in its worktree until it has been saved.
  const [attempt] = await openAttempts(ctx.db, { team: team.name, task: task.id });
  const begun = attempt && attempt.startCommit !== null && attempt.phase !== 'verifying';
  const worker = begun ? await findAgent(ctx.db, attempt.agent) : null;
  const keeper = worker ?? team;
  if (isElsewhere(ctx.db, keeper)) return ctx.ask(keeper.host, 'diff', { team: team.name, id: task.id });
  await workspaceOf(team).gather(ctx, team, task);
  const plain = ['--no-color', '--no-ext-diff'];
  if (task.commits.length > 0) return { task, diff: await git(team.repo, ['show', ...plain, ...task.commits, '--']) };
  const live = worker && (await workspaceOf(team).workSoFar(ctx, team, worker)).commit;
  const { saved } = await getTask(ctx.db, team.name, task.id);
  const head = live || (saved && `refs/heads/${saved}`);
  return { task, diff: head ? await git(team.repo, ['diff', ...plain, `${team.accepted}...${head}`, '--']) : '' };
}
