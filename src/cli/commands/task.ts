import { Option } from 'commander';
import { describeTask, statusOf, viewTask } from '../../reports/tasks.ts';
import { listTasks } from '../../store/tasks.ts';
import { finishTask } from '../../swarm/gates/done.ts';
import { diffTask } from '../../swarm/tasks/diff.ts';
import { awaitsApproval } from '../../swarm/tasks/findings.ts';
import { scopedTask, scopedTeam } from '../../swarm/tasks/scope.ts';
import { syncTask } from '../../swarm/tasks/sync.ts';
import { type Addition, addTask, blockTask, retryTask, sealPlan, skipTask } from '../../swarm/team/planning.ts';
import { giveVerdict, VERDICTS, type Verdict } from '../../swarm/team/review/verdict.ts';
import { oneLine, plural } from '../../system/text.ts';
import type { Command } from '../define.ts';
import { commaList } from '../options.ts';
import { columns, type JsonOption, notice, report } from '../output.ts';

type TaskOptions = JsonOption & { team?: string };
type DoneFlags = { summary?: string; changes: boolean; changesTests?: string; dummySecret?: string[] };

export function define(command: Command): void {
  defineReading(command);
  defineWorking(command);
  definePlanning(command);
  command.example('drover task list --team nightly');
}

function defineReading(group: Command): void {
  verb(group, 'list', "List the team's tasks", 'list --team nightly').operation(async (ctx, options: TaskOptions) => {
    const team = await scopedTeam(ctx, options.team);
    const tasks = (await listTasks(ctx.db, team.name)).map(viewTask);
    const rows = tasks.map((task) => [task.id, statusOf(task), task.assignee ?? '', oneLine(task.title, 60)]);
    report(options, { team: team.name, tasks }, columns(rows) || 'No tasks.');
  });

  verb(group, 'show [id]', "Print a task (default: the caller's own)", 'show parser --team nightly').operation(
    async (ctx, id: string | undefined, options: TaskOptions) => {
      const { team, task } = await scopedTask(ctx, { team: options.team, id });
      report(options, viewTask(task), await describeTask(ctx, team, task));
    },
  );

  verb(group, 'diff <id>', 'Print what a task has changed', 'diff parser --team nightly').operation(
    async (ctx, id: string, options: TaskOptions) => {
      const { diff } = await diffTask(ctx, { team: options.team, id });
      report(options, { id, diff }, diff || `Task ${id} has changed nothing.`);
    },
  );
}

function defineWorking(group: Command): void {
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

function definePlanning(group: Command): void {
  verb(group, 'add <title>', 'Add a task, and print its id', 'add "Document the flag" --after flag')
    .option('--after <ids>', 'the tasks that it builds on, separated by commas', commaList)
    .option('--description <text>', 'what the worker needs to know')
    .option('--verify <command>', "the task's own check, which its work must pass")
    .option('--changes-tests <why>', 'allow it to change what the old tests expect (a person only)')
    .operation(async (ctx, title: string, options: TaskOptions & Omit<Addition, 'title'>) => {
      const { task, warning } = await addTask(ctx, options.team, { ...options, title });
      if (warning) notice(`drover: ${warning}`);
      report(options, viewTask(task), task.id);
    });

  verb(group, 'seal', 'End the planning of a goal, so that work starts', 'seal').operation(
    async (ctx, options: TaskOptions) => {
      const tasks = await sealPlan(ctx, options.team);
      report(options, { tasks: tasks.map(viewTask) }, `The plan is sealed, with ${plural(tasks.length, 'task')}.`);
    },
  );

  verb(group, 'retry <id>', 'Put a blocked or skipped task back in the pool', 'retry parser --note "Use SQLite"')
    .option('--note <text>', 'advice for the next worker')
    .operation(async (ctx, id: string, options: TaskOptions & { note?: string }) => {
      const { task, warning } = await retryTask(ctx, { team: options.team, id }, options.note);
      if (warning) notice(`drover: ${warning}`);
      report(options, viewTask(task), `Task ${id} is open again.`);
    });

  verb(group, 'skip <id>', 'Give a task up; those after it go ahead', 'skip parser --team nightly')
    .option('--reason <text>', 'why; an agent must say, and a person must then approve')
    .operation(async (ctx, id: string, options: TaskOptions & { reason?: string }) => {
      const task = await skipTask(ctx, { team: options.team, id }, options.reason);
      report(options, viewTask(task), `Task ${id} is skipped${awaitsApproval(task) ? ', which awaits approval' : ''}.`);
    });

  verb(group, 'approve <ids...>', "Approve an agent's change to the tests, or its skip", 'approve parser').operation(
    async (ctx, ids: string[], options: TaskOptions) => {
      // Loaded only here, since workers run the other verbs all night.
      const { approveTasks } = await import('../../swarm/finish/approve.ts');
      const {
        team,
        tasks,
        report: result,
      } = await approveTasks(
        ctx,
        options.team,
        ids.flatMap((id) => commaList(id)),
      );
      const lines = tasks.map(({ id }) => `Task ${id} is approved.`);
      if (result) lines.push(`Team ${team}: ${result.summary}`, 'Next:', ...result.next.map((line) => `  ${line}`));
      const verdict = { ok: result?.ok ?? null, summary: result?.summary ?? null };
      report(options, { team, tasks: tasks.map(viewTask), ...verdict }, lines.join('\n'));
    },
  );
}

/** Adds a `task` verb with the options that they all take. */
function verb(group: Command, usage: string, summary: string, sample: string): Command {
  return group
    .verb(usage, summary, `drover task ${sample}`)
    .option('--team <team>', "the team (default: the caller's own, or the only one running)")
    .jsonOption();
}
