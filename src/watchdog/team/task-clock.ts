import type { Attempt, Db } from '../../store/schema.ts';
import { keepOnly } from '../../system/recent.ts';

/** Excused time is stored in pieces of this size, so that a long cap is not a write every moment. */
const STORE_EVERY_MS = 10_000;

/** Counts the time that a task's limit leaves out: caps, outages, holds, verify runs, and gaps in the watch. */
export class TaskClock {
  readonly #unstored = new Map<number, { at: number; ms: number }>();

  /** The attempt, with the time since the last call added to its excused time if it is `excused`. */
  async count(db: Db, attempt: Attempt, excused: boolean, now: number): Promise<Attempt> {
    const last = this.#unstored.get(attempt.id);
    const ms = last ? last.ms + Math.max(now - last.at, 0) : 0;
    const storing = ms >= STORE_EVERY_MS || (!excused && ms > 0);
    if (excused) this.#unstored.set(attempt.id, { at: now, ms: storing ? 0 : ms });
    else this.#unstored.delete(attempt.id);
    if (storing) await excuse(db, ms, attempt.id);
    return { ...attempt, excusedMs: attempt.excusedMs + ms };
  }

  /** Forgets the attempts that have ended. */
  keepOnly(open: Iterable<Attempt>): void {
    keepOnly(new Set([...open].map(({ id }) => id)), this.#unstored);
  }

  /** Excuses a gap for every attempt of these agents. */
  async skip(db: Db, attempts: Iterable<Attempt>, ms: number): Promise<void> {
    this.#unstored.clear();
    for (const { id, startedAt } of attempts) await excuse(db, Math.min(ms, Math.max(Date.now() - startedAt, 0)), id);
  }
}

async function excuse(db: Db, ms: number, id: number): Promise<void> {
  await db
    .updateTable('attempts')
    .set((row) => ({ excusedMs: row('excusedMs', '+', Math.round(ms)) }))
    .where('id', '=', id)
    .execute();
}
