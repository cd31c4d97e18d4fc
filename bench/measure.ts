import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../src/system/clock.ts';
import { readIfExists } from '../src/system/files.ts';

/** One line of the results. */
export interface Result {
  measure: string;
  value: string;
  /** Left out for a figure that is only stated. */
  target?: string;
  met?: boolean;
}

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

export function ms(value: number): string {
  return `${value < 10 ? value.toFixed(1) : Math.round(value)} ms`;
}

export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Takes `count` samples, one after another. */
export async function sample(count: number, take: (index: number) => Promise<number>): Promise<number[]> {
  const values: number[] = [];
  while (values.length < count) values.push(await take(values.length));
  return values;
}

export async function until<T>(
  what: string,
  probe: () => Promise<T | null | undefined | false> | T | null | undefined | false,
  everyMs = 20,
): Promise<T> {
  const value = await waitFor(probe, 120_000, everyMs);
  if (value === null) throw new Error(`gave up waiting for ${what}`);
  return value;
}

/** CPU time of a process's threads and of the children that it has waited for. Linux only, like the memory below. */
export function cpuMs(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
}

/** CPU milliseconds per second that the processes use together. */
export async function cpuPerSecond(pids: readonly number[], seconds: number): Promise<number> {
  const total = (): number => pids.reduce((sum, pid) => sum + cpuMs(pid), 0);
  const before = total();
  await sleep(seconds * 1000);
  return (total() - before) / seconds;
}

/** The memory that a process shares with no other, as another of its kind would need again. */
export function privateMb(pid: number): number {
  const kilobytes = /^Anonymous:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1];
  return Number(kilobytes) / 1024;
}

/** 0 for a process that has ended. */
export function peakResidentMb(pid: number): number {
  const status = readIfExists(`/proc/${pid}/status`) ?? '';
  return Number(/VmHWM:\s+(\d+)/.exec(status)?.[1] ?? 0) / 1024;
}
