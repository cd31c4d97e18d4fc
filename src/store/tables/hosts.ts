import type { Selectable } from 'kysely';
import type { ProcessId } from '../../system/process-table.ts';

export interface HostTable {
  name: string;
  /** The lock that keeps the watchdog single. */
  watchdog: ProcessId | null;
  heartbeatAt: number | null;
  mode: 'on' | 'observe-only' | 'stopped';
  held: boolean;
}

export type Host = Selectable<HostTable>;
