import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../agents/context.ts';
import { agentsRunning, lostStore, rescueStore } from '../store/lost.ts';
import { describeLoss, storePath } from '../store/open-sqlite.ts';
import { describeError, EXIT, messageOf } from '../system/errors.ts';
import { channelsOf } from './duties/notify/channels.ts';
import { noticeOf } from './duties/notify/notice.ts';

const LOOK_MS = 1000;

/**
 * Waits until the store's file is deleted or emptied, saves what it can, tells the owner, and returns the status to exit
 * with. The watchdog must not go on with a store that no command can see: it would revive what a person ends.
 */
export async function whenStoreIsLost(ctx: Context): Promise<number> {
  const path = storePath(ctx.home.dir);
  let loss = describeLoss(path);
  for (; loss === null; loss = describeLoss(path)) await sleep(LOOK_MS);
  await rescueStore(ctx.db, path).catch((error: unknown) => console.error(`no copy was saved: ${messageOf(error)}`));
  const running = await agentsRunning(ctx.home);
  if (running.size === 0) return EXIT.refused;
  const text = describeError(lostStore(path, loss, running));
  console.error(text);
  // There is no journal left for an alert to go through.
  const about = { host: ctx.home.host, agent: null, team: null };
  const notice = noticeOf({ ...about, seq: 0, at: Date.now(), event: 'store-lost', text });
  await Promise.allSettled(channelsOf(ctx).map(({ send }) => send(notice)));
  return EXIT.refused;
}
