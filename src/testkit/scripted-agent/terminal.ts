import { decodeKeys, type Key } from './keys.ts';
import type { Frame } from './view.ts';

const CSI = '\x1b[';

/** Takes the terminal over until the process exits: raw keys, the alternate screen, bracketed paste, no wrapping. */
export function openTerminal(onKey: (key: Key) => void): void {
  const { stdin, stdout } = process;
  if (!stdin.isTTY || !stdout.isTTY) throw new Error('it needs a terminal');
  // A closed terminal also sends SIGHUP, which decides what happens.
  for (const stream of [stdin, stdout]) stream.on('error', () => {});
  stdin.setRawMode(true).setEncoding('utf8').on('data', decodeKeys(onKey));
  stdout.write(`${CSI}?1049h${CSI}?2004h${CSI}?7l`);
  process.on('exit', () => stdout.write(`${CSI}?7h${CSI}?2004l${CSI}?1049l${CSI}?25h`));
}

export function paint({ lines, cursor }: Frame): void {
  const rows = lines.map((line, y) => `${CSI}${y + 1}H${CSI}K${line}`).join('');
  process.stdout.write(`${CSI}?25l${rows}${cursor ? `${CSI}${cursor.y + 1};${cursor.x + 1}H${CSI}?25h` : ''}`);
}
