import type { Agent } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { neutralEnv } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { capturePane, listPanes, type Pane, paneText } from '../../system/tmux/panes.ts';
import { enclosingSocket } from '../../system/tmux/server.ts';
import { clientFlags } from '../../system/tmux/transport.ts';
import type { Context } from '../context.ts';
import { panesOf } from '../launch/marks.ts';
import { runOnTerminal, shellStatus } from '../lifecycle/foreground.ts';
import { savedScreen } from '../lifecycle/halt.ts';
import type { Frame } from './verdict.ts';

/** What the agent shows, or showed last if it has no pane. */
export async function peekAt(ctx: Context, agent: Agent, history = 0): Promise<{ screen: string; live: boolean }> {
  if (isElsewhere(ctx.db, agent)) return ctx.ask(agent.host, 'peek', { name: agent.name, history });
  const pane = await findPane(ctx, agent);
  if (pane) return { screen: await paneText(ctx.tmux(agent.socket), pane.id, history), live: pane.death === null };
  const saved = savedScreen(ctx.home, agent.name);
  if (saved === null) throw noPane(agent);
  return { screen: saved, live: false };
}

/** The same with its colours. Null if it has never shown anything, or its host does not answer. */
export async function frameOf(ctx: Context, agent: Agent): Promise<Frame | null> {
  if (isElsewhere(ctx.db, agent)) return ctx.ask(agent.host, 'frame', { name: agent.name }).catch(() => null);
  const pane = await findPane(ctx, agent);
  if (pane) {
    const { ansi, width } = await capturePane(ctx.tmux(agent.socket), pane.id);
    return { ansi, width, live: pane.death === null };
  }
  const saved = savedScreen(ctx.home, agent.name);
  return saved === null ? null : { ansi: saved, width: null, live: false };
}

/** Puts the agent's pane on this terminal. Inside tmux it switches to it, so sessions never nest. */
export async function attachTo(ctx: Context, agent: Agent): Promise<number> {
  if (isElsewhere(ctx.db, agent)) {
    const command = await (await import('../hosts/ask.ts')).attachCommand(ctx, agent);
    throw new DroverError('refused', `agent "${agent.name}" is on host ${agent.host}. Attach with: ${command}`);
  }
  const pane = await findPane(ctx, agent);
  if (!pane) throw noPane(agent);
  const tmux = ctx.tmux(agent.socket);
  const inside = enclosingSocket();
  if (inside !== null && process.env.TMUX?.split(',').at(-2) !== String(pane.serverPid)) {
    throw new DroverError(
      'refused',
      `agent "${agent.name}" is on another tmux server than this terminal.`,
      `Attach from outside tmux, or look: drover peek ${agent.name}`,
    );
  }
  await tmux.run(['select-window', '-t', pane.id], ['select-pane', '-t', pane.id]);
  const verb = inside === null ? 'attach-session' : 'switch-client';
  const env = inside === null ? neutralEnv() : process.env;
  return shellStatus(
    await runOnTerminal(['tmux', ...clientFlags(agent.socket), verb, '-t', pane.sessionId], { env }).ended,
  );
}

async function findPane(ctx: Context, agent: Agent): Promise<Pane | undefined> {
  return panesOf(ctx.home, agent.name, await listPanes(ctx.tmux(agent.socket)))[0];
}

function noPane(agent: Agent): DroverError {
  return new DroverError('failed', `agent "${agent.name}" has no pane.`, `Bring it back: drover restart ${agent.name}`);
}
