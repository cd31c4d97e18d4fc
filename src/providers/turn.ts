import type { ErrorKind } from './screens/reading.ts';

/** `at` is when the turn reached that outcome, in epoch milliseconds. */
export type Turn =
  | { outcome: 'running' | 'finished' | 'interrupted'; at: number }
  | { outcome: 'capped'; at: number; message: string; resetsAt: number | null }
  | { outcome: 'failed'; at: number; message: string; errorKind: ErrorKind };
