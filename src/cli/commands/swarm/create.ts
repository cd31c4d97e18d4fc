import { type Command, Option } from 'commander';
import type { Context } from '../../../agents/context.ts';
import { callerEnvironment } from '../../../agents/environment.ts';
import type { TeamSettings } from '../../../store/schema.ts';
import { drawBlueprint } from '../../../swarm/blueprint.ts';
import { createSwarm } from '../../../swarm/create.ts';
import { DroverError } from '../../../system/errors.ts';
import { teamDir } from '../../../system/home.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';
import { type AgentOptions, addAgentOptions, specChanges } from '../../agent-options.ts';
import { describeCameUp } from '../../came-up.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { commaList, integerOption, jsonOption, splitOperands } from '../../options.ts';
import { type JsonOption, notice, report } from '../../output.ts';

interface Options extends AgentOptions, JsonOption {
  plan: string;
  provider?: string[];
  isolation?: TeamSettings['isolation'];
  agents?: number;
  name?: string;
  verifyCmd?: string;
  setupCmd?: string;
  verify?: TeamSettings['verify'];
  watchdog: boolean;
  leader: boolean;
}

export function define(command: Command): void {
  command
    .allowExcessArguments()
    .requiredOption('--plan <file>', 'a Markdown plan')
    .option('--provider <names>', 'the agent program; workers take several in turn', commaList)
    .addOption(new Option('--isolation <mode>', 'where workers work').choices(['shared', 'worktree']))
    .addOption(integerOption('--agents', 'how many workers (default: 2)', 1, 64))
    .option('--name <team>', "the team's name")
    .option('--verify-cmd <command>', 'what tests the work (default: detected)')
    .option('--setup-cmd <command>', 'what readies a worktree (default: detected)')
    .addOption(new Option('--verify <when>', 'verify each task, or only at the end').choices(['each', 'end']))
    .option('--no-watchdog', 'no recovery and no automatic report')
    .option('--no-leader', 'workers only');
  addAgentOptions(command)
    .addOption(jsonOption())
    .action((options: Options) => withContext((ctx) => create(ctx, command, options)));
  example(command, 'drover swarm create --plan plan.md --agents 3 --provider claude --isolation worktree');
}

async function create(ctx: Context, command: Command, options: Options): Promise<void> {
  const defaults = ctx.config.swarm;
  const providers = options.provider ?? commaList(defaults.provider ?? '');
  const isolation = options.isolation ?? defaults.isolation;
  if (providers.length === 0) throw new DroverError('usage', 'say which agent program to use with --provider.');
  if (!isolation) throw new DroverError('usage', 'choose --isolation shared or --isolation worktree.');
  const blueprint = await drawBlueprint(ctx, {
    source: { kind: 'plan', file: options.plan },
    name: options.name,
    providers,
    isolation,
    workers: options.agents ?? defaults.agents,
    leader: options.leader,
    verifyCommand: options.verifyCmd,
    setupCommand: options.setupCmd,
    settings: { verify: options.verify, watchdog: options.watchdog },
    member: specChanges(options, splitOperands(command, 0).program),
    env: callerEnvironment(),
    socket: defaultSocket(),
  });
  for (const warning of blueprint.warnings) notice(`drover: ${warning}`);
  const members = await createSwarm(ctx, blueprint);
  const team = blueprint.team.name;
  for (const member of members.filter(({ state }) => state === 'blocked')) notice(describeCameUp(member));
  report(
    options,
    { team, dir: teamDir(ctx.home, team), agents: members.map(({ name }) => name) },
    `Team ${team} is at work. See it: drover swarm status ${team}`,
  );
}
