import type { Context } from '../../../agents/context.ts';
import { listAgents } from '../../../store/agents.ts';
import { record } from '../../../store/journal.ts';
import type { Endpoint } from '../../../system/config.ts';
import { findProgram, neutralEnv } from '../../../system/environment.ts';
import { messageOf } from '../../../system/errors.ts';
import { httpRequest } from '../../../system/http.ts';
import { type RunOptions, run } from '../../../system/run.ts';
import { oneLine } from '../../../system/text.ts';
import { defaultSocket, type Tmux } from '../../../system/tmux/server.ts';
import { NoServerError } from '../../../system/tmux/transport.ts';
import { type Notice, noticeOf } from './notice.ts';

export interface Channel {
  /** Stands for it in the store and the journal, where its address must never be. */
  name: string;
  /** It reaches only a person who is at this machine now, so a late try is worth little. */
  local: boolean;
  /** Null when it was sent, else why there was nobody to tell. A failure throws, with no secret in its message. */
  send(notice: Notice): Promise<string | null>;
}

type Format = (notice: Notice) => { headers: Record<string, string>; body: string };

const JSON_TYPE = { 'content-type': 'application/json' };

const FORMATS = {
  ntfy: ({ title, text, link }) => ({
    headers: { title: title.replace(/[^ -~]/g, '?'), ...(link && { click: link }) },
    body: text,
  }),
  slack: ({ title, text }) => ({
    headers: JSON_TYPE,
    body: JSON.stringify({ text: `*${slackText(title)}*\n${slackText(text)}` }),
  }),
  webhook: (notice) => ({ headers: JSON_TYPE, body: JSON.stringify(notice) }),
} satisfies Record<string, Format>;

const SHOWN_MS = '10000';

/** The channels that the config turns on. */
export function channelsOf(ctx: Context): Channel[] {
  const { notify } = ctx.config;
  const post = (format: Format, endpoint: Endpoint) => async (notice: Notice) => {
    const { headers, body } = format(notice);
    const all = { ...headers, ...endpoint.headers };
    await httpRequest(endpoint.url, {
      method: 'POST',
      headers: all,
      body,
      timeoutMs: notify.timeout,
      env: process.env,
    });
    return null;
  };
  // The command can hold a secret too, so it stays out of the shell's argv.
  const pipe = (command: string) => (notice: Notice) =>
    runToEnd('/bin/sh', ['-c', 'eval "$DROVER_NOTIFY_COMMAND"'], {
      cwd: ctx.home.dir,
      env: { ...neutralEnv(), DROVER_NOTIFY_COMMAND: command },
      input: `${JSON.stringify(notice)}\n`,
      timeoutMs: notify.timeout,
    });
  const remote = (kind: string, sends: Channel['send'][]): Channel[] =>
    sends.map((send, index) => ({ name: index === 0 ? kind : `${kind}-${index + 1}`, local: false, send }));

  const channels: Channel[] = [];
  if (notify.tmux) channels.push({ name: 'tmux', local: true, send: (notice) => showInTmux(ctx, notice) });
  if (notify.desktop)
    channels.push({ name: 'desktop', local: true, send: (notice) => showOnDesktop(notice, notify.timeout) });
  for (const kind of ['ntfy', 'slack', 'webhook'] as const) {
    const sends = notify[kind].map((endpoint) => post(FORMATS[kind], endpoint));
    channels.push(...remote(kind, sends));
  }
  return [...channels, ...remote('command', notify.command.map(pipe))];
}

/** For trouble with the store itself, when there is no journal for an alert to go through. Each channel is tried once. */
export async function alertDirectly(ctx: Context, event: 'store-lost' | 'store-locked', text: string): Promise<void> {
  console.error(text);
  const notice = noticeOf({ host: ctx.home.host, agent: null, team: null, seq: 0, at: Date.now(), event, text });
  await Promise.allSettled(channelsOf(ctx).map(({ send }) => send(notice)));
}

/** Slack reads `<!channel>` as a mention, and `<url|words>` as a link. */
function slackText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

export interface Trial {
  channel: string;
  /** `skipped` means that there was nobody to tell. */
  outcome: 'sent' | 'skipped' | 'failed';
  reason: string | null;
}

