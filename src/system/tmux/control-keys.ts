import { KEY_HOOK, KEY_OPTION, type Pane } from './panes.ts';
import type { Tmux } from './server.ts';
import { type Command, commandLine } from './transport.ts';

// A control-mode client, such as iTerm2's, types with `send-keys`, which tmux does not count as a person's activity.
// So once one is attached, a hook notes the time of its keys, in the windows of agents and no others.

/** A window option that gives the time when it is expanded. The hook ignores a window without it. */
const CLOCK_OPTION = '@drover-clock';
/** How drover presses keys. The repeat count changes nothing, and tells the hook whose they are. */
export const SEND_OWN_KEYS = ['send-keys', '-N', '1'];

const IS_PERSONS = `#{&&:#{&&:#{client_control_mode},#{${CLOCK_OPTION}}},#{!=:#{hook_flag_N},1}}`;
const HOOK = commandLine([['if-shell', '-F', IS_PERSONS, commandLine([noteKey()])]]);

/** The pane, with such a client's keys counted from now on. Those that came before are unknown, so one is assumed. */
export async function countControlKeys(tmux: Tmux, pane: Pane): Promise<Pane> {
  if (!pane.attached || pane.countsControlKeys) return pane;
  const modes = await tmux.read(['list-clients', '-F', '#{client_control_mode}']);
  if (!/^1$/m.test(modes)) return pane;
  const here = ['-t', pane.id];
  await tmux.run(
    ['set-hook', '-g', KEY_HOOK, HOOK],
    // A session that has hooks of that name does not run the global ones.
    ['if-shell', '-F', ...here, `#{?${KEY_HOOK},0,1}`, commandLine([['set-hook', ...here, KEY_HOOK, HOOK]])],
    ['set-option', '-w', ...here, CLOCK_OPTION, '%s'],
    noteKey(...here),
  );
  return { ...pane, countsControlKeys: true, touchedAt: Date.now() };
}

function noteKey(...target: string[]): Command {
  return ['set-option', '-wF', ...target, KEY_OPTION, `#{T:${CLOCK_OPTION}}`];
}
