import { listAgents } from '../store/agents.ts';
import { eventsWith, kindOf } from '../store/events.ts';
import { getHost, listLeases } from '../store/hosts.ts';
import { readJournal } from '../store/journal.ts';
import type { Agent, AgentState, JournalEntry } from '../store/schema.ts';
import { isShared } from '../store/sharing.ts';
import { isoTime } from '../system/clock.ts';
import { isAlive } from '../system/processes.ts';
import { isHeartbeatOld } from '../watchdog/heartbeat.ts';
import { type Activity, isAgentState, toneOf } from './activity.ts';
import { byTeam } from './herd.ts';
import { findInterventions, type Intervention, type StateChange } from './interventions.ts';
import type { Reader } from './status.ts';

/** What each agent did over a period, and what drover did to it. */
export interface Timeline {
  from: string;
  to: string;
  lanes: Lane[];
  interventions: Intervention[];
  /** When agents were running and no watchdog was. */
  unwatched: { host: string; from: string; to: string }[];
}

export interface Lane {
  agent: string;
  team: string | null;
  /** In order. Time that is in none was spent stopped. */
  stretches: Stretch[];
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

export interface History extends Period {
  /** The period's entries, after the last earlier one that tells each agent's state and each watchdog's. */
  entries: readonly JournalEntry[];
  agents: readonly Pick<Agent, 'name' | 'host' | 'team' | 'state' | 'since' | 'wanted'>[];
  /** This host's watchdog is not running, and was last seen then. */
  down: { host: string; since: number } | null;
  /** The other hosts whose leases have run out, and when each was last heard. */
  silent?: readonly { host: string; since: number }[];
}

const WATCH_EVENTS = ['watchdog-start', 'watchdog-stop'];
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
  const own = await getHost(db, host);
  const leases = isShared(db) ? await listLeases(db) : [];
  return {
    from,
    to,
    entries: [...earlier.sort((a, b) => a.seq - b.seq), ...(await readJournal(db, { since: from }))],
    agents: (await listAgents(db)).sort(byTeam),
    down: isAlive(own.watchdog) && !isHeartbeatOld(own) ? null : { host, since: own.heartbeatAt ?? 0 },
    silent: leases
      .filter((lease) => !lease.live && lease.host !== host)
      .map((lease) => ({ host: lease.host, since: lease.renewedAt })),
  };
}

/** Pure. */
export function buildTimeline(history: History): Timeline {
  const gaps = findGaps(history);
  const lives = [...findLives(history)];
  const lanes: Lane[] = [];
  const blind: Gap[] = [];
  for (const [agent, { host, team, changes }] of lives) {
    const hostGaps = gaps.filter((gap) => gap.host === host);
    const pieces = changes.flatMap(({ at, state }, index) => {
      const tone = toneOf(state);
      const whole = overlap(history, { from: at, to: changes[index + 1]?.at ?? history.to });
      if (!whole || tone === 'off') return [];
      // An agent that is gone stays gone, whether or not anything watches.
      return cutOut(whole, state === 'lost' || state === 'exited' ? [] : hostGaps).map(({ watched, ...period }) =>
        watched ? { ...period, activity: tone, state } : { ...period, activity: 'unwatched' as const, state: null },
      );
    });
    blind.push(...pieces.filter(({ state }) => state === null).map(({ from, to }) => ({ host, from, to })));
    if (pieces.length > 0) lanes.push({ agent, team, stretches: pieces.map(inIso) });
  }
  return {
    ...inIso({ from: history.from, to: history.to }),
    lanes,
    interventions: findInterventions(
      history.entries.filter(({ at }) => at >= history.from),
      new Map(lives.map(([agent, { changes }]) => [agent, changes])),
      history.to,
    ),
    unwatched: merged(blind)
      .filter(({ from, to }) => to - from >= SHORTEST_GAP_MS)
      .map(inIso),
  };
}

interface Life {
  host: string;
  team: string | null;
  changes: StateChange[];
}

function findLives({ entries, agents }: History): Map<string, Life> {
  const lives = new Map<string, Life>(agents.map(({ name, host, team }) => [name, { host, team, changes: [] }]));
  const note = (life: Life, at: number, state: AgentState): void => {
    const last = life.changes.at(-1);
    // A clock that was set back must not make a stretch run backwards.
    if (last?.state !== state) life.changes.push({ at: Math.max(at, last?.at ?? at), state });
  };
  for (const entry of entries) {
    const state = stateAfter(entry);
    if (state === null || entry.agent === null) continue;
    const life = lives.get(entry.agent) ?? { host: entry.host, team: entry.team, changes: [] };
    lives.set(entry.agent, life);
    note(life, entry.at, state);
  }
  // The agent's own row has the last word, and outlasts a journal that was pruned.
  for (const { name, state, since, wanted } of agents) {
    const life = lives.get(name);
    if (life) note(life, since, wanted === 'running' ? state : 'stopped');
  }
  return lives;
}

function stateAfter({ event, detail }: JournalEntry): AgentState | null {
  if (event === 'state') return isAgentState(detail?.state) ? detail.state : null;
  return kindOf(event).becomes ?? null;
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

/** Splits a stretch into its watched and unwatched parts. */
function cutOut(whole: Period, gaps: readonly Gap[]): (Period & { watched: boolean })[] {
  const parts = [];
  let from = whole.from;
  for (const gap of gaps) {
    const blind = overlap({ from, to: whole.to }, gap);
    if (!blind) continue;
    parts.push({ from, to: blind.from, watched: true }, { ...blind, watched: false });
    from = blind.to;
  }
  return [...parts, { from, to: whole.to, watched: true }].filter((part) => part.to > part.from);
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
