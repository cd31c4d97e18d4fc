import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf } from '../../../system/errors.ts';
import { oneLine } from '../../../system/text.ts';
import type { CheckSettings } from './settings.ts';

/** swarph's exit statuses. */
export const CHECK_EXIT = {
  noop: 0,
  a1_send_keys: 1,
  a2_respawn: 2,
  a2_dry_run: 2,
  noCursor: 3,
  wokePeers: 3,
  failed: 4,
  a15_model_swap: 5,
  a2_circuit_open: 6,
} as const;

export type Details = Record<string, unknown>;

/** A row of the log, and the status to exit with. */
export interface Outcome {
  event: string;
  details: Details & { decision?: string };
  exit: number;
}

/** A log that cannot be written changes no verdict. */
export function writeRow({ log, verbose, json }: CheckSettings, event: string, details: Details): void {
  const row = `${JSON.stringify({ ts: new Date().toISOString(), event, details })}\n`;
  if (verbose) process.stderr.write(row);
  if (json && event !== 'dm_wake_scan') process.stdout.write(row);
  try {
    mkdirSync(dirname(log), { recursive: true });
    appendFileSync(log, row);
  } catch (error) {
    warn(`the log was not written: ${messageOf(error)}`);
  }
}

export function warn(text: string): void {
  process.stderr.write(`drover: ${oneLine(text)}\n`);
}
