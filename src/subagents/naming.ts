import type { Subagent } from '../store/schema.ts';
import { isOpen, latestRows } from './rows.ts';

const MAX_SLUG = 60;
const MAX_PROMPT = 16_000;

/**
 * The row name for a subagent that a program has started. One that takes over from a troubled or ended attempt with
 * the same description gets that attempt's name. One that runs beside a healthy namesake gets a number.
 */
export function nameFor(rows: readonly Subagent[], description: string, prompt: string | null): string {
  const slug = slugOf(description);
  const latest = new Map(latestRows(rows).map((row) => [row.name, row]));
  const family: Subagent[] = [];
  let unused = slug;
  // A dot is in no slug, so "Review part" twice is never taken for "Review part 2".
  for (let row = latest.get(slug); row; row = latest.get(unused)) {
    family.push(row);
    unused = `${slug}.${family.length + 1}`;
  }
  const troubled = family.filter(isTroubled);
  const heir =
    family.find(awaitsLaunch) ??
    troubled.find((row) => row.prompt === keptPrompt(prompt)) ??
    troubled.find((row) => !isOpen(row)) ??
    troubled[0] ??
    family.find(({ status }) => status === 'done');
  return heir?.name ?? unused;
}

/** It was registered by hand, ahead of its launch. */
export function awaitsLaunch(row: Subagent): boolean {
  return isOpen(row) && !row.observed && row.agentId === null;
}

export function keptPrompt(prompt: string | null): string | null {
  return prompt?.replaceAll('\0', '').slice(0, MAX_PROMPT) ?? null;
}

function isTroubled(row: Subagent): boolean {
  if (!isOpen(row)) return row.status !== 'done';
  return row.status === 'probe_failed' || row.told.stale !== undefined || row.told.overdue === row.deadlineAt;
}

function slugOf(description: string): string {
  const words = description.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ['subagent'];
  return [...words.join('-')].slice(0, MAX_SLUG).join('').replace(/-$/, '');
}
