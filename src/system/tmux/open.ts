import { DroverError } from '../errors.ts';
import { dropLimitMark } from '../limit-mark.ts';
import { STAMP_OPTION } from './keys.ts';
import {
  DIED_OPTION,
  describePane,
  OWNER_OPTION,
  PANE_FORMAT,
  type Pane,
  PID_OPTION,
  parsePanes,
  TAG_OPTION,
} from './panes.ts';
import type { Tmux } from './server.ts';
import { type Command, commandLine, NoServerError, tmuxError, wasDropped } from './transport.ts';
import { explainOption, remedyFor } from './unattached.ts';
import { RING } from './watch.ts';

/** A detached session is 80 by 24 unless told, and agents' footers get cut off at that width. */
const SIZE = ['-x', '160', '-y', '48'];

/** Keeps a new pane open while the user's hooks run. It ends by itself if its maker is killed. */
const HOLDER = ['/bin/sh', '-c', 'exec sleep 30'];
const DESCRIBED = ['-P', '-F', PANE_FORMAT];

export interface PaneProgram {
  /** At least two words, so that tmux runs it without the user's shell. */
  argv: readonly string[];
  tag: string;
}

export function openSession(tmux: Tmux, name: string, owner: string, program: PaneProgram): Promise<Pane> {
  tmux.prepareSocket();
  dropLimitMark();
  const claim = (session: string): Command[] => [
    ['set-option', '-q', '-t', session, 'destroy-unattached', 'off'],
    ['set-option', '-q', '-t', session, OWNER_OPTION, owner],
  ];
  const open = async (): Promise<Pane> => {
    const make = ['new-session', '-d', ...DESCRIBED, '-s', name, '-n', name, ...SIZE, ...HOLDER];
    // At once by name, before `destroy-unattached` can act, and again by id, since a hook may rename it.
    const held = await hold(tmux, make, ...claim(`=${name}:`));
    return takeOver(tmux, held, program, ...claim(held.sessionId));
  };
  // A server whose last session has just ended takes a moment to leave. The second try starts another.
  return open().catch((error: unknown) => (wasDropped(error) ? open() : Promise.reject(error)));
}

export async function openWindow(tmux: Tmux, sessionId: string, name: string, program: PaneProgram): Promise<Pane> {
  const held = await hold(tmux, ['new-window', '-d', ...DESCRIBED, '-t', `${sessionId}:`, '-n', name, ...HOLDER]);
  return takeOver(tmux, held, program);
}

/** Starts a program in a dead pane. Null if it lives, or is no longer the one that was seen, so this cannot kill. */
export async function reopenPane(tmux: Tmux, { id, tag }: Pane, program: PaneProgram): Promise<Pane | null> {
  // A killed program's title would pass for the new one's.
  const commands = [...start(id, program), ['select-pane', '-t', id, '-T', ''], describePane(id)];
  const isDead = `#{==:#{pane_id} #{pane_dead} #{${TAG_OPTION}},${id} 1 ${tag}}`;
  return parsePanes(await tmux.run(['if-shell', '-F', '-t', id, isDead, commandLine(commands)]))[0] ?? null;
}

export async function tagPane(tmux: Tmux, id: string, tag: string | null): Promise<void> {
  const unset = (option: string): Command => ['set-option', '-p', '-t', id, '-u', option];
  await tmux.run(...(tag === null ? [TAG_OPTION, PID_OPTION, STAMP_OPTION].map(unset) : tagging(id, tag)));
}

function tagging(id: string, tag: string): Command[] {
  return [
    ['set-option', '-p', '-t', id, TAG_OPTION, tag],
    ['set-option', '-p', '-F', '-t', id, PID_OPTION, '#{pane_pid}'],
  ];
}

export async function setDiedAt(tmux: Tmux, id: string, at: number): Promise<void> {
  await tmux.run(['set-option', '-p', '-t', id, DIED_OPTION, String(Math.floor(at / 1000))]);
}

export async function closePane(tmux: Tmux, id: string): Promise<void> {
  await tmux.run(['kill-pane', '-t', id]);
}

/**
 * Makes a pane, with no program yet. The user's hooks run before any later command, and may split, rename, move or type
 * into what was made, so nothing but the id that tmux prints first says which pane that is.
 */
async function hold(tmux: Tmux, ...make: Command[]): Promise<Pane> {
  const output = await tmux.run(...make, ['list-clients', '-F', 'attached']);
  const [pane] = parsePanes(output);
  if (!pane) throw tmuxError('it made no pane');
  if (pane.endsUnattached !== 'exit-unattached' || /^attached$/m.test(output)) return pane;
  throw new DroverError('failed', `${explainOption('exit-unattached')}.`, remedyFor('exit-unattached'));
}

/** Puts the program in the holder's place. */
async function takeOver(tmux: Tmux, held: Pane, program: PaneProgram, ...first: Command[]): Promise<Pane> {
  const { id, serverPid } = held;
  const commands = [
    ...first,
    // tmux 3.2 ignores the size that a session is given. Resizing pins a window's size, so it is then left free again.
    ['resize-window', '-t', id, ...SIZE],
    ['set-option', '-wu', '-t', id, 'window-size'],
    ...start(id, program, '-k'),
    describePane(id),
  ];
  // A new server would have given that id to a pane of somebody else's.
  const isHeld = `#{==:#{pid} #{pane_id},${serverPid} ${id}}`;
  const output = await tmux.run(['if-shell', '-F', '-t', id, isHeld, commandLine(commands)]).catch((error: unknown) => {
    if (error instanceof NoServerError || wasDropped(error)) return '';
    throw error;
  });
  const [pane] = parsePanes(output);
  if (pane) return pane;
  throw new DroverError(
    'failed',
    'tmux closed the new pane before its program could start.',
    'A hook of yours can do that, or destroy-unattached. See them: tmux show-hooks -g, and tmux show -g destroy-unattached',
  );
}

/** Starting and tagging are one unit, so no program of drover's is ever untagged, or gone before its status is read. */
function start(id: string, { argv, tag }: PaneProgram, ...flags: string[]): Command[] {
  return [
    ['set-option', '-p', '-t', id, 'remain-on-exit', 'on'],
    ['respawn-pane', ...flags, '-t', id, ...argv],
    ...tagging(id, tag),
    ['set-option', '-p', '-t', id, '-u', DIED_OPTION],
    ['set-hook', '-p', '-t', id, 'pane-died', commandLine([RING])],
  ];
}
