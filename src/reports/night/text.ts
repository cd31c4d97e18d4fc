import { columnWidths, padTo, type Terminal, wrap } from '../terminal.ts';
import type { Night } from './gather.ts';
import { type Item, outline, tally } from './outline.ts';

export function nightAsText(night: Night, terminal: Terminal, full = false): string {
  const { verdict, period, spent, figures, sections, details } = outline(night, full);
  const { paint, width } = terminal;
  const lines = [
    ...wrap(verdict.text, width).map((line) => paint('bold', paint(verdict.tone, line))),
    ...wrap(tally(figures), width),
    ...(spent ? wrap(spent, width) : []),
    ...wrap(period, width).map((line) => paint('dim', line)),
  ];
  for (const section of sections) {
    lines.push('', paint('bold', section.title));
    lines.push(...('rows' in section ? table(section.head, section.rows, terminal) : list(section.items, terminal)));
  }
  if (details.length > 0) lines.push('', paint('dim', 'For commits, times and tokens, add --full.'));
  return lines.join('\n');
}

function list(items: readonly Item[], { paint, width }: Terminal): string[] {
  const margin = items.reduce((most, { time }) => Math.max(most, time.length + (time ? 4 : 2)), 0);
  const room = width - margin;
  return items.flatMap(({ time, title, tag, notes, code, output = [] }) => {
    const lines = [
      ...wrap(title, room),
      ...notes.flatMap((note) => wrap(note, room)).map((line) => paint('dim', line)),
      // A command must stay whole, to be copied.
      ...code.map((line) => paint('command', line)),
      ...output.map((line) => `${paint('dim', '│')} ${line}`),
      ...(tag ? [paint(tag.tone, `→ ${tag.word}`)] : []),
    ];
    return lines.map((line, index) => paint('dim', `  ${index === 0 ? time : ''}`.padEnd(margin)) + line);
  });
}

function table(head: readonly string[], rows: readonly string[][], { paint, width }: Terminal): string[] {
  const widths = columnWidths([head, ...rows], width);
  const line = (cells: readonly string[]): string =>
    cells.map((cell, column) => `  ${padTo(cell, widths[column] ?? 0, column === 0 ? 'left' : 'right')}`).join('');
  return [paint('dim', line(head)), ...rows.map(line)];
}
