import { Option } from 'commander';
import { checkReserve } from '../../agents/allowance/reserve-checks.ts';
import { describeBudgets, withBudgets } from '../../agents/allowance/set-budget.ts';
import type { Context } from '../../agents/context.ts';
import { packSpawn } from '../../agents/hosts/offer.ts';
import { callerEnvironment } from '../../agents/launch/environment.ts';
import type { Preview } from '../../agents/launch/spec.ts';
import { runInOwnPane, runUnsupervised, stepBeforeInPlace } from '../../agents/lifecycle/foreground.ts';
import { previewSpawn } from '../../agents/lifecycle/preview.ts';
import { waitUntilUp } from '../../agents/lifecycle/ready.ts';
import { chooseSite, type Site } from '../../agents/lifecycle/site.ts';
import { overriddenOptions, resolveSpawn, type SpawnRequest, spawnAgent } from '../../agents/lifecycle/spawn.ts';
import { attachTo } from '../../agents/observe/screen.ts';
import { type NamedRequest, nameRequest } from '../../compat/swarph/cell-request.ts';
import { agentStatus } from '../../reports/status.ts';
import { findAgent, getAgent } from '../../store/agents.ts';
import type { Agent } from '../../store/schema.ts';
import { DroverError } from '../../system/errors.ts';
import { shellLine } from '../../system/shell.ts';
import { requireTool } from '../../system/tmux/install.ts';
import { reopenInWindowsTerminal } from '../../system/windows.ts';
import { type AgentOptions, addAgentOptions, specChanges } from '../agent-options.ts';
import { budgetsOf } from '../budget-options.ts';
import { describeCameUp, warnIfUnwatched, warnOfLogout } from '../came-up.ts';
import type { Command } from '../define.ts';
import { splitOperands } from '../options.ts';
import { columns, hasTerminal, type JsonOption, notice, print, report } from '../output.ts';
import { checkSpawnReserve, refuseIgnoredReserve } from './spawn-reserve.ts';
import { checkWorktreeOptions, inWorktree, previewWorktree, type WorktreeOptions } from './spawn-worktree.ts';

interface Options extends AgentOptions, WorktreeOptions, JsonOption {
  provider?: string;
  host?: string;
  detach?: boolean;
  dryRun?: boolean;
  cell?: string;
  onboarding?: string;
  starter: boolean;
  printId?: boolean;
  newInstance?: boolean;
  banner: boolean;
}

export function define(command: Command): void {
  command
    .usage('[name | cell.yaml] [options] [-- program arguments]')
    .allowExcessArguments()
    .option('--provider <name>', 'the agent program (default: claude)');
  addAgentOptions(command, { prompt: 'what to do first', permissions: 'ask' })
    .option('--worktree', 'give it a clone and a branch of its own')
    .option('--setup-cmd <command>', "run this in a new workspace first; '' for none (default: detected)")
    .option('--host <name>', 'start it on that host of a shared store, detached')
    .option('--detach', 'return once the agent is ready, instead of attaching')
    .option('--dry-run', 'print the command, and start nothing')
    .option('--cell <file>', "take the settings from one of swarph's cell files")
    .addOption(new Option('--onboarding <file>', 'the same as --cell').conflicts('cell'))
    .option('--no-starter', "leave out the cell's starter prompt")
    .option('--new-instance', 'start one more, under the first free NAME-2, NAME-3, …')
    .addOption(new Option('--print-id', "print the conversation's id").conflicts('json'))
    .option('--no-banner', 'leave out the warning about the old Windows console')
    .jsonOperation((ctx, options: Options) => spawn(ctx, command, options));
  command.example(
    'drover spawn api --prompt "Fix the failing tests" --permissions edits --detach',
    'drover spawn login --worktree --permissions sandbox --prompt "Add a login page"',
    'drover spawn repl --provider generic -- python3 -i',
    'drover spawn ./cell.yaml --dry-run',
  );
}

async function spawn(ctx: Context, command: Command, options: Options): Promise<void> {
  const { own, program } = splitOperands(command, 1);
  const wanted = await nameRequest(
    ctx,
    {
      provider: options.provider,
      changes: { ...specChanges(options, program), ...budgetsOf(options) },
      env: callerEnvironment(),
    },
    {
      target: own[0],
      cell: options.cell ?? options.onboarding,
      starter: options.starter,
      newInstance: options.newInstance ?? false,
    },
  );
  const { request, named } = wanted;
  for (const note of wanted.notes) notice(`${wanted.cell}: ${note}`);
  const overridden = named ? await overriddenOptions(ctx, request) : [];
  if (overridden.length > 0)
    notice(
      `These earlier options could override the new flags, so they no longer apply as given: ${shellLine(overridden)}`,
    );
  const host = options.host === ctx.home.host ? undefined : options.host;
  checkWorktreeOptions(options, named, host);
  if (host !== undefined) return spawnOn(ctx, host, wanted, options);
  const detach = Boolean(options.detach || (options.json && !options.dryRun));
  const site = await chooseSite(ctx, { named, detach, terminal: hasTerminal() });
  await checkSpawnReserve(ctx, request, site);
  if (options.dryRun) {
    const preview = options.worktree ? previewWorktree(ctx, request, site, options) : previewSpawn(ctx, request, site);
    return showPreview(wanted, await preview, options);
  }
  if (options.worktree) await requireTool('tmux');
  if (site.kind === 'in-place') return runInPlace(ctx, request, site, options);
  if (options.worktree) return inWorktree(ctx, request, options, (placed) => supervise(ctx, placed, site, options));
  return supervise(ctx, request, site, options);
}

