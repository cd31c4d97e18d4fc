import { CommanderError, type Command as PlainCommand } from 'commander';
import { description, version } from '../../package.json';
import { DroverError, EXIT } from '../system/errors.ts';
import { reportFailure } from '../system/text.ts';
import { closeStore } from './context.ts';
import { addCommands, Command, type CommandModule, type CommandTable } from './define.ts';
import { invocationOf, permitCommand } from './permit.ts';

const COMMANDS: CommandTable = {
  spawn: ['Start an agent in tmux, under the watchdog', () => import('./commands/spawn.ts')],
  adopt: ['Supervise agents that already run in tmux', () => import('./commands/adopt.ts')],
  status: ['Show what each agent is doing', () => import('./commands/status.ts')],
  wait: ['Wait until an agent is in a state', () => import('./commands/wait.ts')],
  send: ['Send an agent a message', () => import('./commands/send.ts')],
  inbox: ["Read an agent's messages", () => import('./commands/inbox.ts')],
  peek: ["Print an agent's screen", () => import('./commands/peek.ts')],
  attach: ["Put an agent's pane on this terminal", () => import('./commands/attach.ts')],
  answer: ["Pick a choice in an agent's dialog", () => import('./commands/answer.ts')],
  explain: ["Show the rule and evidence behind an agent's state", () => import('./commands/explain.ts')],
  stop: ['End agents, keeping their conversations', () => import('./commands/stop.ts')],
  restart: ['Launch an agent again', () => import('./commands/restart.ts')],
  budget: ['Show or change what an agent may spend', () => import('./commands/budget.ts')],
  restore: ['Bring back agents whose panes were lost', () => import('./commands/restore.ts')],
  rm: ['Forget agents that are not running', () => import('./commands/rm.ts')],
  hold: ['Pause all typing, restarts and new tasks', () => import('./commands/hold.ts')],
  release: ['End a hold', () => import('./commands/release.ts')],
  log: ['Show what happened, and what drover did', () => import('./commands/log.ts')],
  top: ['Watch every agent live in this terminal', () => import('./commands/top.ts')],
  web: ['Serve the dashboard on this machine', () => import('./commands/web.ts')],
  report: ['Show what got done and what needs you', () => import('./commands/report.ts')],
  usage: ['Show the tokens that were used, and their cost', () => import('./commands/usage.ts')],
  swarm: ['Run a team of agents over a plan', () => import('./commands/swarm/index.ts')],
  task: ["Work with a team's tasks", () => import('./commands/task/index.ts')],
  prune: ['Remove what archived teams have left, but no unmerged work', () => import('./commands/prune.ts')],
  subagent: ['Track background subagents, so that a dead one is noticed', () => import('./commands/subagent.ts')],
  watchdog: ['Control the background process that watches agents', () => import('./commands/watchdog/index.ts')],
  hosts: ['List the machines that share this store', () => import('./commands/hosts.ts')],
  doctor: ['Check what drover depends on', () => import('./commands/doctor.ts')],
  completion: ['Print a completion script for bash, zsh or fish', loadCompletion],
  skills: ['Install slash commands and skills for agent programs', () => import('./commands/skills.ts')],
  mcp: ['Serve mail, task and status tools to an agent', () => import('./commands/mcp.ts')],
  demo: ['Watch a swarm finish a plan through a crash, with no account', () => import('./commands/demo.ts')],
  drill: ['Check that drover reads an installed program rightly', () => import('./commands/drill.ts')],
  hook: ['Take an event from an agent program', () => import('./commands/hook.ts')],
};

/** Completion reads the tree of the command that is being typed. */
async function loadCompletion(): Promise<CommandModule> {
  const { define } = await import('./commands/completion.ts');
  return { define: (command) => define(command, buildProgram) };
}

/** The command tree, with only the command that `words` names loaded; with `all`, every one. */
export async function buildProgram(words: readonly string[] | 'all'): Promise<Command> {
  const program = new Command('drover')
    .description(description)
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => {} })
    .hook('preAction', (_, command) => permitCommand(invocationOf(command)))
    .example(
      'drover spawn api --prompt "Fix the failing tests"',
      'drover swarm create --plan plan.md --agents 3 --provider claude --isolation worktree',
    );
  await addCommands(program, COMMANDS, words);
  return program;
}

/** A failure is printed, and sets the exit status. */
export async function runProgram(words: readonly string[]): Promise<void> {
  try {
    await parse(words).finally(closeStore);
  } catch (error) {
    process.exitCode = reportFailure(error);
  }
}

async function parse(words: readonly string[]): Promise<void> {
  const program = await buildProgram(words);
  try {
    await program.parseAsync(words, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return;
    // A group that was given no verb has printed its help instead.
    if (error.code === 'commander.help') process.exitCode = EXIT.usage;
    else throw new DroverError('usage', error.message.replace(/^error: /, ''), hintFor(program, words));
  }
}

function hintFor(program: PlainCommand, words: readonly string[]): string {
  // The likeliest guess, which is too far from the real name for commander to suggest it.
  if (/^(swarm )?merge( |$)/.test(words.join(' '))) return "To merge a team's work: drover swarm merge-worktrees TEAM";
  return `See: ${pathOf(program, words)} --help`;
}

function pathOf(command: PlainCommand, [word, ...rest]: readonly string[]): string {
  const child = command.commands.find((each) => each.name() === word);
  return child ? `${command.name()} ${pathOf(child, rest)}` : command.name();
}
