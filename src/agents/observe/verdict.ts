import { constants } from 'node:os';
import type { RecordSource, Records, Turn } from '../../providers/provider.ts';
import type { ErrorKind, Reading } from '../../providers/screens/reading.ts';
import type { Agent, AgentState } from '../../store/schema.ts';
import type { Timings } from '../../system/config.ts';
import { oneLine } from '../../system/text.ts';
import type { Pane } from '../../system/tmux/panes.ts';
import { explainOption, type UnattachedOption } from '../../system/tmux/unattached.ts';

/** What one look at an agent found. */
export type Evidence =
  | LiveEvidence
  /** A probe failed, or the probes disagree. */
  | { kind: 'doubt'; reason: string }
  /** Its process ended, and how is known. A launch that failed has neither status nor signal. */
  | { kind: 'ended'; status: number | null; signal: string | null; at?: number }
  /** It is no longer where it was, and nothing says how it ended. */
  | { kind: 'gone'; cause: 'process' | 'pane' | 'server' | 'server-crash' | 'reboot' | UnattachedOption };

/** A look at an agent whose process lives. */
export interface LiveEvidence {
  kind: 'alive';
  pane: Pane;
  reading: Reading;
  records: Records;
  /** Where its records are; null when its program keeps none. */
  source: RecordSource | null;
  /** Its program has no composer to read, so only a quiet screen says that it is idle. */
  composerless: boolean;
  /** When its screen last changed at all. For a change before the first look, tmux knows only the second. */
  changed: { earliest: number; latest: number };
  /** What would get the keys, if that is not the agent. */
  intruder: 'shell' | 'other' | 'suspended' | null;
  /** CPU time used by the tools that it is running. */
  toolCpuMs: number;
  /** Why the user's own liveness probe calls it dead. */
  probeFailure: string | null;
}

/** An agent's screen with its colours, as the dashboard shows it. */
export interface Frame {
  ansi: string;
  /** Null for a saved screen. */
  width: number | null;
  live: boolean;
}

/** An agent's state, and what decided it. */
export interface Verdict {
  state: AgentState;
  rule: string;
  reason: string | null;
  resetsAt: number | null;
  errorKind: ErrorKind | null;
  background: boolean;
}

export type Judged = Pick<Agent, 'state' | 'reason' | 'launchedAt' | 'placement'>;

/** How long a new agent's screen may be unreadable before that means anything. */
const FIRST_PAINT_MS = 20_000;
/** How long a screen may lag behind a turn that its records show has begun. */
const SCREEN_LAG_MS = 2000;

const GONE = {
  process: 'its process ended, with no known status',
  pane: 'its pane was closed',
  server: 'its tmux server is gone',
  'server-crash': 'its tmux server crashed',
  reboot: 'the machine was restarted',
  'exit-unattached': `its tmux server is gone: ${explainOption('exit-unattached')}`,
  'destroy-unattached': `its session is gone: ${explainOption('destroy-unattached')}`,
} as const;

const INTRUDERS = {
  shell: 'a shell has its terminal',
  other: 'another program has its terminal',
  suspended: 'its process is suspended',
} as const;

/** The one place where evidence becomes a state. Pure. `stalled` needs a memory, so the watchdog adds it. */
export function judge(agent: Judged, evidence: Evidence, timings: Timings, now: number): Verdict {
  switch (evidence.kind) {
    case 'doubt':
      return verdict('unknown', 'probe-failed', evidence.reason);
    case 'gone':
      return verdict('lost', `${evidence.cause}-gone`, GONE[evidence.cause]);
    case 'ended':
      if (evidence.status === 0) return verdict('stopped', 'clean-exit', 'it quit with status 0');
      if (evidence.signal !== null) return verdict('exited', 'crash', `it was ended by ${signalName(evidence.signal)}`);
      if (evidence.status === null) return verdict('exited', 'launch-failed', agent.reason);
      return verdict('exited', 'crash', `it exited with status ${evidence.status}`);
    case 'alive': {
      const judged = judgeAlive(agent, evidence, timings, now);
      return { ...judged, background: evidence.reading.background || (evidence.records.background ?? false) };
    }
  }
}

