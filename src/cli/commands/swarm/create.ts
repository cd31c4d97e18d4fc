import { Option } from 'commander';
import type { Context } from '../../../agents/context.ts';
import { callerEnvironment } from '../../../agents/launch/environment.ts';
import type { TeamSettings } from '../../../store/schema.ts';
import type { AskedOrder } from '../../../swarm/sources/contract.ts';
import { drawBlueprint, type SwarmRequest } from '../../../swarm/team/blueprint.ts';
import { createSwarm } from '../../../swarm/team/create.ts';
import { parseDeadline } from '../../../swarm/team/deadline.ts';
import { previewSwarm } from '../../../swarm/team/preview.ts';
import { warnOfFixedPaths } from '../../../swarm/workspace/commands/fixed-paths.ts';
import { DroverError } from '../../../system/errors.ts';
import { teamDir } from '../../../system/home.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';
import { type AgentOptions, addAgentOptions, specChanges } from '../../agent-options.ts';
import { budgetsOf } from '../../budget-options.ts';
import { describeCameUp, warnOfLogout, warnOfNoLogin } from '../../came-up.ts';
import type { Command } from '../../define.ts';
import {
  commaList,
  durationOption,
  followPrOption,
  gateOffOption,
  integerOption,
  splitOperands,
} from '../../options.ts';
import { hasTerminal, type JsonOption, notice, report } from '../../output.ts';
import { withProgress } from '../../progress.ts';
import { followBaseline } from './create-follow.ts';
import { describeCreated, describePreview } from './create-text.ts';

interface Options
  extends AgentOptions,
    JsonOption,
    Omit<SwarmRequest['settings'], 'until' | 'gatesOff' | 'budget' | 'taskBudget'> {
  epic?: string;
  issues?: string;
  plan?: string;
  order?: AskedOrder;
  goal?: string;
  approvePlan?: boolean;
  provider?: string[];
  isolation?: TeamSettings['isolation'];
  agents?: number;
  name?: string;
  tickMin?: number;
  verifyCmd?: string;
  setupCmd?: string;
  gateOff?: TeamSettings['gatesOff'];
  leader: boolean;
  review?: string | true;
  until?: string;
  hosts?: string[];
  dryRun?: boolean;
}

const WHICH_ISOLATION =
  'With worktree, the usual choice, each worker has a clone. With shared, all edit your checkout.';

export function define(command: Command): void {
  command
    .usage('(--plan <file> | --issues <label> | --epic <id> | --goal <text>) [options] [-- program arguments]')
    .allowExcessArguments()
    .addOption(
      new Option(
        '--issues <label|numbers>',
        'take the tasks from the open GitHub issues with a label, or such as 12,14',
      )
        .argParser((more, earlier?: string) => (earlier === undefined ? more : `${earlier},${more}`))
        .conflicts(['plan', 'epic', 'goal', 'order']),
    )
    .addOption(new Option('--epic <id>', 'take the tasks from a Beads epic').conflicts(['plan', 'goal']))
    .addOption(new Option('--plan <file>', 'take the tasks from a plan').conflicts('goal'))
    .addOption(
      new Option('--order <order>', "run a plan's tasks one by one, or all at once but for stated dependencies")
        .choices(['written', 'parallel'])
        .conflicts(['epic', 'goal']),
    )
    .option('--goal <text>', 'let the leader break this into tasks')
    .option('--approve-plan', "with --goal, start no work until you have approved the leader's tasks")
    .option('--provider <names>', 'the agent program; workers take several in turn', commaList)
    .addOption(new Option('--isolation <mode>', 'one checkout, or a clone each').choices(['shared', 'worktree']))
    .addOption(integerOption('--agents', 'how many workers (default: 2)', 1, 64))
    .option('--name <team>', "the team's name (default: made from the branch)")
    .addOption(integerOption('--tick-min', '--tick, in minutes', 1, 60).conflicts('tick'))
    .option('--verify-cmd <command>', "what tests the work (default: detected; '' for none)")
    .option('--setup-cmd <command>', "what readies a worktree (default: detected; '' for none)")
    .addOption(
      new Option('--verify <when>', 'verify each task (the default), or only at the end').choices(['each', 'end']),
    )
    .option('--verify-report <glob>', 'the JUnit XML files that the verify command writes')
    .addOption(gateOffOption())
    .option('--review [provider]', "have a second agent read each hand-in (default: another vendor's program)")
    .option('--auto-pr', 'push the result when it passes, and open a draft pull request')
    .addOption(followPrOption())
    .option('--use-loop', 'have a Claude leader check on the team each tick, with /loop')
    .option('--no-watchdog', 'no recovery and no automatic report')
    .option('--no-leader', 'workers only')
    .option('--fresh-context', 'give each task a new conversation')
    .addOption(durationOption('--task-timeout', 'park a task after this long, not counting time capped (default: 90m)'))
    .option('--until <time>', 'start no work after this time, such as 07:30 or 8h, and write the report')
    .option('--failover <provider>', 'the program that takes over from a worker that is capped for long')
    .option('--hosts <names>', 'spread the workers over these hosts of a shared store', commaList)
    .option('--dry-run', 'print what would be made, and change nothing');
  addAgentOptions(command, { prompt: 'text to add to every task', permissions: 'sandbox' }).jsonOperation(
    (ctx, options: Options) => create(ctx, command, options),
  );
  command.example('drover swarm create --plan plan.md --agents 3 --provider claude --isolation worktree');
}

