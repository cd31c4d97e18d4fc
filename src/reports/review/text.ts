import { planCommands } from '../../swarm/tasks/plan-prompts.ts';
import { oneLine, plural } from '../../system/text.ts';
import { spendingLines } from '../tables.ts';
import { type Terminal, wrap } from '../terminal.ts';
import type { FileDiff } from './diff.ts';
import type { Evidence } from './evidence.ts';
import type { Review, ReviewedTask } from './read.ts';
import { claimantOf, costOf, lookOfLine, termsOf, toneOfDiffLine } from './words.ts';

// A review as text. What others wrote is indented or behind a bar, so that it cannot pass for drover's own words.

export function reviewAsText(review: Review<ReviewedTask>, terminal: Terminal): string {
  const tasks = review.tasks.map((task, index) => taskAsText(task, `${index + 1}/${review.tasks.length}`, terminal));
  return [standingAsText(review, terminal), ...tasks].join('\n\n');
}

export function standingAsText(review: Review, terminal: Terminal): string {
  const { team, standing, summary, failure, plan, pushes } = review;
  const { paint, width } = terminal;
  return [
    `${paint('bold', `Team ${team}:`)} ${paint(standing.tone, standing.word)}`,
    ...wrap(oneLine(summary), width),
    ...spendingLines(review, terminal),
    ...(failure?.output ? quoted(failure.output, terminal) : []),
    ...(plan ? [`Read the plan: ${planCommands(team).read}`] : []),
    ...(pushes ? wrap(pushes, width) : []),
  ].join('\n');
}

export function taskAsText(task: ReviewedTask, position: string, terminal: Terminal): string {
  const { id, title, status, description, reason, risks, claim, evidence, diff } = task;
  const { paint, width } = terminal;
  const { word, tone } = lookOfLine(task);
  const part = (heading: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? ['', paint('bold', heading), ...lines] : [];
  const prose = (text: string): string[] =>
    text.split('\n').flatMap((line) => (line.length > width - 4 ? wrap(line, width - 4) : line));
  const explained = status === 'done' || risks.some(({ why }) => why === reason);
  return [
    paint('dim', `── ${position} `.padEnd(width, '─')),
    ...wrap(oneLine(`${id}: ${title}`), width).map((line) => paint('bold', line)),
    [paint(tone, word), ...costOf(task)].join(' · '),
    ...(reason && !explained ? wrap(oneLine(reason), width) : []),
    ...risks.flatMap(({ kind, why }) => marked(paint('blocked', '!'), `${kind}: ${why}`, width)),
    ...part(
      'Asked',
      [description || title, ...termsOf(task)].flatMap(prose).map((line) => `  ${line}`),
    ),
    ...(claim ? part(claimantOf(claim), quoted(prose(claim.text).join('\n'), terminal)) : []),
    ...part(
      'The gates found',
      evidence.flatMap((each) => evidenceLines(each, terminal)),
    ),
    ...part(
      `Diff of ${plural(diff.files.length, 'file')}`,
      diff.files.flatMap((file) => fileLines(file, terminal)),
    ),
    ...(diff.cut ? ['', paint('blocked', diff.cut)] : []),
  ].join('\n');
}

function evidenceLines({ passed, text, output }: Evidence, terminal: Terminal): string[] {
  const { paint, width } = terminal;
  const mark = passed === null ? paint('dim', '·') : passed ? paint('done', '✓') : paint('trouble', '✗');
  return [...marked(mark, text, width), ...(output ? quoted(output, terminal) : [])];
}

function fileLines({ path, insertions, deletions, patch, notes }: FileDiff, { paint }: Terminal): string[] {
  const lines = (patch === '' ? [] : patch.split('\n')).map(
    (line) => `  ${paint(toneOfDiffLine(line) ?? 'idle', line)}`,
  );
  return [`${paint('command', path)}  ${[`+${insertions} -${deletions}`, ...notes].join(' · ')}`, ...lines];
}

function marked(mark: string, text: string, width: number): string[] {
  return wrap(oneLine(text), width - 4).map((line, index) => `  ${index === 0 ? mark : ' '} ${line}`);
}

function quoted(text: string, { paint }: Terminal): string[] {
  return text.split('\n').map((line) => `  ${paint('dim', '│')} ${line}`);
}
