import type { Night } from './gather.ts';
import { type Item, outline } from './outline.ts';

export function nightAsMarkdown(night: Night): string {
  const { period, figures, sections } = outline(night);
  const blocks = [
    '# drover report',
    `${period}: ${figures.map(({ count, label }) => `${count} ${label}`).join(', ')}.`,
  ];
  for (const section of sections) {
    blocks.push(`## ${section.title}`);
    if ('rows' in section) blocks.push(table(section.head, section.rows));
    else blocks.push(section.items.map(listItem).join('\n') || section.empty);
  }
  return blocks.join('\n\n');
}

function listItem({ time, title, tag, notes, code }: Item): string {
  const first = [time, `**${literal(title)}**`, tag && `(${tag.word})`].filter(Boolean).join(' ');
  return [`- ${first}`, ...[...notes.map(literal), ...code.map(codeSpan)].map((line) => `  - ${line}`)].join('\n');
}

function table(head: readonly string[], rows: readonly string[][]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  const rule = head.map((_, column) => (column === 0 ? '---' : '--:'));
  return [head, rule, ...rows.map((row) => row.map(literal))].map(line).join('\n');
}

/** Text that no renderer takes for markup, a link or HTML. */
function literal(text: string): string {
  return text
    .replace(/[\\`*_[\]|~]|^[#+-](?=.)|(?<=^\d+)[.)]/g, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
}

function codeSpan(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length));
  const [fence, space] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : ''];
  return `${fence}${space}${text}${space}${fence}`;
}
