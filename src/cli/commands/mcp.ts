import type { Caller } from '../../agents/caller.ts';
import { serveMcp } from '../../mcp/server.ts';
import { DroverError } from '../../system/errors.ts';
import { checkName } from '../../system/names.ts';
import type { Command } from '../define.ts';
import { integerOption } from '../options.ts';

interface Options {
  agent?: string;
  generation?: number;
}

export function define(command: Command): void {
  command
    .option('--agent <name>', 'act as this agent; drover passes it at launch')
    .addOption(integerOption('--generation', 'which launch of that agent this is'))
    .operation((ctx, options: Options) => serveMcp(ctx.as(callerFor(options, ctx.caller))));
  command.example('claude mcp add drover -- drover mcp');
}

/** The arguments may repeat who the environment says is calling, and never contradict it. */
function callerFor({ agent, generation }: Options, caller: Caller | null): Caller | null {
  if (agent === undefined && generation === undefined) return caller;
  if (agent === undefined || generation === undefined)
    throw new DroverError('usage', 'give both --agent and --generation, or neither.');
  if (caller && (caller.name !== agent || (caller.generation ?? generation) !== generation))
    throw new DroverError('refused', `agent "${caller.name}" can act only as itself.`);
  return { ...caller, name: checkName(agent, 'agent'), generation };
}
