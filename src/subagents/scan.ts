import { stat } from 'node:fs/promises';
import type { Context } from '../agents/context.ts';
import type { Db, Subagent } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { assess, eventLine, type Limits, type SubagentEvent } from './assess.ts';
import { changeRow, isOpen, labelOf, latestRows, listRows, type Registry, withdrawMail } from './rows.ts';
import type { RecordsById } from './track.ts';

export interface Scan {
  registry: Registry;
  limits: Limits;
  recordsById: RecordsById;
  /** Runs in the transaction that remembers the event. If it throws, the event is reported again later. */
  report(tx: Db, row: Subagent, event: SubagentEvent): Promise<void> | void;
}

/** Reports each new cause for concern once, however many scans run at the same time. */
export async function scanRegistry(
  ctx: Context,
  { registry, limits, recordsById, report }: Scan,
): Promise<{ hasRows: boolean }> {
  const rows = latestRows(await listRows(ctx.db, registry));
  for (const seen of rows.filter(isOpen)) {
    const progressAt = seen.observed
      ? (recordsById.get(seen.agentId ?? '')?.progressAt ?? null)
      : await progressIn(ctx, seen.transcript);
    if (!assess(seen, progressAt, limits, Date.now()).changes.told) continue;

    await atomically(ctx.db, async (tx) => {
      let row = (await listRows(tx, registry, seen.name)).at(-1);
      if (!row || labelOf(row) !== labelOf(seen) || row.transcript !== seen.transcript) return;
      const { events, changes, revived } = assess(row, progressAt, limits, Date.now());
      if (!changes.told) return;
      if (revived) await withdrawMail(tx, row, /STALE|PROBE|FENCE/);
      row = await changeRow(tx, registry, row, changes);
      for (const event of events) {
        const text = eventLine(row, event)
          .replace(` ${labelOf(row)}`, '')
          .replace(` task=${row.task}`, '');
        row = await changeRow(tx, registry, row, {}, { event: event.kind.toLowerCase(), text });
        await report(tx, row, event);
      }
    });
  }
  return { hasRows: rows.length > 0 };
}

/** When the transcript was last written, or where a provider can read it, last gained more than a retry. */
async function progressIn(ctx: Context, transcript: string | null): Promise<number | null> {
  const file = transcript === null ? null : await stat(transcript).catch(() => null);
  if (transcript === null || !file) return null;
  const written = Math.floor(file.mtimeMs);
  for (const provider of file.isFile() ? ctx.providers.values() : []) {
    const progressAt = await provider.subagents?.progressIn?.(transcript).catch(() => null);
    if (progressAt) return Math.min(progressAt, written);
  }
  return written;
}
