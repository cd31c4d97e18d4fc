import { delimiter, dirname, join, relative } from 'node:path';
import type { Environment, Launch, LaunchRequest } from '../../providers/provider.ts';
import { isReviewer } from '../../store/reviews.ts';
import type { Agent } from '../../store/schema.ts';
import { CONFINED_VARIABLE, findProgram, LAUNCH_MARK } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { gitDirs } from '../../system/git.ts';
import { agentDir } from '../../system/home.ts';
import { workspaceEnvironment } from '../../system/own-code/environment.ts';
import { counterpart } from '../../system/own-code/paths.ts';
import { shimPath } from '../../system/shim.ts';
import { isMetered } from '../allowance/allowance.ts';
import { refuseUnbraked } from '../allowance/checks.ts';
import { identityOf } from '../caller.ts';
import type { Context } from '../context.ts';
import { checkWorkplace } from '../sandbox/grants.ts';
import { sandboxRole } from '../sandbox/role.ts';
import { inheritedEnvironment } from './environment.ts';
import { launchMark } from './marks.ts';
import { allowedCommands } from './permissions.ts';

/** A longer prompt goes by mail, which keeps it clear of the system's limits on arguments. */
const MAX_PROMPT_ARGUMENT = 8192;

const USE_MCP_TOOLS = `Your shell may not be able to run drover. Wherever you are told to run a drover command, call the tool of the same name on the MCP server "drover" instead: \`drover task done --summary "…"\` is the tool task_done with the argument summary.`;

export type Launchable = Pick<Agent, 'name' | 'provider' | 'spec' | 'team' | 'slot' | 'generation' | 'conversation'>;

/** Everything about one launch, worked out without changing anything. */
export interface AgentCommand extends Omit<Launch, 'args'> {
  argv: [string, ...string[]];
  cwd: string;
  dir: string;
  /** The `drover` that it calls; null when it runs unsupervised. */
  drover: string | null;
  /** For a program in the sandbox, the environment of the process outside it that runs its commands; else null. */
  outside: Environment | null;
  /** The standing instructions, as the model should get them. */
  role: string | null;
  /** Why the program cannot be run; null when it can. */
  missing: string | null;
}

/** The command, if its program is installed. */
export async function buildCommand(...request: Parameters<typeof planCommand>): Promise<AgentCommand> {
  const command = await planCommand(...request);
  if (command.missing === null) return command;
  throw new DroverError('notFound', command.missing, 'Install it, or choose another with --provider.');
}

/** With `unsupervisedDir`, the program gets no identity, hooks or MCP server, and its files go in that folder. */
export async function planCommand(
  ctx: Context,
  agent: Launchable,
  callerEnv: Environment,
  unsupervisedDir?: string,
): Promise<AgentCommand> {
  const { spec } = agent;
  const provider = ctx.provider(agent.provider);
  const confined = spec.permissions === 'sandbox';
  const dir = unsupervisedDir ?? agentDir(ctx.home, agent.name);
  const drover = unsupervisedDir ? null : confined ? sandboxShim(dir) : shimPath(ctx.home);
  const env = inheritedEnvironment(callerEnv, provider, spec);
  if (confined && spec.workplace) checkWorkplace(spec.workplace, env);
  const notes = [
    drover && provider.needsMcp && !confined && spec.role !== null && USE_MCP_TOOLS,
    // A program that is no agent would get the role typed at it.
    confined &&
      (spec.role !== null || provider.sandbox) &&
      sandboxRole(spec, agent.team !== null && !isReviewer(agent)),
  ];
  const request: LaunchRequest = {
    ...spec,
    name: agent.name,
    env,
    conversation: agent.conversation,
    prompt: null,
    role: [spec.role, ...notes].filter(Boolean).join('\n\n') || null,
    allow: allowedCommands(spec),
    origin:
      spec.workplace?.kind === 'clone' ? join(spec.workplace.repo, relative(spec.workplace.root, spec.cwd)) : null,
    gitDirs: confined || !provider.needsGitDirs ? [] : await writtenGitDirs(spec),
    dir,
    drover,
    metered: drover !== null && isMetered(spec),
    // Some programs give a server none of their environment, so its identity is in its arguments.
    mcp: drover
      ? { command: drover, args: ['mcp', '--agent', agent.name, '--generation', `${agent.generation}`] }
      : null,
  };
  let launch = await provider.launch(request);
  // The first prompt belongs to a new conversation only, and only the provider knows whether this is one.
  if (!launch.resumed && spec.prompt !== null && (!drover || Buffer.byteLength(spec.prompt) <= MAX_PROMPT_ARGUMENT)) {
    launch = await provider.launch({ ...request, prompt: spec.prompt });
  }
  refuseUnbraked(provider, spec, launch, drover !== null);

  const [program = '', ...args] = provider.program === null ? launch.args : [provider.program, ...launch.args];
  const found = findProgram(program, env.PATH ?? env.Path ?? '', spec.cwd);
  const clone = spec.workplace?.kind === 'clone' ? spec.workplace : null;
  // A sandbox makes this change itself, after all that runs outside it.
  const own = clone && !confined ? workspaceEnvironment(clone, env) : env;
  // The program may be installed in the checkout, whose folders are not on a workspace's PATH.
  const pinned = clone && found !== null && !program.includes('/') && counterpart(clone, found) !== null;
  const where = program.includes('/') ? 'is not an executable file' : 'is not on PATH';
  return {
    ...launch,
    argv: [pinned ? found : program, ...args],
    env: { ...own, ...launch.env, ...(drover && identity(ctx, agent, drover, own)) },
    outside: confined
      ? { ...callerEnv, ...(drover && identity(ctx, agent, shimPath(ctx.home), callerEnv)), [CONFINED_VARIABLE]: '1' }
      : null,
    cwd: spec.cwd,
    dir,
    drover,
    role: request.role,
    missing: found !== null ? null : `cannot run ${provider.title}: ${JSON.stringify(program)} ${where}.`,
  };
}

/** The `drover` of a sandbox. It knows the socket even where a program gives its servers no environment. */
function sandboxShim(dir: string): string {
  return join(dir, 'sandbox/bin/drover');
}

function identity(ctx: Context, agent: Launchable, drover: string, env: Environment): Environment {
  const bin = dirname(drover);
  const path = (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter((folder) => folder !== bin);
  return {
    PATH: [bin, ...path].join(delimiter),
    DROVER_HOME: ctx.home.dir,
    ...identityOf(agent),
    [LAUNCH_MARK]: launchMark(ctx.home, agent),
    ...(agent.team !== null && { DROVER_TEAM: agent.team, DROVER_SLOT: String(agent.slot) }),
    // git writes this into the reflog, which is how commits on a shared branch are told apart. It breaks `git switch -`.
    ...(agent.team !== null && agent.spec.workplace?.kind !== 'clone' && { GIT_REFLOG_ACTION: agent.name }),
  };
}

/** Handing a task in copies its commits from a clone to the owner's repository. */
async function writtenGitDirs({ cwd, workplace }: Agent['spec']): Promise<string[]> {
  return workplace?.kind === 'clone'
    ? [join(workplace.root, '.git'), ...(await gitDirs(workplace.repo))]
    : gitDirs(cwd);
}
