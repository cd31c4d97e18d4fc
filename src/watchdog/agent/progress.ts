import { createHash } from 'node:crypto';
import type { LiveEvidence } from '../../agents/observe/verdict.ts';
import type { AgentState } from '../../store/schema.ts';

/** When an agent last got somewhere. It changes at every look, so it is kept in memory only. */
export interface Progress {
  at: number;
  records: string;
  screen: string;
  cpu: { ms: number; at: number };
  /** When a tool was last seen to use CPU. */
  computedAt?: number;
}

/** Below this share of a core, a tool is only waiting. */
const BUSY_SHARE = 0.01;
/** CPU time is counted in coarse ticks, so it is compared over at least this long. */
const CPU_SAMPLE_MS = 1500;

/** Progress is a new entry in the records, a screen change other than spinners and timers, or a tool using CPU. */
export function trackProgress(last: Progress | null, evidence: LiveEvidence, state: AgentState, now: number): Progress {
  const records = evidence.records.progress ?? '';
  // A retry prints new text each time, and gets nowhere.
  const screen = last && (state === 'retrying' || state === 'unknown') ? last.screen : evidence.reading.content;
  const cpu = { ms: evidence.toolCpuMs, at: now };
  if (!last) return { at: now, records, screen, cpu };

  const elapsed = now - last.cpu.at;
  const sampled = elapsed >= CPU_SAMPLE_MS || elapsed < 0;
  const computing = sampled && cpu.ms - last.cpu.ms > Math.abs(elapsed) * BUSY_SHARE;
  const moved = computing || records !== last.records || screen !== last.screen;
  const computedAt = computing ? now : Math.min(last.computedAt ?? 0, now);
  return { at: moved ? now : Math.min(last.at, now), records, screen, cpu: sampled ? cpu : last.cpu, computedAt };
}

/** Until when its tools count as computing. A look at that time takes a new sample. */
export function computingUntil({ computedAt = 0 }: Progress): number {
  return computedAt + 2 * CPU_SAMPLE_MS;
}

/** A short hash, stored in an agent's history in place of text from its screen, which may hold secrets. */
export function fingerprint(...texts: string[]): string {
  return createHash('sha1').update(texts.join('\0')).digest('hex').slice(0, 12);
}
