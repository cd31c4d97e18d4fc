import type { Command } from 'commander';
import { viewTask } from '../../../reports/tasks.ts';
import { finishTask } from '../../../swarm/gates/done.ts';
import { syncTask } from '../../../swarm/tasks/sync.ts';
import { blockTask } from '../../../swarm/team/planning.ts';
import { withContext } from '../../context.ts';
import { report } from '../../output.ts';
import { type TaskOptions, verb } from './verb.ts';

export function defineWorking(group: Command): void {
  verb(group, 'sync [id]', "Merge the team's accepted work into the worker's branch", 'sync').action(
    async (id: string | undefined, options: TaskOptions) => {
      const synced = await withContext((ctx) => syncTask(ctx, { team: options.team, id }));
      const left = synced.unmerged ? ` Not merged, but left by an earlier attempt: ${synced.unmerged.join(', ')}` : '';
      report(options, synced, `${synced.merged ? 'Merged the accepted work.' : 'Already up to date.'}${left}`);
    },
  );

  verb(group, 'done [id]', 'Hand in a task whose work is committed', 'done --summary "Added the parser"')
    .option('--summary <text>', 'what was done, for the tasks that build on it')
    .option('--no-changes', 'the task needed no commit')
    .action(async (id: string | undefined, options: TaskOptions & { summary?: string; changes: boolean }) => {
      const done = { summary: options.summary, noChanges: !options.changes };
      const task = await withContext((ctx) => finishTask(ctx, { team: options.team, id }, done));
      const outcome = task.status === 'done' ? 'is done' : 'is handed in, and comes back only if it fails a check';
      report(options, viewTask(task), `Task ${task.id} ${outcome}. End your turn now.`);
    });

  verb(group, 'block [id]', 'Park a task that needs an answer', 'block --reason "Which database?"')
    .requiredOption('--reason <text>', 'the question, or what it waits for')
    .action(async (id: string | undefined, options: TaskOptions & { reason: string }) => {
      const task = await withContext((ctx) => blockTask(ctx, { team: options.team, id }, options.reason));
      report(options, viewTask(task), `Task ${task.id} is blocked, and its work is being saved. End your turn now.`);
    });
}
