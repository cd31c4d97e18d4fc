import type { RecordSource, Records } from '../../providers/provider.ts';
import type { Reading } from '../../providers/screens/reading.ts';
import type { Pane } from '../../system/tmux/panes.ts';
import type { UnattachedOption } from '../../system/tmux/unattached.ts';

/** What one look at an agent found. */
export type Evidence =
  | LiveEvidence
  /** A probe failed, or the probes disagree. */
  | { kind: 'doubt'; reason: string }
  /** Its process ended, and how is known. A launch that failed has neither status nor signal. */
  | { kind: 'ended'; status: number | null; signal: string | null }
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

export function hasRecords({ records }: LiveEvidence): boolean {
  return Object.keys(records).length > 0;
}
