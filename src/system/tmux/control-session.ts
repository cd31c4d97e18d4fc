import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, commandLine, NO_START, runOnce } from './transport.ts';

/**
 * What the session runs, so that it ends with a process that is killed. `destroy-unattached` would do that too, but
 * tmux 3.3 crashes, with every agent in it, when it destroys a session whose last client is still on its way out.
 */
const OUTLAST = 'while kill -0 "$0" 2>/dev/null; do sleep 2; done';
/** Whatever the user has set for all sessions. */
const OPTIONS = { 'destroy-unattached': 'off', 'detach-on-destroy': 'on', 'remain-on-exit': 'off' };
/** Seconds between looks for the client. They add up to about ten, after which tmux goes on without it. */
const PAUSES = Array.from({ length: 10 }, (_, step) => 0.01 * 2 ** step);
/** How long a client that is sent away is given to leave. */
const LEAVE_SECONDS = 0.25;
/** Sessions ever made, less those that there are. tmux 3.2 does not count the first, so there it is their ids. */
const SESSIONS_ENDED = '#{?next_session_id,#{e|-:#{s/[$]//:next_session_id},#{n:#{S:x}}},#{S:#{session_id}}}';

let sessions = 0;

export function nextControlSession(): string {
  return `_drover-${process.pid}-${++sessions}`;
}

/** Makes the session for a control client, and returns once tmux is holding its announcements back for that client. */
export async function openControlSession(socket: string, name: string): Promise<void> {
  const draft = `${name}-new`;
  const commands: Command[] = [
    ['new-session', '-d', '-s', draft, '/bin/sh', '-c', OUTLAST, String(process.pid)],
    ...Object.entries(OPTIONS).map((option) => ['set-option', '-t', `=${draft}:`, ...option]),
    ['set-hook', '-t', `=${draft}:`, 'session-renamed', commandLine(hold(name))],
    ['rename-session', '-t', `=${draft}`, name],
    awaitHold(name),
  ];
  await runOnce(socket, commands, [NO_START]);
}

/** Waits for the hold's next signal. It gives one as it begins, and one as it ends. */
export function awaitHold(name: string): Command {
  return ['wait-for', name];
}

export function closeControlSession(name: string): Command {
  return ['kill-session', '-t', `=${name}`];
}

/** After a try that failed. The hold may have a pause left, and a next hold would not see what ended during that. */
export async function abandonControlSession(socket: string, name: string): Promise<void> {
  await runOnce(socket, [closeControlSession(name)]).catch(() => {});
  await sleep(LEAVE_SECONDS * 1000);
}

/**
 * Before 3.7, tmux crashes if it announces anything, such as a new session, while a control client is connecting.
 * Announcements and hooks share one queue, so this hook keeps them all waiting until the client is attached.
 * Telling a client about a session that has since ended is a crash too, so if one has, the client is sent away first.
 */
function hold(name: string): Command[] {
  const when = (condition: string, ...commands: Command[]): Command => {
    return ['if-shell', '-F', `#{&&:#{==:#{session_name},${name}},${condition}}`, commandLine(commands)];
  };
  const pause = (seconds: number): Command => ['run-shell', '-d', String(seconds)];
  const signal = ['wait-for', '-S', name];
  return [
    ['set-option', '-F', '@drover-ended', SESSIONS_ENDED],
    signal,
    ...PAUSES.map((seconds) => when('#{==:#{session_attached},0}', pause(seconds))),
    when(`#{!=:#{@drover-ended},${SESSIONS_ENDED}}`, closeControlSession(name), pause(LEAVE_SECONDS)),
    signal,
  ];
}
