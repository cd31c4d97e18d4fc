import { findProgram } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { processTable } from '../../system/process-table.ts';
import { describePane, parsePanes } from '../../system/tmux/panes.ts';
import { defaultSocket, enclosingSocket } from '../../system/tmux/server.ts';
import type { Context } from '../context.ts';

/** Where a spawn runs its program. It is the same for every provider. */
export type Site =
  | { kind: 'in-place'; why: 'it has no name' | 'tmux is not installed' }
  | { kind: 'own-pane'; socket: string; pane: string }
  | { kind: 'session'; socket: string; attach: boolean };

export async function chooseSite(
  ctx: Context,
  wish: { named: boolean; detach: boolean; terminal: boolean },
): Promise<Site> {
  if (!wish.named && wish.detach) {
    throw new DroverError(
      'usage',
      'an agent with no name runs on this terminal, so it cannot be detached.',
      'Give it one: drover spawn NAME --detach',
    );
  }
  if (!wish.named) return { kind: 'in-place', why: 'it has no name' };
  if (!wish.detach && !findProgram('tmux')) return { kind: 'in-place', why: 'tmux is not installed' };
  // An agent's terminal is not its to give away.
  const present = wish.terminal && !wish.detach && !ctx.caller;
  const [inside, pane] = [enclosingSocket(), process.env.TMUX_PANE];
  if (present && inside && pane && (await isThisTerminal(ctx, inside, pane)))
    return { kind: 'own-pane', socket: inside, pane };
  return { kind: 'session', socket: defaultSocket(), attach: present && !inside };
}

/** An editor that was started from tmux hands tmux's variables on to terminals of its own. */
async function isThisTerminal(ctx: Context, socket: string, id: string): Promise<boolean> {
  const described = ctx.tmux(socket).run(describePane(id));
  const [pane] = parsePanes(await described.catch(() => ''));
  return pane?.id === id && processTable.one(pane.pid)?.foreground === processTable.one(process.pid)?.group;
}
