import type { Subagent } from '../store/schema.ts';
import { MINUTE } from './input.ts';
import { isOpen, labelOf } from './rows.ts';

/** What the clock and its transcript say of a subagent that is open. */
export type Concern = 'OVERDUE' | 'STALE' | 'PROBE' | 'FENCE' | 'ALIVE' | 'UNREACHABLE';
/** What its program's records say. */
type News = 'FAILED' | 'INTERRUPTED' | 'INCOMPLETE' | 'RESET' | 'UNFENCED' | 'OVER_LIMIT';

export interface SubagentEvent<Kind = Concern | News> {
  kind: Kind;
  idleMs?: number;
  retry?: number;
}

export interface Limits {
  /** Null when silence is not to be reported. */
  stale: number | null;
  probe: number;
  /** Nothing before this time counts against a subagent, as after the machine has slept. */
  graceFrom: number;
}

export interface Assessment {
  events: SubagentEvent<Concern>[];
  changes: Partial<Pick<Subagent, 'status' | 'told'>>;
  /** It has made progress since it was reported silent. */
  revived: boolean;
}

const PROBE_RETRIES = 2;

/** What to report about a row now, and what to remember of that. Pure. `progressAt` is null with no transcript. */
export function assess(row: Subagent, progressAt: number | null, limits: Limits, now: number): Assessment {
  if (!isOpen(row)) return { events: [], changes: {}, revived: false };
  const events: SubagentEvent<Concern>[] = [];
  const told = { ...row.told };
  let { status } = row;
  const idleMs = progressAt === null ? null : now - progressAt;
  const movedSince = (time: number): boolean => progressAt !== null && progressAt > time;
  const hasLasted = (ms: number, since: number): boolean => now - Math.max(since, limits.graceFrom) >= ms;

  const revived = told.stale !== undefined && movedSince(told.stale);
  if (revived) told.stale = undefined;
  if (status === 'running' && told.probing && movedSince(told.probing.since)) told.probing = undefined;

  if (told.probing && told.probing.steps <= PROBE_RETRIES && hasLasted(limits.probe, told.probing.at)) {
    const steps = told.probing.steps + 1;
    const moved = movedSince(told.probing.since);
    told.probing = { ...told.probing, at: now, steps };
    if (steps <= PROBE_RETRIES) events.push({ kind: 'PROBE', retry: steps });
    else if (idleMs === null) events.push({ kind: 'UNREACHABLE' });
    else if (!moved) events.push({ kind: 'FENCE', idleMs });
    else {
      events.push({ kind: 'ALIVE', idleMs });
      told.probing = undefined;
      status = 'running';
    }
  }

  if (row.status === 'running') {
    const wokeLate = row.deadlineAt <= limits.graceFrom && !hasLasted(limits.probe, 0);
    if (now >= row.deadlineAt && told.overdue !== row.deadlineAt && !wokeLate) {
      events.push({ kind: 'OVERDUE' });
      told.overdue = row.deadlineAt;
    }
    if (
      progressAt !== null &&
      limits.stale !== null &&
      told.stale === undefined &&
      hasLasted(limits.stale, progressAt)
    ) {
      events.push({ kind: 'STALE', idleMs: now - progressAt });
      told.stale = progressAt;
      // An answer to a probe would show in its transcript, so the parent need not say that none came.
      if (row.observed) told.probing = { since: progressAt, at: now, steps: 0 };
    }
  }
  const changed = status !== row.status || JSON.stringify(told) !== JSON.stringify(row.told);
  return { events, changes: changed ? { status, told } : {}, revived };
}

/** The line that `watch` prints, and that starts the parent's mail. */
export function eventLine(row: Subagent, { kind, idleMs, retry }: SubagentEvent): string {
  return [
    `AGENT_${kind} ${labelOf(row)}`,
    ...(idleMs === undefined ? [] : [`idle=${Math.max(0, Math.floor(idleMs / MINUTE))}m`]),
    ...(retry === undefined ? [] : [`retry=${retry}/${PROBE_RETRIES}`]),
    `task=${row.task}`,
  ].join(' ');
}
