import { orNull } from '../../../../system/errors.ts';
import { refusal } from '../reading.ts';
import type { Document } from './document.ts';
import type { Entry } from './entries.ts';

// Kiro may end a plan with its own schedule, in a code fence: { "waves": [{ "tasks": ["1.1", "2.1"] }, …] }.

/**
 * When each task's turn comes, or null for a plan with no waves. Tasks with the same whole number run side by side, and
 * those with a fraction one by one.
 */
export function turnsOf(plan: Document, tasks: readonly Entry[]): Map<Entry, number> | null {
  const waves = wavesOf(plan);
  const waveOf = (entry?: Entry): number | undefined => waves.get(entry?.number ?? '');
  if (!tasks.some((task) => (waveOf(task) ?? waveOf(task.whole)) !== undefined)) return null;
  const turns = new Map<Entry, number>();
  let latest = -1;
  for (const task of tasks) {
    const ofWhole = waveOf(task.whole);
    const ofParts = Math.min(...task.parts.map((part) => waveOf(part) ?? Infinity));
    // A checkpoint is in no wave, and comes after all that is written above it.
    const unlisted = ofParts < Infinity ? ofParts - 0.25 : Math.floor(latest) + 0.5;
    const turn = waveOf(task) ?? (ofWhole === undefined ? unlisted : ofWhole + 0.25);
    turns.set(task, turn);
    latest = Math.max(latest, turn);
  }
  return turns;
}

/** The place of each task's wave, by the task's number. */
function wavesOf({ name, lines, fences }: Document): Map<string, number> {
  for (const { start, end } of fences) {
    const text = lines.slice(start, end - 1).join('\n');
    if (!/^\s*\{\s*"waves"\s*:/.test(text) || !text.includes('"tasks"')) continue;
    const waves: unknown = orNull(() => JSON.parse(text).waves);
    if (!Array.isArray(waves))
      throw refusal(name, `line ${start}`, 'these waves are not valid JSON, so the order is not clear.');
    return new Map(
      waves.flatMap((wave, place) => [wave?.tasks ?? []].flat().map((id: unknown) => [String(id), place] as const)),
    );
  }
  return new Map();
}
