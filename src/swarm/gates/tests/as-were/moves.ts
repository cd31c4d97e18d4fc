// An old test cannot find a file that has moved, so it is told the new path, and nothing else.
import { basename, extname } from 'node:path/posix';
import { linesOnlyIn, wordsOf } from '../diff.ts';

export interface Move {
  from: string;
  to: string;
}

const IMPORT = /^\s*(import|from|use|include|#include)\b|\brequire\(/;

/** The old text, with each line that the task changed only for the sake of a move taken from the new text. */
export function followMoves(old: string, now: string, moves: readonly Move[]): string {
  const added = linesOnlyIn(now, old);
  const followed = new Map<string, string>();
  const removed = linesOnlyIn(old, now);
  for (const { from, to } of moves) {
    const [was, is] = [namesIn(from), namesIn(to)];
    // The line without the paths' words, and without what joins the parts of a path.
    const rest = (line: string): string =>
      line
        .replace(/[\p{L}\p{N}_]+|[\s./:-]/gu, (token) =>
          was.has(token) || is.has(token) || /^[\s./:-]$/.test(token) ? '' : `${token} `,
        )
        .replaceAll('"', "'");
    const naming = (lines: string[], names: Set<string>): string[] =>
      lines.filter((line) => wordsOf(line).some((word) => names.has(word)));
    const candidates = naming(added, is);
    const byRest = new Map(candidates.map((line) => [rest(line), line]));
    const imports = (line: string, path: string): boolean =>
      IMPORT.test(line) && line.includes(basename(path, extname(path)));
    for (const line of naming(removed, was).filter((each) => !followed.has(each))) {
      const twin =
        byRest.get(rest(line)) ?? (imports(line, from) ? candidates.find((each) => imports(each, to)) : undefined);
      if (twin !== undefined) followed.set(line, twin);
    }
  }
  return old
    .split('\n')
    .map((line) => followed.get(line) ?? line)
    .join('\n');
}

function namesIn(path: string): Set<string> {
  return new Set(wordsOf(path).filter((word) => !/^\d+$/.test(word)));
}
