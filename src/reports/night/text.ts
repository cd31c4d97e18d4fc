import { columnWidths, padTo, type Terminal, wrap } from '../terminal.ts';
import type { Night } from './gather.ts';
import { type Item, outline } from './outline.ts';

export function nightAsText(night: Night, terminal: Terminal): string {
  const { period, figures, sections } = outline(night);
  const { paint, width } = terminal;
  const lines = [
    `${paint('bold', 'drover report')}  ${paint('dim', period)}`,
    ...wrap(`${figures.map(({ count, label }) => `${count} ${label}`).join(', ')}.`, width),
  ];
  for (const section of sections) {
    lines.push('', paint('bold', section.title));
    if ('rows' in section) lines.push(...table(section.head, section.rows, terminal));
    else if (section.items.length === 0) lines.push(`  ${paint('dim', section.empty)}`);
    else lines.push(...list(section.items, terminal));
  }
  return lines.join('\n');
}

function list(items: readonly Item[], { paint, width }: Terminal): string[] {
  const margin = items.reduce((most, { time }) => Math.max(most, time.length + (time ? 4 : 2)), 0);
  const room = width - margin;
  return items.flatMap(({ time, title, tag, notes, code }) => {
    const lines = [
      ...wrap(title, room),
      ...notes.flatMap((note) => wrap(note, room)).map((line) => paint('dim', line)),
      // A command must stay whole, to be copied.
      ...code.map((line) => paint('command', line)),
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
