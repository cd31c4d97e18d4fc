import { join } from 'node:path';
import { STAND_INS } from '../../providers/provider.ts';
import { LAUNCH_MARK } from '../../system/environment.ts';
import { removeFolder, writeWhole } from '../../system/files.ts';
import { markByLimit } from '../../system/limit-mark.ts';
import { shellLine, shellQuote } from '../../system/shell.ts';
import { ENTRY } from '../../system/shim.ts';
import type { Context } from '../context.ts';
import type { AgentCommand, Launchable } from './command.ts';

type Runnable = Pick<AgentCommand, 'argv' | 'cwd' | 'env' | 'dir'>;

/** Writes the files that the launch needs, and returns what to run: the program, or the parent of its sandbox. */
export async function prepareLaunch(ctx: Context, agent: Launchable, command: AgentCommand): Promise<Runnable> {
  // The last launch could write there, and may have left links.
  await removeFolder(join(command.dir, STAND_INS));
  for (const [path, content] of Object.entries(command.files)) writeWhole(join(command.dir, path), content);
  if (command.outside === null) return command;
  const plan = await (await import('../sandbox/plan.ts')).prepareSandbox(ctx, agent, command);
  const path = join(plan.dir, 'plan.json');
  writeWhole(path, JSON.stringify(plan));
  // Not in the workspace, where a relative PATH or NODE_OPTIONS would find the agent's files.
  return { argv: [process.execPath, ENTRY, '--in-sandbox', path], cwd: '/', env: command.outside, dir: command.dir };
}

/**
 * Writes the script that becomes the program, and returns the command that runs it. The arguments and environment
 * stay out of tmux's command line, and of the server's environment only what describes the pane is kept.
 */
export function writeLaunchFile(command: Runnable): [string, string] {
  const path = join(command.dir, 'launch.sh');
  const kept = ['TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION', 'TMUX', 'TMUX_PANE'];
  const lines = [
    `[ "$1" = clean ] || exec /usr/bin/env -i ${kept.map((name) => `${name}="$${name}"`).join(' ')} /bin/sh "$0" clean`,
    `cd ${shellQuote(command.cwd)} || exit 1`,
    ...markByLimit(command.env[LAUNCH_MARK]),
    ...Object.entries(command.env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    `exec ${shellLine(command.argv)}`,
  ];
  writeWhole(path, `${lines.join('\n')}\n`);
  return ['/bin/sh', path];
}
