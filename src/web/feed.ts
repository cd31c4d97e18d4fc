import { createHash } from 'node:crypto';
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
  agent: { name: string; screen: Screen | null; messages: MessageView[]; hasOlder: boolean };
  /** Why the last reading failed; null once one has worked. */
  fault: string | null;
}

const INTERVAL_MS = 500;
/** A timeline is sent this often even when nothing has happened, since its end moves. */
const TIMELINE_MS = 10_000;
/** A page takes a longer pause for a sign that drover is gone. */
const LONGEST_PAUSE_MS = 2000;
const RECENT_MESSAGES = 5;

const isPresent = <T>(value: T | null): value is T => value !== null;

export interface Wanted {
  periodMs: number;
  agent?: string;
}

/** What a listener has had: a digest of each event, and the journal entry and the time of its timeline. */
type Sent = Partial<Record<keyof Events | 'drawnSeq' | 'drawnAt', string>>;

/** What one look found. */
export interface News {
  /** Those that have changed. */
  events: Partial<Events>;
  /** By drover's clock. */
  beganAt: number;
  endedAt: number;
  /** To be given with the next look, `pauseMs` from now. */
  had: string;
  pauseMs: number;
}

type Emit = (event: keyof Events, data: string) => unknown;

/** Keeps a listener up to date until it leaves. */
export async function feed(ctx: Context, stream: SSEStreamingApi, wanted: Wanted): Promise<void> {
  const sent: Sent = {};
  const emit: Emit = (event, data) => stream.writeSSE({ event, data });
  while (!stream.aborted) await sleep(await look(ctx, emit, wanted, sent), null, { ref: false });
}

export async function readNews(ctx: Context, wanted: Wanted, had = ''): Promise<News> {
  const sent: Sent = Object.fromEntries(new URLSearchParams(had));
  const [beganAt, events] = [Date.now(), {}];
  const pauseMs = await look(ctx, (event, data) => Object.assign(events, { [event]: JSON.parse(data) }), wanted, sent);
  const next = { had: new URLSearchParams(sent).toString(), pauseMs: Math.min(LONGEST_PAUSE_MS, pauseMs) };
  return { events, beganAt, endedAt: Date.now(), ...next };
}

/** Sends what has changed, and returns how long to pause. */
async function look(ctx: Context, emit: Emit, wanted: Wanted, sent: Sent): Promise<number> {
  const started = performance.now();
  const send = async <Name extends keyof Events>(event: Name, value: Events[Name]): Promise<void> => {
    const data = JSON.stringify(value);
    const digest = createHash('sha256').update(data).digest('base64url');
    if (sent[event] !== digest) await emit(event, data);
    sent[event] = digest;
  };
  const limit = pLimit(4);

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
    if (String(last.seq) !== sent.drawnSeq || Math.abs(Date.now() - Number(sent.drawnAt)) > TIMELINE_MS) {
      await send('timeline', buildTimeline(await readHistory(ctx, wanted.periodMs)));
      const reports = await Promise.all(herd.teams.map(({ team }) => readFinalization(ctx, team)));
      await send('reports', reports.filter(isPresent));
      Object.assign(sent, { drawnSeq: String(last.seq), drawnAt: String(Date.now()) });
    }
    const blocked = herd.agents.filter(({ state }) => state === 'blocked');
    const dialogs = await Promise.all(blocked.map(({ name }) => limit(() => readDialog(ctx, name))));
    await send('dialogs', dialogs.filter(isPresent));
    const name = herd.agents.find((agent) => agent.name === wanted.agent)?.name;
    if (name === undefined) return;
    const mail = await readInbox(ctx, name, { last: RECENT_MESSAGES + 1 });
    const messages = mail.slice(-RECENT_MESSAGES).map(viewMessage);
    await send('agent', {
      name,
      screen: await readScreen(ctx, name),
      messages,
      hasOlder: mail.length > messages.length,
    });
  };

  await send('fault', await update().then(() => null, messageOf));
  // However large the herd, a page takes a bounded share of the machine that the agents run on.
  return Math.round(Math.max(INTERVAL_MS, 4 * (performance.now() - started)));
}
