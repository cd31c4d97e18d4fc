import { Option } from 'commander';
import { type Adoption, adoptAgent, adoptAll } from '../../agents/adopt/adopt.ts';
import type { Context } from '../../agents/context.ts';
import { DroverError, EXIT } from '../../system/errors.ts';
import { shellLine } from '../../system/shell.ts';
import { defaultSocket } from '../../system/tmux/server.ts';
import { warnIfUnwatched } from '../came-up.ts';
import type { Command } from '../define.ts';
import { type JsonOption, notice, report } from '../output.ts';

interface Options extends JsonOption {
  name?: string;
  all?: boolean;
  provider?: string;
  conversation?: string;
  dryRun?: boolean;
}

export function define(command: Command): void {
  command
    .argument('[target]', 'a tmux session, window or pane, such as work, work:2, work:2.1 or %7')
    .option('--name <name>', 'what to call the agent')
    .addOption(new Option('--all', 'adopt every known agent program, named after its session').conflicts('name'))
    .option('--provider <name>', 'the program, if drover cannot tell; with --all, only this one')
    .addOption(
      new Option('--conversation <id>', 'the conversation that it has open, if drover cannot tell').conflicts('all'),
    )
    .option('--dry-run', 'show what would be adopted, and change nothing')
    .jsonOperation(adopt);
  command.example('drover adopt work:2 --name api', 'drover adopt --all --dry-run');
}

async function adopt(ctx: Context, target: string | undefined, options: Options): Promise<void> {
  const { name, all, provider, conversation, dryRun } = options;
  const settings = { socket: defaultSocket(), provider, conversation, dryRun };
  if (all && target === undefined) {
    const result = await adoptAll(ctx, settings);
    await warnIfUnwatched(ctx);
    for (const { pane, reason } of result.failed) notice(`drover: pane ${pane} was not adopted: ${reason}`);
    if (result.failed.length > 0) process.exitCode = EXIT.failed;
    const none = result.failed.length > 0 ? '' : 'No unsupervised agent program is running in tmux.';
    return report(options, result, result.adopted.map(describe).join('\n') || none);
  }
  if (target === undefined || name === undefined)
    throw new DroverError('usage', 'give a tmux target and --name, or else --all.', 'See: drover adopt --help');
  const adoption = await adoptAgent(ctx, target, name, settings);
  await warnIfUnwatched(ctx);
  report(options, adoption, describe(adoption));
}

function describe({ name, provider, pane, cwd, state, restart, resumes, reason }: Adoption): string {
  const what = `${name}: ${provider} in pane ${pane}, in ${cwd}.`;
  const how = resumes ? 'resume its conversation' : 'start a new conversation';
  return [
    state === null ? `Would adopt ${what}` : `Adopted ${what} It is ${state}.`,
    restart
      ? `  A restart would ${how}, with: ${shellLine(restart)}`
      : `  It is only watched, never restarted: ${reason}`,
  ].join('\n');
}
