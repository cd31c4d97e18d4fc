import { resolve } from 'node:path';
import { Option } from 'commander';
import { chooseLiveness, type SpecChanges } from '../agents/launch/spec.ts';
import { PERMISSIONS } from '../providers/provider.ts';
import type { Grants } from '../store/schema.ts';
import { DroverError } from '../system/errors.ts';
import { readUserFile } from '../system/files.ts';
import { type BudgetOptions, budgetOption } from './budget-options.ts';
import type { Command } from './define.ts';
import { durationOption, reserveOption } from './options.ts';

/** The options that `spawn` and `swarm create` share. */
export interface AgentOptions
  extends BudgetOptions,
    Pick<SpecChanges, 'permissions' | 'allow' | 'trust' | 'billing' | 'tick' | 'onStall' | 'stall' | 'reserve'> {
  cwd?: string;
  prompt?: string;
  promptFile?: string;
  model?: string;
  fallbackModel?: string;
  allowRead?: string[];
  allowWrite?: string[];
  allowEnv?: string[];
  allowSocket?: string[];
  ask: boolean;
  processName?: string;
  livenessCmd?: string;
}

/** `differing` holds what the two commands' help says differently. */
export function addAgentOptions(command: Command, differing: { prompt: string; permissions: string }): Command {
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  return command
    .option('--cwd <dir>', 'the folder to work in (default: this one)')
    .addOption(new Option('--prompt <text>', differing.prompt).conflicts('promptFile'))
    .option('--prompt-file <file>', 'read the prompt from a file')
    .option('--model <model>', "the model, by the program's name for it")
    .addOption(
      new Option('--permissions <level>', `what runs without asking; ${differing.permissions} by default`).choices(
        PERMISSIONS,
      ),
    )
    .option('--allow <command>', 'also allow commands that start with this; may be repeated', collect)
    .option('--allow-read <path>', 'let the sandbox read this; may be repeated', collect)
    .option('--allow-write <path>', 'let the sandbox write here; may be repeated', collect)
    .option('--allow-env <name>', 'give the sandbox this secret variable; may be repeated', collect)
    .option('--allow-socket <path>', 'let the sandbox reach this socket, or docker or ssh-agent', collect)
    .option('--no-ask', 'refuse what is not allowed, instead of asking')
    .option('--trust', "answer yes to the program's folder-trust question")
    .addOption(new Option('--billing <mode>', 'subscription hides API keys').choices(['inherit', 'subscription']))
    .addOption(budgetOption('--budget', 'the most to spend in all: tokens such as 20M, or dollars such as 15usd'))
    .addOption(budgetOption('--task-budget', 'the most to spend on one task'))
    .addOption(reserveOption())
    .addOption(durationOption('--tick', 'how long a problem lasts before the next step (default: 5m)'))
    .addOption(new Option('--on-stall <action>', 'what to do about a stall').choices(['notify', 'recover']))
    .addOption(durationOption('--stall', 'how long without progress is a stall (default: 10m)'))
    .option('--fallback-model <model>', 'the model to restart a stalled agent with')
    .option('--process-name <pattern>', 'alive only while such a process runs')
    .option('--liveness-cmd <command>', 'alive only while this shell command exits 0');
}

export function specChanges(options: AgentOptions, programArguments: string[]): SpecChanges {
  const { model, permissions, allow, trust, billing, tick, onStall, stall, fallbackModel } = options;
  if (tick === 0 || stall === 0) throw new DroverError('usage', '--tick and --stall must be longer than 0s.');
  // A script's unset variable must not put an agent in whichever folder the script runs in.
  for (const [flag, value] of Object.entries({ cwd: options.cwd, model, 'fallback-model': fallbackModel })) {
    if (value?.trim() === '') throw new DroverError('usage', `--${flag} is empty.`);
  }
  const prompt = options.promptFile === undefined ? options.prompt : readUserFile(options.promptFile, 'prompt file');
  if (prompt?.trim() === '') throw new DroverError('usage', 'the prompt is empty.');
  return {
    ...{ prompt, model, permissions, allow, trust, billing, tick, onStall, stall, fallbackModel },
    cwd: options.cwd === undefined ? undefined : resolve(options.cwd),
    reserve: options.reserve,
    grants: grantsOf(options),
    noAsk: options.ask ? undefined : true,
    liveness: chooseLiveness(options.processName, options.livenessCmd),
    args: programArguments.length > 0 ? programArguments : undefined,
  };
}

function grantsOf({ allowRead, allowWrite, allowEnv, allowSocket }: AgentOptions): Grants | undefined {
  if (!(allowRead ?? allowWrite ?? allowEnv ?? allowSocket)) return undefined;
  return { read: allowRead ?? [], write: allowWrite ?? [], env: allowEnv ?? [], sockets: allowSocket ?? [] };
}
