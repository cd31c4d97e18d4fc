import type { Context } from '../../../agents/context.ts';
import type { Endpoint } from '../../../system/config.ts';
import { neutralEnv } from '../../../system/environment.ts';
import { httpRequest } from '../../../system/http.ts';
import { runToEnd, showInTmux, showOnDesktop } from './local.ts';
import type { Notice } from './notice.ts';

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
  ntfy: ({ title, text }) => ({ headers: { title: title.replace(/[^ -~]/g, '?') }, body: text }),
  slack: ({ title, text }) => ({
    headers: JSON_TYPE,
    body: JSON.stringify({ text: `*${slackText(title)}*\n${slackText(text)}` }),
  }),
  webhook: (notice) => ({ headers: JSON_TYPE, body: JSON.stringify(notice) }),
} satisfies Record<string, Format>;

/** The channels that the config turns on. */
export function channelsOf(ctx: Context): Channel[] {
  const { notify } = ctx.config;
  const post = (format: Format, endpoint: Endpoint) => async (notice: Notice) => {
    const { headers, body } = format(notice);
    const all = { ...headers, ...endpoint.headers };
    await httpRequest(endpoint.url, { method: 'POST', headers: all, body, timeoutMs: notify.timeout });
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

/** Slack reads `<!channel>` as a mention, and `<url|words>` as a link. */
function slackText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