/** Sends a test through every channel and pings the heartbeat, once each, storing nothing. */
export function tryChannels(ctx: Context): Promise<Trial[]> {
  const { heartbeat, timeout, dashboard } = ctx.config.notify;
  const { host } = ctx.home;
  const text = 'This is a test from drover doctor --notify. Nothing needs you.';
  const notice = noticeOf({ seq: 0, at: Date.now(), host, agent: null, team: null, event: 'test', text }, dashboard);
  const channels: Channel[] = channelsOf(ctx);
  if (heartbeat) channels.push({ name: 'heartbeat', local: false, send: () => ping(heartbeat, timeout) });
  return Promise.all(
    channels.map(({ name, send }) =>
      send(notice).then(
        (reason): Trial => ({ channel: name, outcome: reason === null ? 'sent' : 'skipped', reason }),
        (error: unknown): Trial => ({ channel: name, outcome: 'failed', reason: messageOf(error) }),
      ),
    ),
  );
}

async function ping({ url, headers }: Endpoint, timeoutMs: number): Promise<null> {
  await httpRequest(url, { method: 'GET', headers, timeoutMs, env: process.env });
  return null;
}

/**
 * Tells an outside service that the watchdog is running, so that the service can say when it is not. The function that
 * this returns pings if that is due. An outage is journaled once.
 */
export function heartbeatSender(ctx: Context): () => Promise<void> {
  let dueAt = 0;
  let failing = false;
  return async () => {
    const { heartbeat, heartbeatEvery, timeout } = ctx.config.notify;
    if (!heartbeat || performance.now() < dueAt) return;
    dueAt = performance.now() + heartbeatEvery;
    const cause = await ping(heartbeat, timeout).catch(messageOf);
    const news = cause !== null && !failing;
    failing = cause !== null;
    const text = `the heartbeat was not sent: ${cause}`;
    if (news) await record(ctx.db, { host: ctx.home.host }, { event: 'heartbeat-failed', text });
  };
}

/** Puts the notice in the status line of every person who is attached to a server that drover uses. */
async function showInTmux(ctx: Context, notice: Notice): Promise<string | null> {
  const agents = await listAgents(ctx.db, { host: ctx.home.host });
  // tmux would run `#(command)`, and read `%d` as the day.
  const text = oneLine(`${notice.title}: ${notice.text}`, 200).replace(/[#%]/g, '$&$&');
  let shown = 0;
  for (const socket of new Set([defaultSocket(), ...agents.map((agent) => agent.socket)])) {
    const tmux = ctx.tmux(socket);
    for (const client of await peopleAttached(tmux)) {
      // tmux 3.2 takes no value after -c, and picks a client itself.
      await tmux
        .run(['display-message', '-d', SHOWN_MS, '-c', client, text])
        .catch(() => tmux.run(['display-message', '-d', SHOWN_MS, text]));
      shown++;
    }
  }
  return shown > 0 ? null : 'nobody is attached to tmux';
}

async function peopleAttached(tmux: Tmux): Promise<string[]> {
  try {
    const clients = await tmux.run(['list-clients', '-F', '#{?client_control_mode,,#{client_name}}']);
    return clients.split('\n').filter(Boolean);
  } catch (error) {
    if (error instanceof NoServerError) return [];
    throw error;
  }
}

async function showOnDesktop({ title, text }: Notice, timeoutMs: number): Promise<string | null> {
  if (process.platform === 'darwin') {
    const script = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];
    return runToEnd('osascript', [...script.flatMap((line) => ['-e', line]), title, text], { timeoutMs });
  }
  if (!['DISPLAY', 'WAYLAND_DISPLAY', 'DBUS_SESSION_BUS_ADDRESS'].some((name) => process.env[name]))
    return 'there is no desktop session';
  if (!findProgram('notify-send')) return 'notify-send is not installed';
  // The body may hold markup and backslash escapes.
  const body = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('\\', '\\\\');
  return runToEnd('notify-send', ['--app-name=drover', '--', title, body], { timeoutMs });
}

/** Throws unless the program succeeds. What it printed is left out, since that can hold an address or a token. */
async function runToEnd(program: string, args: readonly string[], options: RunOptions): Promise<null> {
  const { status, timedOut } = await run(program, args, { ...options, keep: 1 });
  if (status === 0) return null;
  if (timedOut) throw new Error('it did not finish in time');
  throw new Error(status === null ? 'it was ended by a signal' : `it exited with status ${status}`);
}
