import type { Night } from './gather.ts';
import { type Item, outline, tally } from './outline.ts';

export function nightAsMarkdown(night: Night, full = false): string {
  const { verdict, period, spent, figures, sections } = outline(night, full);
  const blocks = [
    `# ${literal(verdict.text)}`,
    `drover report, ${period}: ${tally(figures)}${spent ? ` ${literal(spent)}` : ''}`,
  ];
  for (const section of sections) {
    blocks.push(`## ${section.title}`);
    blocks.push('rows' in section ? table(section.head, section.rows) : section.items.map(listItem).join('\n'));
  }
  return blocks.join('\n\n');
}

function listItem({ time, title, tag, notes, code, output }: Item): string {
  const first = [time, `**${literal(title)}**`, tag && `(${tag.word})`].filter(Boolean).join(' ');
  const lines = [...notes.map(literal), ...code.map(codeSpan)].map((line) => `  - ${line}`);
  // Indented so far within an item, any line is code.
  const printed = output ? ['', ...output.map((line) => `      ${line}`), ''] : [];
  return [`- ${first}`, ...lines, ...printed].join('\n');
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
