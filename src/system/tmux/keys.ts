import { randomUUID } from 'node:crypto';
import { SEND_OWN_KEYS } from './control-keys.ts';
import { type Pane, TAG_OPTION, TOUCHED_FORMAT } from './panes.ts';
import type { Tmux } from './server.ts';
import { type Command, commandLine, tmuxError } from './transport.ts';

type Target = Pick<Pane, 'id' | 'tag' | 'pid'>;

interface Guard {
  stamp?: string | undefined;
  unlessInUse?: boolean;
}

/** The pane option that holds a stamp: it is set in one step with a paste or an Enter, and so proves that one. */
export const STAMP_OPTION = '@drover-typed';

/** A key can land between a look and what drover types, or be yet to show. So it types only after a person's pause. */
const PAUSE_MS = 2000;

/** What tmux prints when it holds keys back. A hook of the user's may print too. */
const REFUSED = 'drover-refused';

export function isInUse({ touchedAt }: Pane): boolean {
  return touchedAt >= pauseBegan() * 1000;
}

function pauseBegan(): number {
  return Math.floor((Date.now() - PAUSE_MS) / 1000);
}

/** One bracketed paste. `text` must hold no escape character. False when the pane could not take it, or is in use. */
export async function paste(tmux: Tmux, pane: Target, text: string, stamp?: string): Promise<boolean> {
  const buffer = `drover-${randomUUID()}`;
  const discard = ['delete-buffer', '-b', buffer];
  const output = await tmux.runPiped(
    ['set-buffer', '-b', buffer, '--', text],
    guarded(pane, ['paste-buffer', '-p', '-b', buffer, '-t', pane.id], { stamp, unlessInUse: true }),
    discard,
  );
  return !output.includes(REFUSED);
}

/** Presses keys by their tmux names. False when the pane could not take them. */
export async function pressKeys(tmux: Tmux, pane: Target, ...keys: string[]): Promise<boolean> {
  return !(await tmux.run(guarded(pane, [...SEND_OWN_KEYS, '-t', pane.id, ...keys]))).includes(REFUSED);
}

/** Submits what is in a composer. False when the pane could not take the key, or is in use. */
export async function pressEnter(tmux: Tmux, pane: Target, guard: Guard = {}): Promise<boolean> {
  const enter = guarded(pane, [...SEND_OWN_KEYS, '-t', pane.id, 'Enter'], { unlessInUse: true, ...guard });
  return !(await tmux.run(enter)).includes(REFUSED);
}

/** The pane's last stamp, or '' if it has none. */
export async function readStamp(tmux: Tmux, id: string): Promise<string> {
  const output = await tmux.run(['display-message', '-p', '-t', id, `#{pane_id} #{${STAMP_OPTION}}`]);
  if (!output.startsWith(`${id} `)) throw tmuxError(`there is no pane ${id}`);
  return output.slice(id.length).trim();
}

/** Whether a person has shut keys out of the pane: its input is off, or they are there and scrolling back. */
export function isBarred({ inputOff, inMode, attached }: Pane): boolean {
  return inputOff || (inMode && attached);
}

/** Leaves a copy mode that nobody is using. False if the pane is barred. */
export async function openToKeys(tmux: Tmux, pane: Pane): Promise<boolean> {
  if (isBarred(pane)) return false;
  if (pane.inMode) await tmux.run(['copy-mode', '-q', '-t', pane.id]);
  return true;
}

/** The check runs inside the server, where nothing can come between: on tmux 3.3 a paste into a dead pane crashes it. */
function guarded(pane: Target, command: Command, { stamp, unlessInUse }: Guard = {}): Command {
  const unfit = ['pane_dead', 'pane_in_mode', 'pane_input_off', `!=:#{pane_pid},${pane.pid}`];
  if (pane.tag !== '') unfit.push(`!=:#{${TAG_OPTION}},${pane.tag}`);
  if (unlessInUse) unfit.push(`e|>=:#{${TOUCHED_FORMAT}},${pauseBegan()}`);
  const condition = unfit.map((test) => `#{${test}}`).reduce((either, test) => `#{||:${either},${test}}`);
  const stamping = stamp === undefined ? [] : [['set-option', '-p', '-t', pane.id, STAMP_OPTION, stamp]];
  return [
    'if-shell',
    '-F',
    '-t',
    pane.id,
    condition,
    `display-message -p ${REFUSED}`,
    commandLine([unsynchronized(pane, command), ...stamping]),
  ];
}

/**
 * Under `synchronize-panes`, a key would reach the pane's neighbours too. So the option is off for that one command, and
 * then comes back: from the window if it was set there, and otherwise on the pane.
 */
function unsynchronized({ id }: Target, command: Command): Command {
  const set = (...value: string[]): Command => ['set-option', '-p', '-t', id, 'synchronize-panes', ...value];
  const when = (test: string, ...branches: Command[][]): Command => {
    return ['if-shell', '-F', '-t', id, test, ...branches.map(commandLine)];
  };
  const restore = [
    ['set-option', '-pu', '-t', id, 'synchronize-panes'],
    when('#{==:#{pane_synchronized},0}', [set('on')]),
  ];
  return when('#{pane_synchronized}', [set('off'), command, ...restore], [command]);
}