async function create(ctx: Context, command: Command, options: Options): Promise<void> {
  const source = sourceOf(options);
  const member = specChanges(options, splitOperands(command, 0).program);
  const {
    verify,
    verifyReport,
    gateOff: gatesOff,
    watchdog,
    autoPr,
    followPr,
    useLoop,
    freshContext,
    taskTimeout,
    failover,
  } = options;
  const until = options.until === undefined ? undefined : parseDeadline(options.until, Date.now());
  const budgets = budgetsOf(options);
  const defaults = ctx.config.swarm;
  const questions = hasTerminal() && !options.json ? await import('./create-questions.ts') : null;
  const providers = options.provider ?? commaList(defaults.provider ?? '');
  if (providers.length === 0) {
    providers.push((await questions?.askProvider(ctx)) ?? missing('say which agent program to use with --provider.'));
  }
  const isolation = options.isolation ?? defaults.isolation ?? (await questions?.askIsolation());
  const request: SwarmRequest = {
    source,
    name: options.name,
    providers,
    isolation: isolation ?? missing('choose --isolation shared or --isolation worktree.', WHICH_ISOLATION),
    workers: options.agents ?? defaults.agents,
    leader: options.leader,
    review: options.review,
    hosts: options.hosts,
    verifyCommand: options.verifyCmd,
    setupCommand: options.setupCmd,
    settings: {
      verify,
      verifyReport,
      gatesOff,
      watchdog,
      autoPr,
      followPr,
      useLoop,
      freshContext,
      taskTimeout,
      until,
      failover,
      ...budgets,
    },
    member: { ...member, ...(options.tickMin !== undefined && { tick: options.tickMin * 60_000 }) },
    env: callerEnvironment(),
    socket: defaultSocket(),
  };
  if (questions && (member.permissions ?? defaults.permissions ?? 'sandbox') === 'sandbox')
    request.member.permissions = await questions.confirmSandbox(ctx);
  const blueprint = await drawBlueprint(ctx, request, options.dryRun ? undefined : questions?.confirmVerify);
  for (const warning of [...blueprint.warnings, ...(await warnOfFixedPaths(blueprint.team))])
    notice(`drover: ${warning}`);
  if (options.dryRun) {
    const preview = await previewSwarm(ctx, blueprint);
    return report(options, preview, describePreview(preview));
  }

  // On a terminal, the step stays on one line with its time, since a set-up can be silent for minutes.
  let step = 'Creating the team.';
  const progress = (text: string): void => {
    step = text;
    if (!process.stderr.isTTY) notice(text);
  };
  const creating = createSwarm(ctx, blueprint, options.json ? undefined : progress);
  const members = await withProgress(async () => step, creating);
  for (const each of members.filter(({ state }) => state !== 'idle' && state !== 'working'))
    notice(describeCameUp(each));
  warnOfLogout(members.find(({ host }) => host === ctx.home.host));
  const team = blueprint.team.name;
  const made = {
    team,
    dir: teamDir(ctx.home, team),
    agents: members.map(({ name }) => name),
    reviewer: blueprint.team.settings.reviewer,
    ...blueprint.understood,
    warnings: blueprint.warnings,
  };
  report(options, made, describeCreated(blueprint, made.dir));
  await warnOfNoLogin(ctx, members, request.env);
  if (questions && blueprint.team.settings.verifyCommand !== null) await followBaseline(ctx, blueprint.team);
}

function sourceOf({ epic, issues, plan, order, goal, approvePlan }: Options): SwarmRequest['source'] {
  if (approvePlan && goal === undefined)
    missing('--approve-plan needs --goal. To read any other tasks before they start, use --dry-run.');
  if (epic !== undefined) return { kind: 'epic', epic };
  if (issues !== undefined) return { kind: 'issues', asked: issues };
  if (plan !== undefined) return { kind: 'plan', file: plan, order };
  return {
    kind: 'goal',
    goal: goal ?? missing('say what to work on with --epic ID, --plan FILE, --issues LABEL or --goal TEXT.'),
    ...(approvePlan && { approval: 'planning' }),
  };
}

function missing(message: string, ...hints: string[]): never {
  throw new DroverError('usage', message, ...hints);
}
