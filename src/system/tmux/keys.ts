import { randomUUID } from 'node:crypto';
import { type Pane, TAG_OPTION } from './panes.ts';
import type { Tmux } from './server.ts';
import { type Command, commandLine, tmuxError } from './transport.ts';

type Target = Pick<Pane, 'id' | 'tag' | 'pid'>;

/** The pane option that holds a stamp: it is set in one step with a paste or an Enter, and so proves that one. */
export const STAMP_OPTION = '@drover-typed';

/** One bracketed paste. `text` must hold no escape character. False when the pane could not take it. */
export async function paste(tmux: Tmux, pane: Target, text: string, stamp?: string): Promise<boolean> {
  const buffer = `drover-${randomUUID()}`;
  const discard = ['delete-buffer', '-b', buffer];
  const output = await tmux.run(
    ['set-buffer', '-b', buffer, '--', text],
    guarded(pane, ['paste-buffer', '-p', '-b', buffer, '-t', pane.id], stamp),
    discard,
  );
  return !output.includes('refused');
}

/** Presses keys by their tmux names. False when the pane could not take them. */
export async function pressKeys(tmux: Tmux, pane: Target, ...keys: string[]): Promise<boolean> {
  return !(await tmux.run(guarded(pane, ['send-keys', '-t', pane.id, ...keys]))).includes('refused');
}

export async function pressEnter(tmux: Tmux, pane: Target, stamp?: string): Promise<boolean> {
  return !(await tmux.run(guarded(pane, ['send-keys', '-t', pane.id, 'Enter'], stamp))).includes('refused');
}

/** The pane's last stamp, or '' if it has none. */
export async function readStamp(tmux: Tmux, id: string): Promise<string> {
  const output = await tmux.run(['display-message', '-p', '-t', id, `#{pane_id} #{${STAMP_OPTION}}`]);
  if (!output.startsWith(`${id} `)) throw tmuxError(`there is no pane ${id}`);
  return output.slice(id.length).trim();
}

export async function leaveMode(tmux: Tmux, pane: Target): Promise<void> {
  await tmux.run(['copy-mode', '-q', '-t', pane.id]);
}

/** The check runs inside the server, where nothing can come between: on tmux 3.3 a paste into a dead pane crashes it. */
function guarded(pane: Target, command: Command, stamp?: string): Command {
  const unfit = ['pane_dead', 'pane_in_mode', 'pane_input_off', 'pane_synchronized', `!=:#{pane_pid},${pane.pid}`];
  if (pane.tag !== '') unfit.push(`!=:#{${TAG_OPTION}},${pane.tag}`);
  const condition = unfit.map((test) => `#{${test}}`).reduce((either, test) => `#{||:${either},${test}}`);
  const stamping = stamp === undefined ? [] : [['set-option', '-p', '-t', pane.id, STAMP_OPTION, stamp]];
  return [
    'if-shell',
    '-F',
    '-t',
    pane.id,
    condition,
    'display-message -p refused',
    commandLine([command, ...stamping]),
  ];
}
