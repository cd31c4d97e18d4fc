import { createRequire } from 'node:module';
import { readCaller } from '../../agents/caller.ts';
import { DroverError } from '../../system/errors.ts';
import { checkName } from '../../system/names.ts';
import { ENTRY } from '../../system/shim.ts';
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
    .action(async (options: Options) => {
      const env = { ...process.env, ...identity(options) };
      const { runMcp }: typeof import('../../mcp/server.ts') = createRequire(ENTRY)('./mcp.js');
      process.exitCode = await runMcp(env);
    });
  command.example('claude mcp add drover -- drover mcp');
}

/** The arguments may repeat who the environment says is calling, and never contradict it. */
function identity({ agent, generation }: Options): NodeJS.ProcessEnv {
  if (agent === undefined && generation === undefined) return {};
  if (agent === undefined || generation === undefined)
    throw new DroverError('usage', 'give both --agent and --generation, or neither.');
  const caller = readCaller(process.env);
  if (caller && (caller.name !== agent || (caller.generation ?? generation) !== generation))
    throw new DroverError('refused', `agent "${caller.name}" can act only as itself.`);
  return { DROVER_AGENT: checkName(agent, 'agent'), DROVER_GENERATION: String(generation) };
}
