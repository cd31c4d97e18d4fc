import type { Context } from '../../agents/context.ts';
import type { Task, Team } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { diffTask } from '../../swarm/tasks/diff.ts';
import { workspaceOf } from '../../swarm/workspace/index.ts';
import { messageOf } from '../../system/errors.ts';
import { git } from '../../system/git.ts';
import type { Redactor } from '../../system/secrets/redactor.ts';
import { shellQuote } from '../../system/shell.ts';
import { oneLine, plural, present } from '../../system/text.ts';

export interface FileDiff {
  path: string;
  insertions: number;
  deletions: number;
  /** Its hunks, without git's header. */
  patch: string;
  /** That it is new, deleted, renamed, binary or cut. */
  notes: string[];
}

export interface Diff {
  files: FileDiff[];
  /** What is not shown, and how to see it; null if all is. */
  cut: string | null;
}

const MOST = { files: 200, lines: 2000, linesOfFile: 400, linesOfLateFile: 20, characters: 500 };
/** So much more is redacted than is shown, since a secret is not known by its first part. */
const MARGIN = { lines: 100, characters: 2000 };
/** Past so many changed lines, git reads only the small files. */
const HUGE_LINES = 100_000;

/** What the task changed in the end or, while it is unfinished, so far. */
export async function readTaskDiff(ctx: Context, team: Team, task: Task, redactor: Redactor): Promise<Diff> {
  try {
    const { files, whole } = cutDiff(await patchOf(ctx, team, task), (text) => redactor.text(text));
    const command = `drover task diff ${shellQuote(task.id)} --team ${team.name}`;
    return { files, cut: whole ? null : `Not all of the diff is shown. See it whole: ${command}` };
  } catch (error) {
    // The rest of the review does not need the repository, which may have moved or been pruned.
    return { files: [], cut: `The diff cannot be read: ${oneLine(redactor.text(messageOf(error)), 300)}` };
  }
}

async function patchOf(ctx: Context, team: Team, task: Task): Promise<string> {
  const { stretches, diffstat } = task.findings ?? {};
  if (task.status !== 'done' || !stretches || team.settings.pruned || isElsewhere(ctx.db, team))
    return (await diffTask(ctx, { team: team.name, id: task.id })).diff;
  await workspaceOf(team).gather(ctx, team, task);
  const huge = diffstat && diffstat.insertions + diffstat.deletions > HUGE_LINES;
  const command = [
    '-c',
    `core.bigFileThreshold=${huge ? '20k' : '1m'}`,
    'diff-tree',
    '-p',
    '-M',
    '--ignore-submodules=none',
  ];
  const patches: string[] = [];
  for (const stretch of stretches) patches.push(await git(team.repo, [...command, ...stretch]));
  return patches.join('\n');
}

/** Splits git's output into files, each cut to a readable size. One large file does not crowd out the others. */
export function cutDiff(text: string, redact: (text: string) => string): { files: FileDiff[]; whole: boolean } {
  // Only a newline ends a line of git's, though `^` would also match after other characters that a file can hold.
  const sections = `\n${text}`.split(/\ndiff --(?:git|cc) /).slice(1);
  let [room, whole] = [MOST.lines, sections.length <= MOST.files];
  const files = sections.slice(0, MOST.files).map((section) => {
    const lines = (section.split(/\n+commit [0-9a-f]{40}/)[0] ?? '').replace(/\n+$/, '').split('\n');
    const start = lines.findIndex((line) => line.startsWith('@@'));
    const [header, body] = start === -1 ? [lines, []] : [lines.slice(0, start), lines.slice(start)];
    const field = (name: string): string | undefined =>
      header.find((line) => line.startsWith(name))?.slice(name.length);
    const count = Math.min(body.length, MOST.linesOfFile, Math.max(room, MOST.linesOfLateFile));
    room -= count;
    const read = body
      .slice(0, count && count + MARGIN.lines)
      .map((line) => visible(line.slice(0, MOST.characters + MARGIN.characters)));
    const shown = count === 0 ? [] : redactLines(read, redact).slice(0, count);
    const [isBinary, isWide] = [
      field('Binary files') !== undefined,
      shown.some((line) => line.length > MOST.characters),
    ];
    whole &&= count === body.length && !isBinary && !isWide;
    return {
      path: visible(field('rename to ') ?? pathIn(header[0] ?? '')),
      insertions: body.filter((line) => line.startsWith('+')).length,
      deletions: body.filter((line) => line.startsWith('-')).length,
      patch: shown
        .map((line) => (line.length > MOST.characters ? `${line.slice(0, MOST.characters)}…` : line))
        .join('\n'),
      notes: present([
        field('new file mode ') && (field('new file mode ') === '120000' ? 'new link' : 'new'),
        field('deleted file mode ') && 'deleted',
        field('new mode ') && `mode ${field('old mode ')} to ${field('new mode ')}`,
        field('rename from ') && `was ${visible(field('rename from ') ?? '')}`,
        isBinary && 'binary or very large, so not shown',
        count < body.length && `${plural(body.length - count, 'line')} not shown`,
      ]),
    };
  });
  return { files, whole };
}

/** A key of several lines is known only without the marks that begin a diff's lines. */
function redactLines(lines: readonly string[], redact: (text: string) => string): string[] {
  const untouched = new Set(redact(lines.map((line) => line.slice(1)).join('\n')).split('\n'));
  return lines.map((line) => {
    const text = line.slice(1);
    if (untouched.has(text)) return line;
    const hidden = redact(text);
    return line.charAt(0) + (hidden === text ? '[secret]' : hidden);
  });
}

/** The header names the file twice, as `a/PATH b/PATH`, and a path may hold spaces. */
function pathIn(names: string): string {
  return /^"?a\/(.*)"? "?b\/\1"?$/.exec(names)?.[1] ?? names;
}

/** Elsewhere such characters are taken out. In code they are spelled out, since they can hide what it does. */
export function visible(line: string): string {
  const spell = (character: string): string =>
    `<U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}>`;
  return line.replace(/\r$/, '').replace(/[^\P{Cc}\t]|[\u200b\u2028-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu, spell);
}
