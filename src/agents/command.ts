import { delimiter, dirname, join, relative } from 'node:path';
import type { Environment, Launch, LaunchRequest } from '../providers/provider.ts';
import type { Agent } from '../store/schema.ts';
import { findProgram, LAUNCH_MARK } from '../system/environment.ts';
import { DroverError } from '../system/errors.ts';
import { writeWhole } from '../system/files.ts';
import { gitDirs } from '../system/git.ts';
import { agentDir } from '../system/home.ts';
import { shellLine, shellQuote } from '../system/shell.ts';
import { shimPath } from '../system/shim.ts';
import type { Context } from './context.ts';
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
  const drover = unsupervisedDir ? null : shimPath(ctx.home);
  const env = inheritedEnvironment(callerEnv, provider, spec);
  const request: LaunchRequest = {
    ...spec,
    name: agent.name,
    env,
    conversation: agent.conversation,
    prompt: null,
    role: drover && provider.needsMcp && spec.role !== null ? `${spec.role}\n\n${USE_MCP_TOOLS}` : spec.role,
    allow: allowedCommands(spec),
    origin:
      spec.workplace?.kind === 'clone' ? join(spec.workplace.repo, relative(spec.workplace.root, spec.cwd)) : null,
    gitDirs: await gitDirs(spec.cwd),
    dir: unsupervisedDir ?? agentDir(ctx.home, agent.name),
    drover,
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

  const [program = '', ...args] = provider.program === null ? launch.args : [provider.program, ...launch.args];
  const installed = findProgram(program, env.PATH ?? env.Path ?? '', spec.cwd) !== null;
  const where = program.includes('/') ? 'is not an executable file' : 'is not on PATH';
  return {
    ...launch,
    argv: [program, ...args],
    env: { ...env, ...launch.env, ...(drover && identity(ctx, agent, env)) },
    cwd: spec.cwd,
    dir: request.dir,
    role: request.role,
    missing: installed ? null : `cannot run ${provider.title}: ${JSON.stringify(program)} ${where}.`,
  };
}

function identity(ctx: Context, agent: Launchable, env: Environment): Environment {
  const bin = dirname(shimPath(ctx.home));
  const path = (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter((folder) => folder !== bin);
  return {
    PATH: [bin, ...path].join(delimiter),
    DROVER_HOME: ctx.home.dir,
    DROVER_AGENT: agent.name,
    DROVER_GENERATION: String(agent.generation),
    [LAUNCH_MARK]: launchMark(ctx.home, agent),
    // git writes this into the reflog, which is how commits on a shared branch are told apart.
    ...(agent.team !== null && {
      DROVER_TEAM: agent.team,
      DROVER_SLOT: String(agent.slot),
      GIT_REFLOG_ACTION: agent.name,
    }),
  };
}

export function writeProviderFiles(command: AgentCommand): void {
  for (const [path, content] of Object.entries(command.files)) writeWhole(join(command.dir, path), content);
}

/**
 * Writes the script that becomes the program, and returns the command that runs it. The arguments and environment
 * stay out of tmux's command line, and of the server's environment only what describes the pane is kept.
 */
export function writeLaunchFile(command: AgentCommand): [string, string] {
  writeProviderFiles(command);
  const path = join(command.dir, 'launch.sh');
  const kept = ['TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION', 'TMUX', 'TMUX_PANE'];
  const lines = [
    `[ "$1" = clean ] || exec /usr/bin/env -i ${kept.map((name) => `${name}="$${name}"`).join(' ')} /bin/sh "$0" clean`,
    `cd ${shellQuote(command.cwd)} || exit 1`,
    ...Object.entries(command.env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    `exec ${shellLine(command.argv)}`,
  ];
  writeWhole(path, `${lines.join('\n')}\n`);
  return ['/bin/sh', path];
}
