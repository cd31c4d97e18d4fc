// What a checkbox's mark, or a remark such as "(DEFERRED)", says of a task.

export type State = 'open' | 'begun' | 'done' | 'cancelled' | 'deferred' | 'blocked';

export interface Checkbox {
  indent: string;
  /** The 4 of `4. [ ]`. */
  listNumber: string | undefined;
  /** What stands between the brackets, trimmed. */
  mark: string;
  /** Kiro's `[ ]*`. */
  optional: boolean;
  text: string;
}

const WORDS: Record<State, string> = {
  open: 'to ?do|open|pending|not started|not done|incomplete|planned',
  begun: 'wip|in[- _]progress|doing|started|partial(?:ly \\w+)?|ongoing',
  done: 'done|complete|completed|finished',
  cancelled: "skip|skipped|cancell?ed|dropped|obsolete|superseded|won['’]?t ?(?:do|fix)|n/a|not applicable|not needed",
  deferred: 'deferred|postponed|future|on hold',
  blocked: 'blocked',
};
const SIGNS: Record<State, RegExp> = {
  open: /^[☐⬜🔲◻□]?$/u,
  begun: /^[~/🔄🚧⏳]$/u,
  done: /^[x✓✔√✅☑☒]$/iu,
  cancelled: /^[-–—🚫⏭]$/u,
  deferred: /^[>⏸]$/u,
  blocked: /^⛔$/u,
};
const STATES = Object.keys(WORDS) as State[];
const ANY_WORD = Object.values(WORDS).join('|');
const STARTS = STATES.map((state) => ({ state, words: new RegExp(`^(?:${WORDS[state]})\\b`, 'i') }));