function judgeAlive(agent: Judged, live: LiveEvidence, timings: Timings, now: number): Verdict {
  const { reading, records } = live;
  const age = now - agent.launchedAt;
  const young = (limit: number): boolean => agent.state === 'starting' && age < limit;
  const unpainted = young(Math.min(FIRST_PAINT_MS, timings.start));
  // Its first paint is a change of screen too, and no sign of work.
  const quiet = now - live.changed.latest >= timings.quiet;
  if (live.composerless && reading.state !== 'blocked' && young(timings.quiet * (quiet ? 1 : 2)))
    return verdict('starting', 'just-launched');
  // A process that is just beginning, or just dying, has no terminal yet or no longer.
  if (live.intruder === 'other' && unpainted) return verdict('starting', 'just-launched');
  if (live.intruder) return verdict('unknown', `terminal-${live.intruder}`, INTRUDERS[live.intruder]);

  const screen = onScreen(live);
  if (live.composerless && (screen.state === 'idle' || screen.state === 'starting')) {
    return quiet ? verdict('idle', 'screen-quiet') : verdict('working', 'screen-changing');
  }
  if (screen.state === 'unknown' && unpainted) return verdict('starting', 'just-launched');
  if (records.loading && screen.state === 'idle' && age < timings.start) return verdict('starting', 'record-loading');
  if (records.activity === 'waiting' && screen.state !== 'blocked' && screen.state !== 'capped') {
    return verdict('blocked', 'record-waiting', 'it is waiting at a dialog');
  }

  // A turn from before this launch is history, and so is its banner on the screen.
  const turn = records.turn && records.turn.at >= agent.launchedAt ? records.turn : null;
  const halted = screen.state === 'capped' || screen.state === 'errored';
  if (!halted && screen.state !== 'idle') return screen;
  if (halted && records.turn && !turn && reading.composer === '' && screen.errorKind !== 'auth') {
    return verdict('idle', 'banner-from-last-launch');
  }
  const ending = turn && howItEnded(turn, screen);
  if (ending) return ending;
  if (halted) return screen;

  if (records.activity === 'busy' && !reading.background && !records.background)
    return verdict('working', 'record-busy');
  if (turn?.outcome === 'running' && now - turn.at < SCREEN_LAG_MS) return verdict('working', 'record-turn-began');
  if (agent.placement?.prompted && live.source && !turn && !records.progress && young(timings.confirm)) {
    return verdict('starting', 'first-prompt-pending');
  }
  return screen;
}

function onScreen({ reading }: LiveEvidence): Verdict {
  const { state, rule, resetsAt, errorKind } = reading;
  const reasons: Partial<Record<AgentState, string>> = {
    blocked: reading.dialog?.text || reading.evidence,
    capped: reading.evidence,
    errored: reading.evidence,
    retrying: reading.evidence,
    unknown: 'its screen is not one that drover can read',
  };
  const reason = reasons[state];
  return { ...verdict(state, rule, reason ? oneLine(reason, 200) : null), resetsAt, errorKind };
}

/** The records know why a turn ended, and when a cap resets, better than the screen does. */
function howItEnded(turn: Turn, screen: Verdict): Verdict | null {
  if (turn.outcome === 'capped') {
    const resetsAt = turn.resetsAt ?? screen.resetsAt;
    return { ...verdict('capped', 'record-capped', oneLine(turn.message, 200)), resetsAt };
  }
  if (turn.outcome !== 'failed' || screen.state === 'capped') return null;
  return { ...verdict('errored', 'record-failed', oneLine(turn.message, 200)), errorKind: turn.errorKind };
}

function verdict(state: AgentState, rule: string, reason: string | null = null): Verdict {
  return { state, rule, reason, resetsAt: null, errorKind: null, background: false };
}

/** tmux gives a number on some systems and a name on others. */
function signalName(signal: string): string {
  const named = Object.entries(constants.signals).find(([, number]) => String(number) === signal)?.[0];
  return named ?? `SIG${signal.toUpperCase().replace(/^SIG/, '')}`;
}

export function hasRecords({ records }: LiveEvidence): boolean {
  return Object.keys(records).length > 0;
}
