import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hasCode, messageOf, orNull } from '../../../system/errors.ts';
import { writeWhole } from '../../../system/files.ts';
import type { CheckSettings } from './settings.ts';

type Marker = 'a1-fired' | 'a15-model' | 'alerted';
type History = 'a15-swaps' | 'a2-respawns';

/** What the checks of one cell remember. The files are swarph's, so a change of tool repeats nothing. */
export class Ledger {
  constructor(private readonly settings: CheckSettings) {}

  marker(name: Marker): string | null {
    return orNull(() => readFileSync(this.path(name), 'utf8').trim());
  }

  mark(name: Marker, value: number | string): void {
    writeWhole(this.path(name), String(value));
  }

  unmark(...names: Marker[]): void {
    for (const name of names) rmSync(this.path(name), { force: true });
  }

  /** In epoch milliseconds. A file that is missing or corrupt is an empty history. */
  history(name: History): number[] {
    try {
      const times: unknown = JSON.parse(readFileSync(this.path(name), 'utf8'));
      return Array.isArray(times) ? times.filter(Number.isFinite).map((seconds) => seconds * 1000) : [];
    } catch (error) {
      if (!(error instanceof SyntaxError || hasCode(error, 'ENOENT')))
        this.settings.warnings.push(`breaker_blind: ${messageOf(error)}`);
      return [];
    }
  }

  saveHistory(name: History, times: readonly number[]): void {
    writeWhole(this.path(name), JSON.stringify(times.map((ms) => Math.floor(ms / 1000))));
  }

  path(name: Marker | History | 'running'): string {
    const { log, role, tmuxSession } = this.settings;
    const ending = name === 'running' ? 'lock' : name === 'a15-swaps' || name === 'a2-respawns' ? 'json' : 'marker';
    return join(dirname(log), `${name}-${role}-${tmuxSession.replace(/[^\p{L}\p{N}_.-]/gu, '_')}.${ending}`);
  }
}
