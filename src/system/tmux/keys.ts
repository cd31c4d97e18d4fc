import { randomUUID } from 'node:crypto';
import { type Pane, TAG_OPTION } from './panes.ts';
import type { Tmux } from './server.ts';
import { type Command, commandLine } from './transport.ts';

type Target = Pick<Pane, 'id' | 'tag' | 'pid'>;

/** One bracketed paste. `text` must hold no escape character. False when the pane could not take it. */
export async function paste(tmux: Tmux, pane: Target, text: string): Promise<boolean> {
  const buffer = `drover-${randomUUID()}`;
  const discard = ['delete-buffer', '-b', buffer];
  const output = await tmux.run(
    ['set-buffer', '-b', buffer, '--', text],
    guarded(pane, ['paste-buffer', '-p', '-b', buffer, '-t', pane.id]),
    discard,
  );
  return !output.includes('refused');
}

/** Presses keys by their tmux names. False when the pane could not take them. */
export async function pressKeys(tmux: Tmux, pane: Target, ...keys: string[]): Promise<boolean> {
  return !(await tmux.run(guarded(pane, ['send-keys', '-t', pane.id, ...keys]))).includes('refused');
}

export async function leaveMode(tmux: Tmux, pane: Target): Promise<void> {
  await tmux.run(['copy-mode', '-q', '-t', pane.id]);
}

/** The check runs inside the server, where nothing can come between: on tmux 3.3 a paste into a dead pane crashes it. */
function guarded(pane: Target, command: Command): Command {
  const unfit = ['pane_dead', 'pane_in_mode', 'pane_input_off', 'pane_synchronized', `!=:#{pane_pid},${pane.pid}`];
  if (pane.tag !== '') unfit.push(`!=:#{${TAG_OPTION}},${pane.tag}`);
  const condition = unfit.map((test) => `#{${test}}`).reduce((either, test) => `#{||:${either},${test}}`);
  return ['if-shell', '-F', '-t', pane.id, condition, 'display-message -p refused', commandLine([command])];
}