async function supervise(
  ctx: Context,
  request: SpawnRequest,
  site: Exclude<Site, { kind: 'in-place' }>,
  options: Options,
): Promise<void> {
  if (site.kind === 'own-pane') {
    const status = await runInOwnPane(ctx, request, site, (id) => printId(id, options));
    if (status !== null) {
      process.exitCode = status;
      return;
    }
  }
  const earlier = await findAgent(ctx.db, request.name);
  const launched = await spawnAgent(ctx, request, site.socket);
  if (!launched) refuseIgnoredBudget(await getAgent(ctx.db, request.name), options);
  if (!launched)
    notice(
      `${request.name} is running already, and was left as it is. Give it work with: drover send ${request.name} TEXT`,
    );
  const agent = await waitUntilUp(ctx, request.name);
  if (launched && earlier) notice(describeKept(agent));
  warnOfLogout(agent);
  await warnIfUnwatched(ctx);
  const status = await agentStatus(ctx, request.name);
  printId(status.conversation, options);
  if (site.kind === 'own-pane' || site.attach)
    process.exitCode = await attachTo(ctx, await getAgent(ctx.db, agent.name));
  else if (options.printId) notice(describeCameUp(agent));
  else report(options, status, describeCameUp(agent));
}

/** Whoever gave a budget must not leave believing that it holds. */
function refuseIgnoredBudget({ name, spec }: Agent, options: Options): void {
  if (describeBudgets(withBudgets(spec, budgetsOf(options))) === describeBudgets(spec)) return;
  throw new DroverError(
    'refused',
    `${name} is running already, so its budget was left as it is.`,
    `Change it: drover budget ${name} AMOUNT`,
  );
}

/** A name that has run before keeps settings that this command line does not show. */
function describeKept({ name, spec: { cwd, permissions, allow, args } }: Agent): string {
  const allowed = allow.flatMap((prefix) => ['--allow', prefix]);
  const flags = shellLine(['--permissions', permissions, ...allowed, ...(args.length > 0 ? ['--', ...args] : [])]);
  return `${name} has run before. It is in ${cwd}, with ${flags}`;
}

async function spawnOn(ctx: Context, host: string, wanted: NamedRequest, options: Options): Promise<void> {
  if (!wanted.named) throw new DroverError('usage', 'an agent on another host needs a name.');
  if (wanted.cell !== null)
    throw new DroverError('usage', `${wanted.cell} describes this machine, so it cannot go with --host.`);
  const asked = await packSpawn(wanted.request);
  if (options.dryRun) return showPreview(wanted, await ctx.ask(host, 'preview', asked), options);
  const { agent, launched } = await ctx.ask(host, 'spawn', asked);
  if (!launched) refuseIgnoredBudget(agent, options);
  if (!launched) refuseIgnoredReserve(agent, options.reserve);
  for (const warning of await checkReserve(ctx, [{ ...agent, env: null }], false)) notice(`drover: ${warning}`);
  if (!launched) notice(`${agent.name} is running already, and was left as it is.`);
  const status = await agentStatus(ctx, agent.name);
  printId(status.conversation, options);
  if (options.printId) notice(describeCameUp(agent));
  else report(options, status, describeCameUp(agent));
}

async function runInPlace(
  ctx: Context,
  request: SpawnRequest,
  { why }: Extract<Site, { kind: 'in-place' }>,
  options: Options,
): Promise<void> {
  const step = stepBeforeInPlace(ctx.provider((await resolveSpawn(ctx, request, null)).provider));
  if (step.kind === 'windows-terminal') return reopenInWindowsTerminal();
  if (step.kind === 'warn' && options.banner) notice(`drover: ${step.warning}`);
  process.exitCode = await runUnsupervised(ctx, request, (id) => {
    notice(`drover: running it here, with no watchdog, because ${why}.`);
    printId(id, options);
  });
}

function printId(conversation: string | null, options: Options): void {
  if (!options.printId) return;
  if (conversation === null) notice('The program has not chosen a conversation id yet.');
  else print(conversation);
}

/** As in swarph, the summary goes to stderr, so that stdout holds the command alone. */
function showPreview({ cell, named }: NamedRequest, preview: Preview, options: Options): void {
  const { name, conversation, env } = preview;
  const sites = {
    'in-place': 'here, unsupervised',
    'own-pane': 'in this pane',
    session: `in the tmux session ${name}`,
  };
  const facts = {
    cell,
    name: named && name,
    provider: preview.provider,
    runs: preview.running ? 'already, so nothing would be launched' : sites[preview.site],
    folder: preview.cwd,
    conversation: preview.resumed ? `resumes ${conversation}` : 'new',
    permissions: preview.permissions,
    billing: preview.billing,
    sets: env.set.join(' '),
    drops: env.dropped.join(' '),
    problem: preview.missing,
  };
  if (!options.json)
    notice(columns(Object.entries(facts).flatMap(([key, value]) => (value ? [[`${key}:`, value]] : []))));
  printId(conversation, options);
  report(options, { ...preview, name: named ? name : null, cell }, shellLine(preview.argv));
}
