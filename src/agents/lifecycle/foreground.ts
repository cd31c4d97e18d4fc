import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { InPlaceStep, Provider } from '../../providers/provider.ts';
import { findAgent, getAgent, listAgents, updateAgent } from '../../store/agents.ts';
import type { Placement } from '../../store/schema.ts';
import { atomically } from '../../store/transaction.ts';
import { findProgram } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { removeFolder } from '../../system/files.ts';
import { thisProcess } from '../../system/processes.ts';
import { tagPane } from '../../system/tmux/open.ts';
import { describePane, parsePanes } from '../../system/tmux/panes.ts';
import { windowsAncestors } from '../../system/windows.ts';
import type { Context } from '../context.ts';
import { buildCommand } from '../launch/command.ts';
import { type Place, prepareLaunch } from '../launch/launch.ts';
import { launchMark } from '../launch/marks.ts';
import { probeSandbox } from '../sandbox/probe.ts';
import { wakeWatchdog } from '../wake.ts';
import { isLive, resolveSpawn, type SpawnRequest, spawnAgent } from './spawn.ts';

type Exit = NonNullable<Placement['exit']>;

/** Called just before the program gets the terminal. */
type Announce = (conversation: string | null) => void;

/** Runs the program on this terminal with no record and no watchdog, and returns its exit status. */
export async function runUnsupervised(ctx: Context, request: SpawnRequest, announce: Announce): Promise<number> {
  const dir = mkdtempSync(join(tmpdir(), 'drover-'));
  try {
    const agent = await resolveSpawn(ctx, request, null);
    const command = await buildCommand(ctx, agent, request.env, dir);
    if (agent.spec.prompt !== null && !command.takesPrompt) {
      throw new DroverError(
        'usage',
        'this program cannot take that prompt at launch, and nothing would type it here.',
        'Give the agent a name, so that it runs in tmux under the watchdog.',
      );
    }
    if (command.outside) await probeSandbox(ctx.home);
    const { argv, cwd, env } = await prepareLaunch(ctx, agent, command);
    announce(command.conversation);
    const terminal = Object.entries(process.env).filter(([name]) => /^(TERM|TMUX)/.test(name));
    return shellStatus(await runOnTerminal(argv, { cwd, env: { ...Object.fromEntries(terminal), ...env } }).ended);
  } finally {
    await removeFolder(dir);
  }
}

/** What the provider wants done before its program runs outside tmux. */
export function stepBeforeInPlace(provider: Provider): InPlaceStep {
  const step = provider.beforeInPlace?.({
    platform: process.platform,
    env: process.env,
    isTerminal: process.stdout.isTTY === true,
    hasProgram: (name) => findProgram(name) !== null,
    ancestors: windowsAncestors,
  });
  return step ?? { kind: 'run' };
}

/**
 * Runs a supervised agent in the caller's own pane, and returns its exit status; null if it was running already.
 * drover stays as its parent, since only a parent can tell a crash from a clean exit.
 */
export async function runInOwnPane(
  ctx: Context,
  request: SpawnRequest,
  { socket, pane: paneId }: { socket: string; pane: string },
  announce: Announce,
): Promise<number | null> {
  const tmux = ctx.tmux(socket);
  const [pane] = parsePanes(await tmux.run(describePane(paneId)));
  if (!pane)
    throw new DroverError('failed', `tmux has no pane ${paneId}.`, 'Spawn it in a session of its own with --detach.');
  const tenant = (await listAgents(ctx.db)).find((agent) => pane.tag === launchMark(ctx.home, agent) && isLive(agent));
  if (tenant && tenant.name !== request.name) {
    throw new DroverError(
      'refused',
      `agent "${tenant.name}" is suspended in this pane.`,
      'Go back to it with fg, or spawn in a session of its own with --detach.',
    );
  }
  let child: ReturnType<typeof runOnTerminal> | undefined;
  const place: Place = async (argv, tag) => {
    announce((await getAgent(ctx.db, request.name)).conversation);
    child = runOnTerminal(argv);
    await tagPane(tmux, pane.id, tag);
    return { pane, pid: child.pid, borrowed: true, parent: thisProcess() };
  };
  await spawnAgent(ctx, request, socket, place);
  if (!child) return null;

  const { pid } = child;
  const exit = await child.ended;
  await atomically(ctx.db, async (tx) => {
    const agent = await findAgent(tx, request.name);
    // A hang-up means that a person closed the pane, which is no crash.
    if (agent?.placement?.process.pid !== pid || exit.signal === 'SIGHUP') return;
    await updateAgent(tx, agent, { placement: { ...agent.placement, exit: { ...exit, at: Date.now() } } });
  });
  await wakeWatchdog(ctx);
  return shellStatus(exit);
}

/** While it runs, the terminal's signals are the program's to handle, and a request to end is passed on to it. */
export function runOnTerminal(
  [program, ...args]: readonly [string, ...string[]],
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): { pid: number; ended: Promise<Exit> } {
  const child = spawn(program, args, { ...options, stdio: 'inherit' });
  const ignore = (): void => {};
  const passOn = (): boolean => child.kill('SIGTERM');
  process.on('SIGINT', ignore).on('SIGQUIT', ignore).on('SIGTERM', passOn);
  const ended = new Promise<Exit>((resolve, reject) => {
    child.on('error', reject).on('exit', (status, signal) => resolve({ status, signal }));
  }).finally(() => process.off('SIGINT', ignore).off('SIGQUIT', ignore).off('SIGTERM', passOn));
  return { pid: child.pid ?? 0, ended };
}

export function shellStatus({ status, signal }: Exit): number {
  return status ?? 128 + constants.signals[signal as NodeJS.Signals];
}
