import type { Tmux } from './server.ts';

const FORMAT = '#{pane_id}|#{window_id}|#{session_id}|#{window_index}|#{pane_index}|#{session_name}:#{window_name}';

/**
 * The ids of the panes that a person's target names: a pane, a window or a whole session. tmux would also take a
 * prefix or a pattern, and fall back to the current pane, so the names are compared here instead.
 */
export async function panesAt(tmux: Tmux, target: string): Promise<string[]> {
  const wanted = target.replace(/^=/, '').replace(':=', ':');
  const lines = (await tmux.run(['list-panes', '-a', '-F', FORMAT])).split('\n').filter(Boolean);
  const ids = lines.flatMap((line) => {
    const [id = '', windowId, sessionId, windowIndex, paneIndex, ...rest] = line.split('|');
    const [session, ...windowName] = rest.join('|').split(':');
    const sessions = [session, sessionId];
    const windows = [
      windowId,
      ...sessions.flatMap((each) => [`${each}:${windowIndex}`, `${each}:${windowName.join(':')}`]),
    ];
    const names = [id, ...sessions, `${session}:`, ...windows, ...windows.map((window) => `${window}.${paneIndex}`)];
    return names.includes(wanted) ? id : [];
  });
  return [...new Set(ids)];
}