const BULLET = /^(\s*)(?:[-*+•–]|(\d+)[.)])?/;
const BRACKETS = /^\s*\[([^[\]]{0,20})\](?![([:])(\\?\*(?=\s))?(.*)$/u;
const SIGN = /^\s*([☐⬜🔲◻□☑☒✅🔄🚧⏳])\ufe0f?()(.*)$/u;
const ONE_SIGN = /^[^\p{L}\p{N}]?$|^x$/iu;
const ONE_WORD = new RegExp(`^(?:${ANY_WORD})$`, 'i');
const LEGEND = new RegExp(
  `\\[([^[\\]\\w\\s])\\][\`*\\s=:–—-]{1,8}(${ANY_WORD})(?=[*\`]*\\s?(?:$|[,;|/·(.[\`]))`,
  'giu',
);
const NEEDLESS = 'covered|already [a-z]+|duplicate|redundant|not required|out of scope|removed';
const ASIDE = `${WORDS.cancelled}|${WORDS.deferred}|${WORDS.blocked}|${NEEDLESS}`;
/** In capitals, since "(skip if it exists)" is an instruction. */
const REMARK = new RegExp(
  `(?:^|[[(]|\\s[-–—]\\s|\\p{Extended_Pictographic})[^\\p{L}\\p{N}\`'"]{0,5}(${ASIDE.toUpperCase()}|(?<=[[(])(?:[Dd]eferred|[Cc]ancell?ed|[Ss]kipped))\\**(?=$|[\\]):]|\\s[-–—(]|\\s(?:to|until|for|by|of)\\s)`,
  'u',
);
const OPTIONAL_WORD =
  '(?:optional|opcional|optionnel(?:le)?|facultati(?:f|ve)|опционально|необязательно|可[选選]|任意|オプション|선택(?: ?사항)?)';
/** The word by itself: in brackets, before a colon, or after a dash. */
export const OPTIONAL = new RegExp(
  `[[(（【]${OPTIONAL_WORD}(?:[\\])）】]|\\s?[,;:/–—，、：]|\\s-\\s)|^[*_]*${OPTIONAL_WORD}[*_]*[:：]|\\s[-–—]\\s[*_]*${OPTIONAL_WORD}[*_]*$`,
  'i',
);

/** "**Status**: ✅ Complete (May)", but not "Status: completed orders only". */
const STATUS =
  /^[\s*_>-]*Status[*_]*\s?[:：]([^\p{L}]{0,12}(?:[xX]\] )?\p{L}+(?: hold| progress| started)?)[*_.]*\s?(?:$|[^\p{L}\s|/,*_.])/u;

/** The line as a checkbox, whatever is in its brackets. With `signs`, a sign such as ☐ needs none. */
export function splitCheckbox(line: string, signs = false): Checkbox | null {
  const [lead = '', indent = '', listNumber] = BULLET.exec(line) ?? [];
  // In "**[ ] Parse it**", the bold belongs to the title.
  const rest = line
    .slice(lead.length)
    .replace(/^(\s*)(\*\*|__)(\[[^[\]]?\])(?:\2|\s*)/, (found, space, bold, box) =>
      found.endsWith(bold) ? `${space}${box}` : `${space}${box} ${bold}`,
    );
  const [, mark, star, text = ''] = BRACKETS.exec(rest) ?? (signs ? SIGN.exec(rest) : null) ?? [];
  if (mark === undefined) return null;
  return { indent, listNumber, mark: mark.replace('\ufe0f', '').trim(), optional: !!star, text: text.trim() };
}

/** Null also for `- [P] means parallel`, whose brackets hold no mark. */
export function checkboxIn(line: string, signs = false): Checkbox | null {
  const box = splitCheckbox(line, signs);
  return box && (ONE_SIGN.test(box.mark) || ONE_WORD.test(box.mark)) ? box : null;
}

/** Many a list has a ✅ for a bullet. Signs are checkboxes only in a plan that has an empty one, and no brackets. */
export function usesSigns(lines: readonly string[]): boolean {
  return (
    !lines.some((line) => checkboxIn(line)) &&
    lines.some((line) => SIGNS.open.test(checkboxIn(line, true)?.mark ?? '-'))
  );
}

/** What words such as "In progress" or "✅ Complete (May)" say. */
export function stateInWords(text: string): State | undefined {
  const words = text.replace(/^(?:\[[ xX]\]|[^\p{L}])+/u, '');
  return STARTS.find((each) => each.words.test(words))?.state;
}

/** The words of the first "Status:" line below `start`, up to `end`. */
export function statusIn(
  { lines, isCode }: { lines: readonly string[]; isCode(line: number): boolean },
  start: number,
  end: number,
): string | undefined {
  return lines
    .slice(start, end)
    .map((line, at) => (isCode(start + 1 + at) ? undefined : STATUS.exec(line)?.[1]))
    .find(Boolean);
}

/** The marks that the plan itself explains, as in "`[~]` = skipped". */
export function legendOf(lines: readonly string[]): Map<string, State> {
  const found = lines.flatMap((line) => [...line.matchAll(LEGEND)]);
  return new Map(found.map(([, mark = '', words = '']) => [mark, stateInWords(words) ?? 'open']));
}

/** Undefined for a mark with no usual meaning, such as `?`. */
export function stateOfMark(mark: string, legend: ReadonlyMap<string, State>): State | undefined {
  return legend.get(mark) ?? STATES.find((state) => SIGNS[state].test(mark)) ?? stateInWords(mark);
}

/** What in a title sets its task aside: that it is struck out, or a remark such as "[DEFERRED - needs macOS]". */
export function remarkIn(title: string, isHeading = false): string | undefined {
  if (/^(?:\[\w+\] )*~~[^~]+~~(?:$|\s?[^\p{L}\s`])/u.test(title)) return 'it is struck out';
  const words = title.replace(/`[^`]*`/g, '');
  // At the end of a checkbox, as in "Add a phone field (optional)", it may not speak of the task.
  const optional = OPTIONAL.exec(words);
  if (optional && (isHeading || !/[\p{Ll}\p{Lo}]/u.test(words.slice(0, optional.index))))
    return 'it is marked optional';
  const word = REMARK.exec(words)?.[1];
  return word && `it is marked ${word}`;
}

export function isToDo(state: State | undefined): boolean {
  return state === 'open' || state === 'begun';
}
