import type { Activity } from './activity.ts';
import type { Period, Stretch } from './timeline.ts';

// The geometry of a timeline, for the web page and the HTML report. It uses nothing of Node's.

/** A lane is drawn in an SVG box of this width and a height of 1, stretched to fit. */
export const LANE_UNITS = 1000;

/** The newest stretch is at least this wide, so that what has just begun can be seen. */
const NEWEST_UNITS = 6;

/** How far through the range a time is, from 0 to 1. */
function position(time: number | string, { from, to }: Period): number {
  return Math.min(1, Math.max(0, (new Date(time).getTime() - from) / (to - from || 1)));
}

/** The same, as an SVG length. */
export function percent(time: number | string, range: Period): string {
  return `${(position(time, range) * 100).toFixed(2)}%`;
}

/** One SVG path for each activity. Idle time is a thinner bar, so that it differs by more than colour. */
export function lanePaths(stretches: Iterable<Stretch>, range: Period): [Activity, string][] {
  const paths = new Map<Activity, string[]>();
  const draw = ({ from, to, activity }: Stretch, leastWidth: number): void => {
    const end = position(to, range) * LANE_UNITS;
    const start = Math.min(position(from, range) * LANE_UNITS, Math.max(0, end - leastWidth));
    const [left, right] = [start.toFixed(1), end.toFixed(1)];
    // Most stretches of a long period are too short to have a width.
    if (left === right) return;
    const [top, bottom] = activity === 'idle' ? [0.35, 0.65] : [0, 1];
    // The newest is painted last, over those that it was widened into.
    const boxes = paths.get(activity) ?? [];
    boxes.push(`M${left} ${top}H${right}V${bottom}H${left}z`);
    paths.delete(activity);
    paths.set(activity, boxes);
  };
  let newest: Stretch | undefined;
  for (const stretch of stretches) {
    if (newest) draw(newest, 0);
    newest = stretch;
  }
  if (newest) draw(newest, NEWEST_UNITS);
  return [...paths].map(([activity, boxes]) => [activity, boxes.join('')]);
}

const STEPS_S = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400, 604_800];

/** Round local times to label an axis with, at most `most` of them and none at its very ends. */
export function axisTicks(range: Period, most: number): { at: number; label: string }[] {
  const step = 1000 * (STEPS_S.find((seconds) => (range.to - range.from) / 1000 / seconds <= most) ?? 2_419_200);
  const offset = new Date(range.to).getTimezoneOffset() * 60_000;
  const ticks = [];
  for (let at = Math.ceil((range.from - offset) / step) * step + offset; at < range.to; at += step) {
    const date = new Date(at);
    const label =
      step >= 86_400_000 ? date.toDateString().slice(4, 10) : date.toTimeString().slice(0, step < 60_000 ? 8 : 5);
    if (Math.abs(position(at, range) - 0.5) < 0.46) ticks.push({ at, label });
  }
  return ticks;
}

/** The range, less the time at its start when no agent had begun. */
export function occupied(range: Period, lanes: readonly { stretches: Iterable<Stretch> }[]): Period {
  const first = Math.min(
    range.to - 60_000,
    ...lanes.flatMap(({ stretches: [start] }) => (start ? Date.parse(start.from) : [])),
  );
  return { from: Math.max(range.from, first), to: range.to };
}
