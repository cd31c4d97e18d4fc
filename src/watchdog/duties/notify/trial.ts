import type { Context } from '../../../agents/context.ts';
import { messageOf } from '../../../system/errors.ts';
import { type Channel, channelsOf } from './channels.ts';
import { ping } from './heartbeat.ts';
import { noticeOf } from './notice.ts';

export interface Trial {
  channel: string;
  /** `skipped` means that there was nobody to tell. */
  outcome: 'sent' | 'skipped' | 'failed';
  reason: string | null;
}

/** Sends a test through every channel and pings the heartbeat, once each, storing nothing. */
export function tryChannels(ctx: Context): Promise<Trial[]> {
  const { heartbeat, timeout } = ctx.config.notify;
  const { host } = ctx.home;
  const text = 'This is a test from drover doctor --notify. Nothing needs you.';
  const notice = noticeOf({ seq: 0, at: Date.now(), host, agent: null, team: null, event: 'test', text });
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
