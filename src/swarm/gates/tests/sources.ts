// Tests as they are written, which tells a test that was renamed from one that was swapped for another.
import { escapeRegExp } from '../../../system/text.ts';
import { type TestResult, WHOLE } from '../results/result.ts';
import { type Diff, type Edit, linesOnlyIn, pathsOf, wordsOf } from './diff.ts';
import { isTestFile } from './material.ts';

/** So much of an old test's words must be found again for it to count as renamed. */
const SURVIVING = 0.75;
/** Any test has these, whatever it checks. */
const COMMON =
  /^(it|t|test\w*|T|def|fn|func|function|async|await|const|let|var|self|if|assert\w*|expect|\w*[eE]qual|toBe|Fatalf?|Errorf?)$/;
const COMMENT = /^\s*(\/\/|\/?\*|#(?!\[))/;

/** Where a test may be written: those files' text, and the lines of it that the other side of the change lacks. */
export interface Source {
  text: string;
  changed: string;
}

export type Sources = Record<'old' | 'new', (test: TestResult) => Source>;

/** Whether the file at `path` can hold this test: it is the test's file, or lies in its package or crate. */
export function holds(path: string, { file }: TestResult): boolean {
  if (path === file) return true;
  const crate = file.match(/^(.*\/)(lib|main)\.rs$/)?.[1];
  if (crate) return path.startsWith(crate) && path.endsWith('.rs');
  return (file === '' || file === '.' || path.startsWith(`${file}/`)) && isTestFile(path);
}

export function editsOf({ edits }: Diff, test: TestResult): Edit[] {
  return edits.filter((edit) => pathsOf(edit).some((path) => holds(path, test)));
}

export async function readSources(diff: Diff, tests: readonly TestResult[]): Promise<Sources> {
  const found = { old: new Map<string, Source>(), new: new Map<string, Source>() };
  for (const test of new Map(tests.map((each) => [each.file, each])).values()) {
    const edits = editsOf(diff, test);
    const [olds, news] = [[], []] as [string[], string[]];
    for (const { from, to } of edits.length > 0 ? edits : [{ from: test.file, to: test.file }]) {
      olds.push(await diff.oldText(from));
      news.push(await diff.newText(to));
    }
    const [old, now] = [olds.join('\n'), news.join('\n')];
    found.old.set(test.file, { text: old, changed: linesOnlyIn(old, now).join('\n') });
    found.new.set(test.file, { text: now, changed: linesOnlyIn(now, old).join('\n') });
  }
  const none = { text: '', changed: '' };
  return { old: ({ file }) => found.old.get(file) ?? none, new: ({ file }) => found.new.get(file) ?? none };
}

/** The lines from a test's name to where its indentation ends. Null if its name is made up as it runs. */
export function bodyOf({ name }: TestResult, { text }: Source): string | null {
  let [start, found] = [0, false];
  for (const part of partsOf(name.replace(/(?<=\w)\[.*\]$/s, ''))) {
    // Go writes a subtest's spaces as underscores.
    const words = escapeRegExp(part).replaceAll('_', '[_ ]');
    const pattern = new RegExp(`["'\`]${words}["'\`]|\\b(def|fn|func|class|mod) ${words}\\b`);
    const next = text.slice(start).search(pattern);
    // A Rust module's tests may be in a file that comes before the one that names it.
    const at = next < 0 ? text.search(pattern) : start + next;
    found = at >= 0;
    if (found) start = at;
  }
  if (!found) return null;
  const [first = '', ...rest] = text.slice(text.lastIndexOf('\n', start) + 1).split('\n');
  const depth = first.search(/\S/);
  const end = rest.findIndex((line) => /\S/.test(line) && line.search(/\S/) <= depth && !/^\s*\).*[:{]\s*$/.test(line));
  return [first, ...rest.slice(0, end < 0 ? undefined : end)].join('\n').trim();
}

function partsOf(name: string): string[] {
  return name.split(/^(Test|Fuzz)\w*\//.test(name) ? '/' : / > |::/);
}

/** A new test is an old one renamed if most of what the old one said is in it, or in the lines that came with it. */
export function renameTest(sources: Sources): (old: TestResult, now: TestResult) => boolean {
  const said = remember((test) => {
    const body = bodyOf(test, sources.old(test));
    const own = new Set(wordsOf(test.name).flatMap((word) => [word, ...word.split('_')]));
    const words = new Set(codeWords(body ?? sources.old(test).changed));
    // Its name is not asked for, but a word of it that is also called or used is.
    const used = new Set(codeWords(body?.slice(body.indexOf('\n') + 1 || body.length) ?? ''));
    return { written: body !== null, words: [...words].filter((word) => used.has(word) || !own.has(word)) };
  });
  const says = remember(
    (test) => new Set(codeWords(`${bodyOf(test, sources.new(test)) ?? ''}\n${sources.new(test).changed}`)),
  );
  return (old, now) => {
    // A file that has moved has the same old text under both its names.
    if (old.name === WHOLE) return old.file === now.file || (sources.old(old).text || null) === sources.old(now).text;
    if (now.name === WHOLE) return false;
    const { written, words } = said(old);
    if (partsOf(old.name).at(-1) === partsOf(now.name).at(-1) || (written && words.length === 0)) return true;
    if (shareIn(words, says(now)) >= SURVIVING) return true;
    return !written && shareIn(wordsOf(old.name), new Set(wordsOf(now.name))) >= 0.5;
  };
}

function codeWords(text: string): string[] {
  return text
    .split('\n')
    .flatMap((line) => (COMMENT.test(line) ? [] : wordsOf(line)))
    .filter((word) => !COMMON.test(word));
}

function shareIn(words: readonly string[], others: ReadonlySet<string>): number {
  return words.filter((word) => others.has(word)).length / (words.length || 1);
}

function remember<T>(work: (test: TestResult) => T): (test: TestResult) => T {
  const known = new Map<TestResult, T>();
  return (test) => {
    const value = known.get(test) ?? work(test);
    known.set(test, value);
    return value;
  };
}
