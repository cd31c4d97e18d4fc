import { listAgents } from '../store/agents.ts';
import { eventsWith } from '../store/events.ts';
import { getHost, listLeases } from '../store/hosts.ts';
import { journalPages } from '../store/journal.ts';
import type { AgentState, JournalEntry } from '../store/schema.ts';
import { isShared } from '../store/sharing.ts';
import { isoTime } from '../system/clock.ts';
import { isAlive } from '../system/processes.ts';
import { isHeartbeatOld } from '../watchdog/heartbeat.ts';
import { ACTIVITIES, type Activity, toneOf } from './activity.ts';
import { byTeam } from './herd.ts';
import { findInterventions, type Intervention } from './interventions.ts';
import { type Digest, Digester, type Life, WATCH_EVENTS } from './lives.ts';
import type { Reader } from './status.ts';

/** What each agent did over a period, and what drover did to it. */
export interface Timeline<Stretches = Stretch[]> {
  from: string;
  to: string;
  lanes: Lane<Stretches>[];
  interventions: Intervention[];
  /** When agents were running and no watchdog was. */
  unwatched: { host: string; from: string; to: string }[];
}

export interface Lane<Stretches = Stretch[]> {
  agent: string;
  team: string | null;
  /** In order. Time that is in none was spent stopped. */
  stretches: Stretches;
}

export interface Stretch {
  from: string;
  to: string;
  activity: Activity;
  /** Null when nothing was watching. */
  state: AgentState | null;
}

export interface Period {
  from: number;
  to: number;
}

type Gap = Period & { host: string };

/** Made from the period's entries, after the last earlier one that tells each agent's state and each watchdog's. */
export interface History extends Period, Digest {
  /** This host's watchdog is not running, and was last seen then. */
  down: { host: string; since: number } | null;
  /** The other hosts whose leases have run out, and when each was last heard. */
  silent?: readonly { host: string; since: number }[];
}

/** A watchdog that starts on demand takes a moment, which is not worth a line. */
const SHORTEST_GAP_MS = 5000;

export async function readHistory({ db, home: { host } }: Reader, periodMs: number): Promise<History> {
  const to = Date.now();
  const from = Math.max(0, to - periodMs);
  const lastBefore = (events: string[], each: 'agent' | 'host'): Promise<JournalEntry[]> => {
    const newest = db.selectFrom('journal').select(({ fn }) => fn.max('seq').as('seq'));
    const earlier = newest.where('at', '<', from).where('event', 'in', events).groupBy(each);
    return db.selectFrom('journal').selectAll().where('seq', 'in', earlier).execute();
  };
  const earlier = [
    ...(await lastBefore(['state', ...eventsWith('becomes')], 'agent')),
    ...(await lastBefore(WATCH_EVENTS, 'host')),
  ];
  const digester = new Digester(from);
  for (const entry of earlier.sort((a, b) => a.seq - b.seq)) digester.add(entry);
  for await (const page of journalPages(db, { since: from })) for (const entry of page) digester.add(entry);
  const own = await getHost(db, host);
  const leases = isShared(db) ? await listLeases(db) : [];
  return {
    from,
    to,
    ...digester.finish((await listAgents(db)).sort(byTeam)),
    down: isAlive(own.watchdog) && !isHeartbeatOld(own) ? null : { host, since: own.heartbeatAt ?? 0 },
    silent: leases
      .filter((lease) => !lease.live && lease.host !== host)
      .map((lease) => ({ host: lease.host, since: lease.renewedAt })),
  };
}

/** Pure. */
export function buildTimeline(history: History): Timeline {
  const timeline = traceTimeline(history);
  return { ...timeline, lanes: timeline.lanes.map((lane) => ({ ...lane, stretches: [...lane.stretches] })) };
}

