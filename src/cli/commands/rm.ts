import type { Context } from '../../agents/context.ts';
import { describeWork, removeWithSolo } from '../../swarm/solo/work.ts';
import { present } from '../../system/text.ts';
import type { Command } from '../define.ts';
import { type EachOptions, forEachAgent, type Verb } from '../each-agent.ts';

export function define(command: Command): void {
  command
    .argument('[name...]', 'the agents')
    .option('--all', 'every agent on this machine that is in no team')
    .jsonOperation((ctx, names: string[], options: EachOptions) =>
      forEachAgent(ctx, names, options, {
        ...{ name: 'rm', done: 'removed', atOnce: 1 },
        concerns: () => true,
        run: (name) => remove(ctx, name),
      }),
    );
  command.example('drover stop api web && drover rm api web', 'drover stop --all && drover rm --all');
}

async function remove(ctx: Context, name: string): ReturnType<Verb['run']> {
  const worktree = await removeWithSolo(ctx, name);
  if (!worktree) return { value: { name, removed: true }, lines: [`${name} is removed.`] };
  const { kept, branch } = worktree;
  const lines = present([
    `${name} is removed${kept ? '' : ', and so is its workspace'}.`,
    !kept && branch && `Its branch ${branch} is kept.`,
    ...describeWork(worktree),
    kept && `Go back to it: drover spawn ${name} --worktree`,
    kept && `Delete it, once its work is merged: drover rm ${name}`,
  ]);
  return { value: { name, removed: true, worktree }, lines };
}
