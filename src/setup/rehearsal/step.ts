import type { Evidence } from '../../drill/stage.ts';
import type { Check } from '../doctor-programs.ts';

/** One thing that the rehearsal tried. With `skip`, it did not, and `detail` says why. */
export interface Step extends Check {
  seconds: number | null;
  evidence: Evidence[];
}

export function passed(name: string, detail: string, ms: number): Step {
  return { name, status: 'ok', detail, remedy: null, seconds: Math.round(ms / 100) / 10, evidence: [] };
}

export function failed(name: string, detail: string, ms: number, more: Partial<Step> = {}): Step {
  return { ...passed(name, detail, ms), status: 'fail', ...more };
}

export function notRun(name: string, why: string): Step {
  return { name, status: 'skip', detail: `not run: ${why}`, remedy: null, seconds: null, evidence: [] };
}

/** Each call gives the milliseconds since the last. */
export function stopwatch(): () => number {
  let last = performance.now();
  return () => {
    const since = last;
    last = performance.now();
    return last - since;
  };
}
