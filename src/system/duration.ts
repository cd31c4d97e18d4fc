import prettyMs from 'pretty-ms';

/** Rounded down to its two largest units, for people. */
export function formatDuration(ms: number): string {
  return ms >= 1 ? prettyMs(Math.floor(ms), { unitCount: 2, secondsDecimalDigits: 0, hideYear: true }) : '0s';
}
