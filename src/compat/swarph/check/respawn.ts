import type { Context } from '../../../agents/context.ts';
import { EMPTY_SCREEN, waitUntilUp } from '../../../agents/lifecycle/ready.ts';
import { findAgent } from '../../../store/agents.ts';
import { waitFor } from '../../../system/clock.ts';
import { findProgram } from '../../../system/environment.ts';
import { DroverError } from '../../../system/errors.ts';
import { processTable } from '../../../system/process-table.ts';
import { endProcesses, family } from '../../../system/processes.ts';
import { run } from '../../../system/run.ts';
import { installShim } from '../../../system/shim.ts';
import { lastLines } from '../../../system/text.ts';
import { closePane, openSession, openWindow } from '../../../system/tmux/open.ts';
import { listPanes, type Pane, paneText } from '../../../system/tmux/panes.ts';
import { defaultSocket, type Tmux } from '../../../system/tmux/server.ts';
import { serviceEnvironment } from '../../../watchdog/service/definition.ts';
import { findCell } from '../cell.ts';
import { findSession, sessionName, type Target } from './session.ts';
import type { CheckSettings } from './settings.ts';

/** A server whose last pane has just ended refuses commands for a moment as it leaves. */
const REOPEN_MS = 3000;

/**
 * Ends the old program, if there is one, and runs `spawn` for the cell in a new window of its session. No other
 * pane is touched. It throws if the new one fails at once.
 */
export async function respawnCell(ctx: Context, settings: CheckSettings, old: Target | null): Promise<void> {
  const tmux = ctx.tmux(defaultSocket());
  const spawn = process.env.SWARPH_BIN ? foreignSpawn(process.env.SWARPH_BIN, settings) : ownSpawn(ctx, settings, old);
  const { PATH, LANG, ...places } = serviceEnvironment(process.env);
  const variables = Object.entries({ ...places, DROVER_HOME: ctx.home.dir }).map((pair) => pair.join('='));
  const argv = ['/bin/sh', '-c', 'cd "$0" && exec /usr/bin/env "$@"', process.cwd(), ...variables, ...spawn];
  if (old) {
    if (!process.env.SWARPH_BIN) await rehearse(spawn);
    const left = await endProcesses(() => family(old.process, processTable.all()), ctx.config.timings.stop);
    if (left.length > 0)
      throw new DroverError('failed', `these processes would not end: ${left.map(({ pid }) => pid).join(', ')}.`);
  }
  const open = async (): Promise<Pane> => {
    const session = await findSession(tmux, settings.tmuxSession);
    return typeof session === 'object'
      ? openWindow(tmux, session.id, settings.role, { argv, tag: '' })
      : openSession(tmux, sessionName(settings.tmuxSession), '', { argv, tag: '' });
  };
  const pane = (old && (await waitFor(() => open().catch(() => null), REOPEN_MS, 200))) ?? (await open());
  await watchStart(ctx, tmux, pane, process.env.SWARPH_BIN ? null : settings.role);
}

/** `SWARPH_BIN` is a program, or a program and its first arguments. */
function foreignSpawn(bin: string, { role }: CheckSettings): string[] {
  const [name = '', ...args] = findProgram(bin) ? [bin] : bin.trim().split(/\s+/);
  const program = findProgram(name);
  if (!program) throw new DroverError('failed', `SWARPH_BIN names ${JSON.stringify(name)}, which cannot be run.`);
  return [program, ...args, 'spawn', role];
}

/** With no cell to go by, it starts the program that was being looked for, or nothing. */
function ownSpawn(ctx: Context, { role, liveness }: CheckSettings, old: Target | null): string[] {
  const spawn = [installShim(ctx.home), 'spawn', role];
  if (findCell(role, process.env, process.cwd())) return spawn;
  const sought = liveness === undefined ? 'claude' : 'processName' in liveness ? liveness.processName : '';
  const provider = old?.provider.name ?? sought;
  const cwd = old && processTable.cwd(old.process.pid);
  if (ctx.providers.get(provider)?.program) return [...spawn, '--provider', provider, ...(cwd ? ['--cwd', cwd] : [])];
  throw new DroverError(
    'failed',
    `nothing says how to launch "${role}".`,
    `Describe it in ~/.config/swarph/cells/${role}.yaml, or set SWARPH_BIN.`,
  );
}

/** A launch that is bound to fail must not cost a running agent. */
async function rehearse([program = '', ...args]: readonly string[]): Promise<void> {
  const { status, stdout, stderr } = await run(program, [...args, '--dry-run', '--json']);
  const problem = status === 0 ? JSON.parse(stdout).missing : stderr.trim().replace(/^drover: /, '');
  if (problem !== null) throw new DroverError('failed', `it was left running, since a respawn would fail: ${problem}`);
}

/** drover's own launch is followed until the agent is up. Another program's can only be watched for a moment. */
async function watchStart(ctx: Context, tmux: Tmux, pane: Pane, agentName: string | null): Promise<void> {
  const { start, quiet } = ctx.config.timings;
  const death = async (): Promise<Pane['death'] | undefined> =>
    (await listPanes(tmux))?.find(({ id }) => id === pane.id)?.death;
  const placed = async (name: string): Promise<boolean> => {
    const agent = await findAgent(ctx.db, name);
    return agent?.placement?.pane === pane.id && agent.placement.serverPid === pane.serverPid && !agent.pending;
  };
  if (agentName === null) await waitFor(death, quiet, 100);
  else await waitFor(async () => (await death()) || placed(agentName), start, 100);
  try {
    if (agentName !== null && (await placed(agentName))) return void (await waitUntilUp(ctx, agentName));
    const ended = await death();
    if (agentName === null && (!ended || ended.status === 0)) return;
    const screen = (await paneText(tmux, pane.id, 50)).replace(/\n*Pane is dead .*$/, '');
    const how = ended ? `ended at once${ended.status === null ? '' : ` with status ${ended.status}`}` : 'did not start';
    throw new DroverError('failed', `the respawn ${how}.`, lastLines(screen, 5) || EMPTY_SCREEN);
  } finally {
    // From here on the pane closes with its program, as any other that a person starts.
    await tmux.run(['set-option', '-p', '-u', '-t', pane.id, 'remain-on-exit']).catch(() => {});
    if (await death().catch(() => null)) await closePane(tmux, pane.id).catch(() => {});
  }
}
