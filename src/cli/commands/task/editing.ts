import { Option } from 'commander';
import { viewTask } from '../../../reports/tasks.ts';
import { findTerms } from '../../../swarm/sources/plans/terms.ts';
import { addTask, editTask, removeTask, type Wording } from '../../../swarm/team/edit-tasks.ts';
import { readUserFile, readUserInput } from '../../../system/files.ts';
import { present, requireText } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { commaList } from '../../options.ts';
import { notice, report } from '../../output.ts';
import { warnOfPush } from '../../pushing.ts';
import { type TaskOptions, verb } from './verb.ts';

type Flags = TaskOptions & Wording & { descriptionFile?: string };

export function defineEditing(group: Command): void {
  const add = verb(group, 'add <title>', 'Add a task, and print its id', 'add "Document the flag" --after flag');
  withWording(add.option('--id <id>', 'one word to know it by (default: the next number)')).operation(
    async (ctx, title: string, flags: Flags & { id?: string }) => {
      const { task, warning } = await addTask(ctx, flags.team, {
        ...flags,
        title,
        description: await descriptionOf(flags),
      });
      for (const each of present([warning, doubtOf(flags, task.description)])) notice(`drover: ${each}`);
      await warnOfPush(ctx, task.team);
      report(flags, viewTask(task), task.id);
    },
  );

  const summary = "Change a task that no worker has; '' takes a part away";
  const edit = verb(group, 'edit <id>', summary, 'edit parser --description-file parser.md --after lexer');
  withWording(edit.option('--title <text>', 'what it is called')).operation(async (ctx, id: string, flags: Flags) => {
    const wording = { ...flags, description: await descriptionOf(flags) };
    const { task, warning } = await editTask(ctx, { team: flags.team, id }, wording);
    for (const each of present([warning, doubtOf(flags, wording.description)])) notice(`drover: ${each}`);
    await warnOfPush(ctx, task.team);
    report(flags, viewTask(task), `Task ${id} is changed.`);
  });

  verb(group, 'remove <id>', 'Take a task that nobody has begun out of the plan', 'remove parser').operation(
    async (ctx, id: string, options: TaskOptions) => {
      const { task, followers } = await removeTask(ctx, { team: options.team, id });
      await warnOfPush(ctx, task.team);
      const instead = task.after.length > 0 ? `now after ${task.after.join(', ')} in its place` : 'no longer after it';
      const lines = [`Task ${id} is removed.`, followers.length > 0 && `${followers.join(', ')}: ${instead}.`];
      report(options, { ...viewTask(task), followers }, present(lines).join('\n'));
    },
  );
}

function withWording(command: Command): Command {
  return command
    .option('--after <ids>', 'all the tasks that it builds on, separated by commas', commaList)
    .option('--description <text>', 'what the worker needs to know, and when it is done; - reads standard input')
    .addOption(new Option('--description-file <file>', 'read the description from a file').conflicts('description'))
    .option('--verify <command>', "the task's own check, which its work must pass")
    .option('--changes-tests <why>', 'allow it to change what the old tests expect (a person only)');
}

/** What a description may have been meant to do, and does not. */
function doubtOf({ verify }: Flags, description = ''): string | false {
  if (/^@?[\w./~-]+\.(?:md|txt)$/.test(description))
    return `The description is just the text "${description}". For what that file holds, give --description-file.`;
  const hasCheck = findTerms(description.split('\n')).some(({ term, value }) => term === 'verify' && value);
  return (
    hasCheck && verify === undefined && 'A `verify:` line in a description is not run. For a check, give --verify.'
  );
}

async function descriptionOf({ description, descriptionFile: file }: Flags): Promise<string | undefined> {
  // A command that failed, earlier in a pipe, must not wipe a description.
  if ((file ?? description) === '-')
    return requireText(await readUserInput('description'), 'the description from standard input is empty.');
  if (file === undefined) return description;
  return requireText(readUserFile(file, 'description'), `the description ${file} is empty.`);
}
