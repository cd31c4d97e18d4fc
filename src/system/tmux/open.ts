import { randomBytes } from 'node:crypto';
import { dropLimitMark } from '../limit-mark.ts';
import { STAMP_OPTION } from './keys.ts';
import { describePane, OWNER_OPTION, type Pane, parsePanes, TAG_OPTION } from './panes.ts';
import type { Tmux } from './server.ts';
import { type Command, commandLine, tmuxError } from './transport.ts';
import { RING } from './watch.ts';

/** A detached session is 80 by 24 unless told, and agents' footers get cut off at that width. */
const SIZE = ['-x', '160', '-y', '48'];

export interface PaneProgram {
  /** At least two words, so that tmux runs it without the user's shell. */
  argv: readonly string[];
  tag: string;
}

export function openSession(tmux: Tmux, name: string, owner: string, program: PaneProgram): Promise<Pane> {
  const target = `=${name}:`;
  tmux.prepareSocket();
  dropLimitMark();
  return open(tmux, target, program, [
    ['new-session', '-d', '-s', name, '-n', name, ...SIZE, ...program.argv],
    ...resize(target),
    ['set-option', '-t', target, 'destroy-unattached', 'off'],
    ['set-option', '-t', target, OWNER_OPTION, owner],
  ]);
}

export async function openWindow(tmux: Tmux, sessionId: string, name: string, program: PaneProgram): Promise<Pane> {
  // The window needs a name that no other has, to be tagged in the same unit of commands that makes it.
  const unique = `${name}-${randomBytes(4).toString('hex')}`;
  const pane = await open(tmux, `${sessionId}:=${unique}`, program, [
    ['new-window', '-d', '-t', `${sessionId}:`, '-n', unique, ...program.argv],
    ...resize(`${sessionId}:=${unique}`),
  ]);
  await tmux.run(['rename-window', '-t', pane.id, name]);
  return pane;
}

/** Starts a program in a dead pane. tmux refuses a live one, so this cannot kill. */
export function reopenPane(tmux: Tmux, id: string, program: PaneProgram): Promise<Pane> {
  return open(tmux, id, program, [
    ['respawn-pane', '-t', id, ...program.argv],
    // A killed program's title would pass for the new one's.
    ['select-pane', '-t', id, '-T', ''],
  ]);
}

export async function tagPane(tmux: Tmux, id: string, tag: string | null): Promise<void> {
  const set = ['set-option', '-p', '-t', id];
  if (tag === null) await tmux.run([...set, '-u', TAG_OPTION], [...set, '-u', STAMP_OPTION]);
  else await tmux.run([...set, TAG_OPTION, tag]);
}

export async function closePane(tmux: Tmux, id: string): Promise<void> {
  await tmux.run(['kill-pane', '-t', id]);
}

/** tmux 3.2 ignores the size that a session is given. Resizing pins a window's size, so it is then left free again. */
function resize(target: string): Command[] {
  return [
    ['resize-window', '-t', target, ...SIZE],
    ['set-option', '-wu', '-t', target, 'window-size'],
  ];
}

/** Starting and tagging are one unit, so no pane of drover's is ever untagged, or gone before its status is read. */
async function open(tmux: Tmux, target: string, program: PaneProgram, start: Command[]): Promise<Pane> {
  const output = await tmux.run(
    ...start,
    ['set-option', '-p', '-t', target, 'remain-on-exit', 'on'],
    ['set-option', '-p', '-t', target, TAG_OPTION, program.tag],
    ['set-hook', '-p', '-t', target, 'pane-died', commandLine([RING])],
    describePane(target),
  );
  const [pane] = parsePanes(output);
  if (!pane) throw tmuxError('it made no pane');
  return pane;
}
