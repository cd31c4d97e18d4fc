import type { Context } from '../../../agents/context.ts';
import { listAgents } from '../../../store/agents.ts';
import { findProgram } from '../../../system/environment.ts';
import { type RunOptions, run } from '../../../system/run.ts';
import { oneLine } from '../../../system/text.ts';
import { defaultSocket, type Tmux } from '../../../system/tmux/server.ts';
import { NoServerError } from '../../../system/tmux/transport.ts';
import type { Notice } from './notice.ts';

const SHOWN_MS = '10000';

/** Puts the notice in the status line of every person who is attached to a server that drover uses. */
export async function showInTmux(ctx: Context, notice: Notice): Promise<string | null> {
  const agents = await listAgents(ctx.db, { host: ctx.home.host });
  // tmux would run `#(command)`, and read `%d` as the day.
  const text = oneLine(`${notice.title}: ${notice.text}`, 200).replace(/[#%]/g, '$&$&');
  let shown = 0;
  for (const socket of new Set([defaultSocket(), ...agents.map((agent) => agent.socket)])) {
    const tmux = ctx.tmux(socket);
    for (const client of await peopleAttached(tmux)) {
      // tmux 3.2 takes no value after -c, and picks a client itself.
      await tmux
        .run(['display-message', '-d', SHOWN_MS, '-c', client, text])
        .catch(() => tmux.run(['display-message', '-d', SHOWN_MS, text]));
      shown++;
    }
  }
  return shown > 0 ? null : 'nobody is attached to tmux';
}

async function peopleAttached(tmux: Tmux): Promise<string[]> {
  try {
    const clients = await tmux.run(['list-clients', '-F', '#{?client_control_mode,,#{client_name}}']);
    return clients.split('\n').filter(Boolean);
  } catch (error) {
    if (error instanceof NoServerError) return [];
    throw error;
  }
}

export async function showOnDesktop({ title, text }: Notice, timeoutMs: number): Promise<string | null> {
  if (process.platform === 'darwin') {
    const script = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];
    return runToEnd('osascript', [...script.flatMap((line) => ['-e', line]), title, text], { timeoutMs });
  }
  if (!['DISPLAY', 'WAYLAND_DISPLAY', 'DBUS_SESSION_BUS_ADDRESS'].some((name) => process.env[name]))
    return 'there is no desktop session';
  if (!findProgram('notify-send')) return 'notify-send is not installed';
  // The body may hold markup and backslash escapes.
  const body = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('\\', '\\\\');
  return runToEnd('notify-send', ['--app-name=drover', '--', title, body], { timeoutMs });
}

/** Throws unless the program succeeds. What it printed is left out, since that can hold an address or a token. */
export async function runToEnd(program: string, args: readonly string[], options: RunOptions): Promise<null> {
  const { status, timedOut } = await run(program, args, { ...options, keep: 1 });
  if (status === 0) return null;
  if (timedOut) throw new Error('it did not finish in time');
  throw new Error(status === null ? 'it was ended by a signal' : `it exited with status ${status}`);
}
