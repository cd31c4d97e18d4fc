import type { Context } from '../../agents/context.ts';
import { stopOrFail } from '../../agents/lifecycle/lifecycle.ts';
import { agentStatus } from '../../reports/status.ts';
import { ownWorkspace } from '../../store/agents.ts';
import { readJournal } from '../../store/journal.ts';
import type { Agent } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { findSolo } from '../../swarm/solo/solo.ts';
import { describeWork, inspectSolo } from '../../swarm/solo/work.ts';
import type { Command } from '../define.ts';
import { type EachOptions, forEachAgent, type Verb } from '../each-agent.ts';
import { notice } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[name...]', 'the agents')
    .option('--all', 'every agent on this machine that is in no team')
    .jsonOperation((ctx, names: string[], options: EachOptions) =>
      forEachAgent(ctx, names, options, {
        ...{ name: 'stop', done: 'stopped', atOnce: 8 },
        concerns: ({ state, wanted, pending }) => state !== 'stopped' || wanted === 'running' || pending !== null,
        run: (name) => stop(ctx, name),
      }),
    );
  command.example('drover stop api web', 'drover stop --all');
}

async function stop(ctx: Context, name: string): ReturnType<Verb['run']> {
  const since = Date.now();
  const agent = await stopOrFail(ctx, name);
  for (const { event, text } of await readJournal(ctx.db, { agent: name, since }))
    if (event === 'strays') notice(`drover: ${name}: ${text}`);
  const lines = [`${name} is stopped. Resume it: drover restart ${name}`, ...(await whereItsWorkIs(ctx, agent))];
  return { value: await agentStatus(ctx, name), lines };
}

async function whereItsWorkIs(ctx: Context, agent: Agent): Promise<string[]> {
  const own = ownWorkspace(agent);
  if (own && isElsewhere(ctx.db, agent)) return [`Its workspace ${own.root} is kept, on host ${agent.host}.`];
  const solo = own && findSolo(ctx.home, agent.name);
  if (!solo) return [];
  const work = await inspectSolo(ctx, solo);
  return describeWork({ ...work, kept: work.kept ?? 'it has nothing to merge, and `drover rm` would delete it' });
}
