import { type Command, commandLine, runForLine, runOnce } from './transport.ts';

/**
 * What the session runs, so that it ends with a process that is killed. `destroy-unattached` would do that too, but
 * tmux 3.3 crashes, with every agent in it, when it destroys a session whose last client is still on its way out.
 */
const OUTLAST = 'while kill -0 "$0" 2>/dev/null; do sleep 2; done';
/** Whatever the user has set for all sessions. */
const OPTIONS = { 'detach-on-destroy': 'on', 'remain-on-exit': 'off' };
/** Seconds between looks for the client. They add up to about ten, after which tmux goes on without it. */
const PAUSES = Array.from({ length: 10 }, (_, step) => 0.01 * 2 ** step);
/** How long a client that is sent away is given to leave. */
const LEAVE_SECONDS = 0.25;
/** Sessions ever made, less those that there are. tmux 3.2 does not count the first, so there it is their ids. */
const SESSIONS_ENDED = '#{?next_session_id,#{e|-:#{s/[$]//:next_session_id},#{n:#{S:x}}},#{S:#{session_id}}}';
/** A variable in the environment of this process's sessions. */
const TAG = `DROVER_CONNECTION_${process.pid}`;

let sessions = 0;

/** Makes a session for a control client. It goes by the id returned, since a hook of the user's may rename it. */
export function openControlSession(socket: string): Promise<string> {
  const name = `_drover-${process.pid}-${++sessions}`;
  const program = ['/bin/sh', '-c', OUTLAST, String(process.pid)];
  const commands = [
    ['new-session', '-dP', '-F', '#{session_id}', '-e', `${TAG}=1`, '-s', name, '-n', 'connecting', ...program],
    ['set-option', '-q', '-t', `=${name}:`, 'destroy-unattached', 'off'],
  ];
  return runForLine(socket, commands, /^\$\d+$/);
}

/** Returns once tmux is holding its announcements back for the session's client. */
export async function startHold(socket: string, id: string): Promise<void> {
  const commands = [
    requireTag(id),
    ...Object.entries(OPTIONS).map((option) => ['set-option', '-t', id, ...option]),
    ['set-option', '-F', '-t', id, '@drover-ended', SESSIONS_ENDED],
    ['set-hook', '-w', '-t', id, 'window-renamed', commandLine(hold(id))],
    ['rename-window', '-t', id, 'watchdog'],
    awaitHold(id),
    ['display-message', '-p', 'held'],
  ];
  await runForLine(socket, commands, /^held$/);
}

/** Waits for the hold's next signal. It gives one as it begins, and one as it ends. */
export function awaitHold(id: string): Command {
  return ['wait-for', channelOf(id)];
}

export function attachControlSession(id: string): Command[] {
  return [requireTag(id), ['attach-session', '-f', 'no-output,ignore-size', '-t', id]];
}

export function closeControlSession(id: string): Command[] {
  return [requireTag(id), ['kill-session', '-t', id]];
}

/** Closes the session without the help of its client, if it is still there. */
export async function abandonControlSession(socket: string, id: string): Promise<void> {
  await runOnce(socket, closeControlSession(id)).catch(() => {});
}

/** Fails, which skips what follows, if a new server has given the id to a session that is not ours. */
function requireTag(id: string): Command {
  return ['show-environment', '-t', id, TAG];
}

function channelOf(id: string): string {
  return `drover-${id}`;
}

/**
 * Before 3.7, tmux crashes if it announces anything, such as a new session, while a control client is connecting.
 * Announcements and hooks share one queue, so this hook keeps them all waiting until the client is attached.
 * Telling a client about a session that has since ended is a crash too, so if one has, the client is sent away first.
 */
function hold(id: string): Command[] {
  const when = (condition: string, ...commands: Command[]): Command => {
    return ['if-shell', '-F', `#{&&:#{==:#{session_id},${id}},${condition}}`, commandLine(commands)];
  };
  const pause = (seconds: number): Command => ['run-shell', '-d', String(seconds)];
  const signal = ['wait-for', '-S', channelOf(id)];
  return [
    when('1', ['set-hook', '-uw', '-t', id, 'window-renamed']),
    signal,
    ...PAUSES.map((seconds) => when('#{==:#{session_attached},0}', pause(seconds))),
    when(`#{!=:#{@drover-ended},${SESSIONS_ENDED}}`, ['kill-session', '-t', id], pause(LEAVE_SECONDS)),
    signal,
  ];
}
