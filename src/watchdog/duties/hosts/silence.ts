import type { Lease } from '../../../store/hosts.ts';

/** An unbroken stretch in which this host has been reading the leases, on the database's clock. */
export interface Contact {
  since: number;
  last: number;
}

interface Silence {
  contact: Contact | null;
  /** Hosts whose leases have run out. */
  silent: Set<string>;
  /** Those of them that have also had their grace. */
  overdue: string[];
}

/**
 * Says which other hosts are lost. Time in which this host was out of touch counts against nobody: when the database
 * itself was down, every lease has run out, and the first host to come back must not take the others for dead. Pure.
 */
export function judgeSilence(
  leases: readonly Pick<Lease, 'host' | 'live' | 'expiresAt' | 'now'>[],
  ownHost: string,
  before: Contact | null,
  { lease, grace }: { lease: number; grace: number },
): Silence {
  const own = leases.find(({ host }) => host === ownHost);
  if (!own?.live) return { contact: before, silent: new Set(), overdue: [] };
  const { now } = own;
  const since = before && now - before.last <= lease ? before.since : now;
  const silentFor = (ms: number): string[] =>
    leases
      .filter(({ live, expiresAt }) => !live && now >= Math.max(expiresAt, since + lease) + ms)
      .map(({ host }) => host);
  return { contact: { since, last: now }, silent: new Set(silentFor(0)), overdue: silentFor(grace) };
}
