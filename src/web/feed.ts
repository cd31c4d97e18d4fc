import { setTimeout as sleep } from 'node:timers/promises';
import type { SSEStreamingApi } from 'hono/streaming';
import pLimit from 'p-limit';
import type { Context } from '../agents/context.ts';
import { type MessageView, readInbox, viewMessage } from '../mail/mailbox.ts';
import { type Herd, readHerd } from '../reports/herd.ts';
import { type OpenDialog, readDialog, readScreen, type Screen } from '../reports/live.ts';
import { readFinalization, type TeamReasons, teamReasons } from '../reports/teams.ts';
import { buildTimeline, readHistory, type Timeline } from '../reports/timeline.ts';
import type { FinalizeReport } from '../swarm/finish/report.ts';
import { readTeam } from '../swarm/tasks/snapshot.ts';
import { messageOf } from '../system/errors.ts';

/** The server-sent events, by name. Each carries the whole of its subject, and is sent only when that has changed. */
export interface Events {
  herd: Herd;
  dialogs: OpenDialog[];
  reports: FinalizeReport[];
  /** By team. */
  reasons: Record<string, TeamReasons>;
  timeline: Timeline;
  agent: { name: string; screen: Screen | null; messages: MessageView[] };
  /** Why the last reading failed; null once one has worked. */
  fault: string | null;
}

const INTERVAL_MS = 500;
/** A timeline is sent this often even when nothing has happened, since its end moves. */
const TIMELINE_MS = 10_000;
const RECENT_MESSAGES = 5;

const isPresent = <T>(value: T | null): value is T => value !== null;

/** Keeps one page up to date until it leaves. */
export async function feed(
  ctx: Context,
  stream: SSEStreamingApi,
  wanted: { periodMs: number; agent?: string },
): Promise<void> {
  const sent = new Map<string, string>();
  const send = async <Name extends keyof Events>(event: Name, value: Events[Name]): Promise<void> => {
    const data = JSON.stringify(value);
    if (sent.get(event) !== data) await stream.writeSSE({ event, data });
    sent.set(event, data);
  };
  const limit = pLimit(4);
  let drawn = { seq: -1, at: 0 };

  const update = async (): Promise<void> => {
    const herd = await readHerd(ctx);
    await send('herd', herd);
    const reasons: Events['reasons'] = {};
    for (const { team } of herd.teams) reasons[team] = await teamReasons(ctx, await readTeam(ctx.db, team));
    await send('reasons', reasons);
    const last = await ctx.db
      .selectFrom('journal')
      .select(({ fn }) => fn.max('seq').as('seq'))
      .executeTakeFirstOrThrow();
    if (last.seq !== drawn.seq || Math.abs(Date.now() - drawn.at) > TIMELINE_MS) {
      await send('timeline', buildTimeline(await readHistory(ctx, wanted.periodMs)));
      const reports = await Promise.all(herd.teams.map(({ team }) => readFinalization(ctx, team)));
      await send('reports', reports.filter(isPresent));
      drawn = { seq: last.seq, at: Date.now() };
    }
    const blocked = herd.agents.filter(({ state }) => state === 'blocked');
    const dialogs = await Promise.all(blocked.map(({ name }) => limit(() => readDialog(ctx, name))));
    await send('dialogs', dialogs.filter(isPresent));
    const name = herd.agents.find((agent) => agent.name === wanted.agent)?.name;
    if (name === undefined) return;
    const messages = (await readInbox(ctx, name, { last: RECENT_MESSAGES })).map(viewMessage);
    await send('agent', { name, screen: await readScreen(ctx, name), messages });
  };

  while (!stream.aborted) {
    const started = performance.now();
    await send('fault', await update().then(() => null, messageOf));
    // However large the herd, a page takes a bounded share of the machine that the agents run on.
    await sleep(Math.max(INTERVAL_MS, 4 * (performance.now() - started)), null, { ref: false });
  }
}