/** The same, with the stretches left to be worked out as they are read. */
export function traceTimeline(history: History): Timeline<Track> {
  const gaps = findGaps(history);
  const lanes: Lane<Track>[] = [];
  const blind: Gap[] = [];
  for (const [agent, life] of history.lives) {
    const { host, team } = life;
    const hostGaps = gaps.filter((gap) => gap.host === host);
    const stretches = new Track(life, history, hostGaps);
    if (stretches.pieces().next().done) continue;
    lanes.push({ agent, team, stretches });
    for (const { from, to, state } of stretches.pieces()) {
      if (state !== null) continue;
      const last = blind.at(-1);
      if (last?.host === host && last.to === from) last.to = to;
      else blind.push({ host, from, to });
    }
  }
  return {
    ...inIso({ from: history.from, to: history.to }),
    lanes,
    interventions: findInterventions(
      history.entries.filter(({ at }) => at >= history.from),
      history.lives,
      history.to,
    ),
    unwatched: merged(blind)
      .filter(({ from, to }) => to - from >= SHORTEST_GAP_MS)
      .map(inIso),
  };
}

/** One agent's stretches. They are worked out at each reading, since those of a busy month are too many to hold. */
export class Track implements Iterable<Stretch> {
  /** `gaps` are those of the agent's host, in order. */
  constructor(
    private readonly life: Life,
    private readonly period: Period,
    private readonly gaps: readonly Gap[],
  ) {}

  *[Symbol.iterator](): Generator<Stretch> {
    for (const piece of this.pieces()) yield inIso(piece);
  }

  toJSON(): Stretch[] {
    return [...this];
  }

  seconds(): Record<Activity, number> {
    const ms = new Map<Activity, number>();
    for (const { from, to, activity } of this.pieces()) ms.set(activity, (ms.get(activity) ?? 0) + to - from);
    const seconds = ACTIVITIES.map((activity) => [activity, Math.round((ms.get(activity) ?? 0) / 1000)]);
    return Object.fromEntries(seconds);
  }

  *pieces(): Generator<Period & Omit<Stretch, keyof Period>> {
    let next = 0;
    for (const period of this.life.periods(this.period.to)) {
      const { state } = period;
      const activity = toneOf(state);
      const whole = overlap(this.period, period);
      if (!whole || activity === 'off') continue;
      // An agent that is gone stays gone, whether or not anything watches.
      const isGone = state === 'lost' || state === 'exited';
      for (let { from } = whole; from < whole.to; ) {
        while ((this.gaps[next]?.to ?? Number.POSITIVE_INFINITY) <= from) next++;
        const gap = isGone ? undefined : this.gaps[next];
        const isBlind = gap !== undefined && gap.from <= from;
        const to = Math.min(whole.to, isBlind ? gap.to : (gap?.from ?? whole.to));
        yield isBlind ? { from, to, activity: 'unwatched', state: null } : { from, to, activity, state };
        from = to;
      }
    }
  }
}

function findGaps({ entries, down, silent = [], to }: History): Gap[] {
  const gaps: Gap[] = [];
  const stopped = new Map<string, number>();
  for (const { event, host, at, detail } of entries) {
    if (event === 'gap') gaps.push({ host, from: Number(detail?.from), to: Number(detail?.to) });
    if (event === 'watchdog-stop') stopped.set(host, at);
    if (event !== 'watchdog-start') continue;
    gaps.push({ host, from: stopped.get(host) ?? at, to: at });
    stopped.delete(host);
  }
  for (const { host, since } of [...(down ? [down] : []), ...silent]) if (!stopped.has(host)) stopped.set(host, since);
  for (const [host, from] of stopped) gaps.push({ host, from, to });
  return merged(gaps.filter((gap) => gap.to > gap.from));
}

/** In order, with those of one host that touch made one. */
function merged(gaps: readonly Gap[]): Gap[] {
  const result: Gap[] = [];
  for (const gap of gaps.toSorted((a, b) => a.from - b.from)) {
    const last = result.findLast(({ host }) => host === gap.host);
    if (last && gap.from <= last.to) last.to = Math.max(last.to, gap.to);
    else result.push({ ...gap });
  }
  return result;
}

function overlap(a: Period, b: Period): Period | null {
  const [from, to] = [Math.max(a.from, b.from), Math.min(a.to, b.to)];
  return to > from ? { from, to } : null;
}

function inIso<T extends Period>(period: T): Omit<T, 'from' | 'to'> & { from: string; to: string } {
  return { ...period, from: isoTime(period.from), to: isoTime(period.to) };
}
