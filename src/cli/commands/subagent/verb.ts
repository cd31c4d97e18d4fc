import { type Command, Option } from 'commander';
import type { Context } from '../../../agents/context.ts';
import { openRegistry, type RegistryChoice } from '../../../subagents/open.ts';
import type { Registry } from '../../../subagents/rows.ts';
import { DroverError } from '../../../system/errors.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { integerOption, jsonOption } from '../../options.ts';
import type { JsonOption } from '../../output.ts';

interface Verb<Options> {
  description: string;
  options: Option[];
  example: string;
  run(ctx: Context, registry: Registry, options: Options & JsonOption): Promise<void>;
}

/** Adds a verb that works on one registry. */
export function addVerb<Options>(parent: Command, name: string, verb: Verb<Options>): void {
  const command = parent.command(name).description(verb.description);
  for (const option of verb.options) command.addOption(option);
  example(command, `drover subagent ${name} --state-dir logs/agent-liveness/s1 ${verb.example}`.trimEnd())
    .option('--state-dir <dir>', "the registry (default inside an agent: that agent's own)")
    .option('--parent <agent>', 'the registry of an agent that drover supervises')
    .addOption(jsonOption())
    .action((options: Options & JsonOption & RegistryChoice) =>
      withContext(async (ctx) => verb.run(ctx, await openRegistry(ctx, options), options)),
    );
}

export function nameOption(): Option {
  return new Option('--name <name>', 'the subagent, by a name that all its attempts share').makeOptionMandatory();
}

export function genOption(description = 'its generation, which must be the newest'): Option {
  return integerOption('--gen', description);
}

/** An option that takes a number with or without a fraction. */
export function amountOption(flag: string, unit: string, description: string): Option {
  return new Option(`${flag} <${unit}>`, description).argParser((text) => {
    if (/^(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text);
    throw new DroverError(
      'usage',
      `${flag} takes a number of ${unit}, such as 30 or 0.5, not ${JSON.stringify(text)}.`,
    );
  });
}
