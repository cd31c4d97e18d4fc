import { plainText } from '../../../../system/text.ts';
import { MAX_TASKS } from '../../../tasks/graph.ts';
import { refusal, tooManyTasks } from '../reading.ts';
import { checkboxIn, legendOf, type State } from './marks.ts';
import { taskHeading } from './numbers.ts';
import { type Block, LABEL, type Outline, outlineOf } from './outline.ts';

/** A Markdown plan, parsed. Lines are counted from 1. */
export interface Document {
  /** What errors call it. */
  name: string;
  lines: readonly string[];
  blocks: readonly Block[];
  fences: Outline['fences'];
  bullets: Outline['bullets'];
  /** The marks that mean something of their own in this plan. */
  legend: ReadonlyMap<string, State>;
  isKiro: boolean;
  /** Whether the line is in a code fence. */
  isCode(line: number): boolean;
}

export function parseDocument(text: string, name: string): Document {
  const written = withoutFrontMatter(plainText(text).replace(/[\u00a0\u202f]/g, ' ')).split('\n');
  // Counted roughly first, since parsing a huge plan is slow.
  const headed = written.filter((line) => /^#+\s+Task\s+\d/i.test(line)).length;
  if ((headed || written.filter((line) => /^\S/.test(line) && checkboxIn(line)).length) > MAX_TASKS)
    throw tooManyTasks(name);

  const { lines, blocks, fences, bullets } = unwrapped(written);
  const runaway = fences.find(({ closed, start, end }) => !closed && lines.slice(start, end).some(looksLikeTask));
  if (runaway)
    throw refusal(name, `line ${runaway.start}`, 'this code fence is never closed, so it hides the tasks below it.');
  const code = new Uint8Array(lines.length + 1);
  for (const { start, end } of fences) code.fill(1, start, end + 1);
  const isKiro = /(?:^|\/)\.kiro\//.test(name) || lines.some((line) => /^[\s-]*[_*]Requirements: /.test(line));
  // Kiro writes [-] for a task that it has begun.
  const legend = new Map<string, State>([...(isKiro ? ([['-', 'begun']] as const) : []), ...legendOf(lines)]);
  return { name, lines, blocks, fences, bullets, legend, isKiro, isCode: (line) => code[line] === 1 };
}

/** Blanks it out, so that every line keeps its number. */
function withoutFrontMatter(text: string): string {
  return text.replace(/^(---|\+\+\+)[ \t]*\n(?=[\w"'#])(?:(?![-*+] \[).*\n)*?(\1|\.\.\.)[ \t]*$/my, (block) =>
    block.replace(/.+/g, ''),
  );
}

/** A fence holds an example, unless it holds the only tasks there are, as in a plan pasted from a chat. */
function unwrapped(written: readonly string[]): Outline & { lines: readonly string[] } {
  const outline = outlineOf(written);
  const hasTasks = outline.blocks.some(({ box, depth, text }) => box || (depth < LABEL && taskHeading(text)));
  const [fence, ...others] = outline.fences.filter(({ start, end }) => written.slice(start, end).some(looksLikeTask));
  if (hasTasks || !fence?.closed || others.length > 0 || !/^(md|markdown)$/i.test(fence.language)) {
    return { lines: written, ...outline };
  }
  const lines = written.map((line, index) => (index + 1 === fence.start || index + 1 === fence.end ? '' : line));
  return { lines, ...outlineOf(lines) };
}

function looksLikeTask(line: string): boolean {
  return !!checkboxIn(line) || (line.startsWith('#') && !!taskHeading(line));
}
