import type { Terms } from '../../../store/tables/checks.ts';
import { oneLine } from '../../../system/text.ts';

// Finds a plan's `verify:` and `changes-tests:` lines. Plans also say "Verify: that the page loads", which is no command.

export interface TermLine {
  /** Counted from 1. */
  line: number;
  term: 'verify' | 'changesTests';
  /** Null for a line that was not understood. */
  value: string | null;
  text: string;
}

const TERM =
  /^\s*(?:(?:[-*+•–]|\d+[.)])\s+)?(?:\[[ xX]?\]\s+)?([*_`]*)(verify|changes?[-_ ]tests)([*_`]*)\s*[:：](.*)$/iu;
const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;
/** A command in backticks, and no more than that it should pass. */
const QUOTED =
  /^(?:run:? )?(`+)(?!`)((?:(?!\1).)+)\1(?: (?:(?:must|should|still) )?(?:pass(?:es)?|succeeds?|exits? (?:with )?0|is green))?\.?$/i;
const NO_CHECK = /^(none|n\/a|-)\.?$/i;
const NOT_ALLOWED = /^(no|none|never|false|off|not allowed|n\/a|-)(\.?$|[,;:.!] | [–—(-])|^(do not|don't|must not) /i;
/** "None expected" is no reason, though "no longer rounds" may be. Such a line allows nothing, and is warned of. */
const MAY_REFUSE =
  /^(no|none|not|never|nothing|nope|n\/a|unchanged|unlikely|unnecessary|without|forbidden|disallowed|keep|leave|tbd)\b|\b(must|should|may|shall|do|does|will) ?(not|n['’]t|never)\b|\bnot (needed|expected|allowed|required|necessary)\b/i;

const PROGRAMS =
  /^(\[\[?|bash|bazel|bun|bundle|cargo|cat|cd|cmake|cmp|composer|ctest|curl|deno|diff|docker|dotnet|echo|eslint|exit|false|git|go|gradle|grep|jest|just|ls|make|mix|mvn|mypy|node|npm|npx|php|pnpm|poetry|pytest|python[\d.]*|rake|rg|rspec|ruby|ruff|sh|sleep|swift|test|tox|true|tsc|uv|vitest|yarn)$/;
const ENGLISH =
  /^(an|and|are|be|by|can|does|exists|fails|has|in|is|it|loads|must|no|not|or|pass|passes|prints|returns|runs|should|shows|still|succeeds|sure|that|the|then|to|when|with|without|works)$/i;

export function findTerms(lines: readonly string[]): TermLine[] {
  const found: TermLine[] = [];
  for (let at = 0; at < lines.length; at++) {
    const text = lines[at] ?? '';
    const [, opening = '', word, closing = '', rest = ''] = TERM.exec(text) ?? [];
    if (word === undefined) {
      at = endOfExample(lines, at);
      continue;
    }
    const said = closing ? rest.trim() : withoutMarks(rest.trim(), opening);
    const line = { line: at + 1, text: oneLine(text, 80) };
    if (word.toLowerCase() !== 'verify') {
      const value = said === '' || MAY_REFUSE.test(said) ? null : said;
      if (!NOT_ALLOWED.test(said)) found.push({ ...line, term: 'changesTests', value });
    } else if (said === '') found.push({ ...line, term: 'verify', value: fencedBelow(lines, at) });
    else if (!NO_CHECK.test(said)) found.push({ ...line, term: 'verify', value: commandIn(said) });
  }
  return found;
}

/** Undefined if the lines give none. Several checks must all pass. */
export function termsOf(lines: readonly TermLine[]): Terms | undefined {
  const all = (term: TermLine['term']): string[] => lines.flatMap((each) => (each.term === term && each.value) || []);
  const [checks, reasons] = [all('verify'), all('changesTests')];
  const apart = (command: string): string => `(${command}${command.includes('#') ? '\n' : ''})`;
  if (checks.length + reasons.length === 0) return undefined;
  return {
    ...(checks.length > 0 && { verify: checks.length > 1 ? checks.map(apart).join(' && ') : checks[0] }),
    ...(reasons.length > 0 && { changesTests: reasons.join('; ') }),
  };
}

/** The last line of the code fence or comment that starts at this one. */
function endOfExample(lines: readonly string[], start: number): number {
  const fence = FENCE.exec(lines[start] ?? '')?.[1];
  if (!fence && !/^\s*<!--(?!.*-->)/.test(lines[start] ?? '')) return start;
  for (let at = start + 1; at < lines.length; at++)
    if (fence ? lines[at]?.trim().startsWith(fence) : lines[at]?.includes('-->')) return at;
  return start;
}

/** The marks that opened before the word close after its colon, or at the end of the line. */
function withoutMarks(rest: string, opening: string): string {
  const closing = [...opening].reverse().join('');
  if (rest.startsWith(closing)) return rest.slice(closing.length).trim();
  return rest.replace(/\.$/, '').endsWith(closing) ? rest.slice(0, rest.lastIndexOf(closing)).trim() : rest;
}

function fencedBelow(lines: readonly string[], at: number): string | null {
  const start = lines[at + 1]?.trim() === '' ? at + 2 : at + 1;
  if (!/^\s*(`{3,}|~{3,})(sh|bash|shell|zsh)?\s*$/.test(lines[start] ?? '')) return null;
  const commands = lines.slice(start + 1, endOfExample(lines, start)).flatMap((line) => line.trim() || []);
  return commands.length > 1 ? ['set -e', ...commands].join('\n') : (commands[0] ?? null);
}

function commandIn(said: string): string | null {
  const quoted = QUOTED.exec(said)?.[2]?.trim().replace(/^\$ /, '');
  // A function's name, as in "Verify: `parse()`", is no command either.
  if (quoted !== undefined) return /^[\w.]+\(/.test(quoted) ? null : quoted;
  const command = said.replace(/^\$ /, '');
  const bare = command.replace(/'[^']*'|"(?:[^"\\]|\\.)*"|\s#.*/g, '""');
  // A stray quote, a remark in brackets, or the full stop of a sentence.
  if (/[`']|(?<![$&|;!] ?|^)\(|[\p{L}\d][.,:!?]$|, /u.test(bare)) return null;
  const words = bare.replace(/^(?:[!(]\s*|\w+=\S*\s+)+/, '').split(/\s+/);
  const [program = ''] = words;
  const hasFlag = words.some((word) => /^--?[a-z]/i.test(word));
  const isJoined = /&&|\||\$\(/.test(bare);
  const isScript =
    /^(\.{0,2}|~|\.?venv|bin|node_modules|scripts?|tools|vendor)\/[\w./-]+$|\/[\w.-]+\.sh$/.test(program) &&
    !/^\/[^/]*$/.test(program);
  if (!PROGRAMS.test(program) && !isScript && !(/^[a-z][\w-]*$/.test(program) && (hasFlag || isJoined))) return null;
  if (program === 'test' && !hasFlag && !/ !?= /.test(bare)) return null;
  // In `grep -q works notes.txt` the English is only what is looked for.
  const isSearch = hasFlag && /^(grep|rg|git)$/.test(program);
  return isJoined || isSearch || !words.some((word) => ENGLISH.test(word)) ? command : null;
}
