import { Option } from 'commander';
import { viewTask } from '../../../reports/tasks.ts';
import { finishTask } from '../../../swarm/gates/done.ts';
import { syncTask } from '../../../swarm/tasks/sync.ts';
import { blockTask } from '../../../swarm/team/planning.ts';
import { giveVerdict, VERDICTS, type Verdict } from '../../../swarm/team/review/verdict.ts';
import type { Command } from '../../define.ts';
import { commaList } from '../../options.ts';
import { report } from '../../output.ts';
import { type TaskOptions, verb } from './verb.ts';

type DoneFlags = { summary?: string; changes: boolean; changesTests?: string; dummySecret?: string[] };

export function defineWorking(group: Command): void {
  verb(group, 'sync [id]', "Merge the team's accepted work into the worker's branch", 'sync').operation(
    async (ctx, id: string | undefined, options: TaskOptions) => {
      const synced = await syncTask(ctx, { team: options.team, id });
      const left = synced.unmerged ? ` Not merged, but left by an earlier attempt: ${synced.unmerged.join(', ')}` : '';
      report(options, synced, `${synced.merged ? 'Merged the accepted work.' : 'Already up to date.'}${left}`);
    },
  );

  verb(group, 'done [id]', 'Hand in a task whose work is committed', 'done --summary "Added the parser"')
    .option('--summary <text>', 'what was done, for the tasks that build on it')
    .option('--no-changes', 'the task needed no commit')
    .option('--changes-tests <why>', 'the task rightly changes what the old tests expect; a person must approve it')
    .option('--dummy-secret <files>', "what looks like a secret in these files is a test's dummy", commaList)
    .operation(async (ctx, id: string | undefined, options: TaskOptions & DoneFlags) => {
      const { summary, changes, changesTests, dummySecret } = options;
      const done = { summary, noChanges: !changes, changesTests, dummies: dummySecret };
      const task = await finishTask(ctx, { team: options.team, id }, done);
      const outcome = task.status === 'done' ? 'is done' : 'is handed in, and comes back only if it fails a check';
      report(options, viewTask(task), `Task ${task.id} ${outcome}. End your turn now.`);
    });

  verb(group, 'block [id]', 'Park a task that needs an answer', 'block --reason "Which database?"')
    .requiredOption('--reason <text>', 'the question, or what it waits for')
    .operation(async (ctx, id: string | undefined, options: TaskOptions & { reason: string }) => {
      const task = await blockTask(ctx, { team: options.team, id }, options.reason);
      report(options, viewTask(task), `Task ${task.id} is blocked, and its work is being saved. End your turn now.`);
    });

  verb(group, 'review <id>', 'Pass or reject a hand-in that waits for its review', 'review parser --verdict pass')
    .addOption(
      new Option('--verdict <verdict>', 'reject sends it back to its worker').choices(VERDICTS).makeOptionMandatory(),
    )
    .option('--reason <text>', 'what must change, or what was checked')
    .operation(async (ctx, id: string, options: TaskOptions & { verdict: Verdict; reason?: string }) => {
      const task = await giveVerdict(ctx, { team: options.team, id }, options.verdict, options.reason);
      report(
        options,
        viewTask(task),
        `Your verdict on task ${id} is stored.${ctx.caller ? ' End your turn now.' : ''}`,
      );
    });
}
