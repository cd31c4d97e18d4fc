import { basename } from 'node:path';
import { type Discovered, discover } from '../../../agents/adopt/discover.ts';
import type { Context } from '../../../agents/context.ts';
import { matchName } from '../../../agents/observe/liveness.ts';
import { processTable } from '../../../system/process-table.ts';
import { family } from '../../../system/processes.ts';
import { listPanes, type Pane } from '../../../system/tmux/panes.ts';
import type { Tmux } from '../../../system/tmux/server.ts';
import { NoServerError } from '../../../system/tmux/transport.ts';

export interface Session {
  id: string;
  panes: Pane[];
  /** When anything was last printed or typed in it. */
  activityAt: number;
}

/** The name that tmux gives a session that is made for this target. */
export function sessionName(target: string): string {
  return target
    .replace(/^=/, '')
    .replace(/(?<=.):.*/, '')
    .replace(/[.:]/g, '_');
}

/** Names are compared here, since tmux would take `lab` for `lab-2`. Any failure but a missing server throws. */
export async function findSession(tmux: Tmux, target: string): Promise<Session | 'absent' | 'no-server'> {
  let listing: string;
  try {
    listing = await tmux.run(['list-sessions', '-F', '#{session_id} #{session_activity} #{session_name}']);
  } catch (error) {
    if (error instanceof NoServerError) return 'no-server';
    throw error;
  }
  const sessions = listing.split('\n').map((line) => line.split(' '));
  const named = (name: string): string[] | undefined => sessions.find((words) => words.slice(2).join(' ') === name);
  const [id, activity] = named(target.replace(/[.:]/g, '_')) ?? named(sessionName(target)) ?? [];
  if (!id) return 'absent';
  const panes = (await listPanes(tmux, id)) ?? [];
  return { id, panes, activityAt: Math.max(Number(activity) * 1000, ...panes.map((pane) => pane.activityAt)) };
}

export interface Target extends Discovered {
  /** It is the agent by its name or its command line, or because the session has nothing else. */
  certain: boolean;
}

/** These take text for commands or edits, or pass it on to what may be a shell. */
const NOT_AGENTS =
  /^(n?vim?(\.\w+)?|view|nano|emacs.*|hx|micro|less|more|man|tail|watch|h?top|git|tig|lazygit|tmux.*|screen|ssh|mosh.*|su|sudo|psql|mysql|sqlite3)$/;

/** The program to wake. Only what has a pane's terminal counts, and a shell never does. */
export function pickTarget(ctx: Context, panes: readonly Pane[], processName: string | null): Target | null {
  const table = processTable.all();
  const running = panes.flatMap((pane) => {
    const known = discover(pane, ctx.providers.values(), null, table);
    return known ?? discover(pane, [], ctx.provider('generic'), table) ?? [];
  });
  const named = (name: string | null, how: 'exact' | 'partial'): Discovered | undefined =>
    running.find(({ process }) => name && family(process, table).some(({ pid }) => matchName(name, pid) === how));
  const agent =
    named(processName, 'exact') ??
    named(processName, 'partial') ??
    named('claude', 'exact') ??
    running.find(({ provider }) => provider.name !== 'generic');
  if (agent) return { ...agent, certain: true };

  const program = ({ process }: Discovered): string => basename(processTable.argv(process.pid)[0] ?? '');
  const others = running.filter((each) => !NOT_AGENTS.test(program(each)));
  const guess = others.find((each) => program(each) === 'node') ?? (!processName && others.length === 1 && others[0]);
  return guess ? { ...guess, certain: panes.length === 1 } : null;
}
