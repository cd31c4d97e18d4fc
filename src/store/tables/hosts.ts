import type { Generated, Selectable } from 'kysely';
import type { FailureKind } from '../../system/errors.ts';
import type { ProcessId } from '../../system/process-table.ts';

export interface Host {
  name: string;
  /** The lock that keeps the watchdog single. */
  watchdog: ProcessId | null;
  heartbeatAt: number | null;
  mode: 'on' | 'observe-only' | 'stopped';
  held: boolean;
}

/** What a host will do for the others, and how it stands. */
export interface Offer {
  /** `address` is that of its remote, without any credentials; null when it has none. */
  repositories: { path: string; address: string | null }[];
  /** The offered providers whose programs are installed. */
  programs: string[];
  freeMemoryMb: number;
  /** The most agents that it runs at once; null leaves that to its memory. */
  maxAgents: number | null;
  ssh: string;
  version: string;
}

export interface LeaseTable {
  host: string;
  /** The home that has the name. */
  holder: string;
  offer: Offer;
  renewedAt: number;
  expiresAt: number;
}

export type Reply = { value: unknown } | { failure: { kind: FailureKind; message: string; hints: readonly string[] } };

export interface RequestTable {
  id: Generated<number>;
  /** The host that is asked. */
  host: string;
  question: object;
  status: 'asked' | 'taken' | 'answered';
  reply: Reply | null;
  /** It is not taken after this time, on the database's clock. */
  expiresAt: number;
}

export type Request = Selectable<RequestTable>;
