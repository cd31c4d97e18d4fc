// What the two gates on the tests share: the runs before and after a change, and how they word a rejection.
import type { Context } from '../../../agents/context.ts';
import { DroverError } from '../../../system/errors.ts';
import { lastLines, oneLine } from '../../../system/text.ts';
import { verifyBase } from '../baseline.ts';
import type { Change, Ruling } from '../gate.ts';
import { nameOf, type TestResult } from '../results/result.ts';
import type { Verified } from '../runs/scratch.ts';
import { verifyCommit } from '../runs/verify.ts';
import { type Comparison, compare, type Fault, fails, ran } from './compare.ts';
import { type Diff, readDiff } from './diff.ts';
import { editsOf, readSources, renameTest, type Sources } from './sources.ts';

const QUOTED_TESTS = 15;
const QUOTED_LINES = 60;
const QUOTED_CHARACTERS = 5000;
/** How the account of a failure begins: in TAP, Node, Go, cargo, pytest and Jest, and then in any other runner or script. */
const FAILURES = [
  /^ *(not ok\b(?!.*# TODO)|✖ failing tests:|--- FAIL: |---- \S+ stdout ----|=+ FAILURES =+|● (?!Console))/m,
  /^ *(FAIL(ED)?\b|AssertionError\b|[✖✗] )/m,
];

export interface Trial extends Comparison {
  before: Verified;
  after: Verified;
  diff: Diff;
  sources: Sources;
}

/** Runs verify on both sides of a change, and pairs their tests. */
export async function tryChange(ctx: Context, change: Change): Promise<Trial> {
  const { team, onto, commit, purpose } = change;
  const before = await verifyCommit(ctx, team, onto, purpose);
  // With nothing to compare it with, work could pass that should not. A base that never ran has been reported.
  if (before.inconclusive && team.baseline !== 'not_run') throw cannotRun(before);
  const after = await runAgainst(ctx, change, commit, before);
  const inDoubt = team.baseline === 'not_run' && after.status === 'fail';
  if (inDoubt && (await verifyBase(ctx, team, purpose)) === 'not_run') throw cannotRun(after);
  const diff = await readDiff(team.repo, onto, commit);
  return { before, after, diff, ...(await compareRuns(diff, before, after)) };
}

/** Runs verify on `commit`. It throws for a failure that may be the machine's, unless the base does better now. */
export async function runAgainst(ctx: Context, change: Change, commit: string, before: Verified): Promise<Verified> {
  // What failed before needs no second try.
  const expected = ({ tests = [] }: Verified): boolean =>
    tests.some(fails) && compare(before.tests?.filter(fails) ?? [], tests.filter(fails)).added.length === 0;
  const check = await verifyCommit(ctx, change.team, commit, change.purpose, { expected });
  const inDoubt = check.inconclusive && !before.inconclusive;
  if (inDoubt && (await verifyBase(ctx, change.team, change.purpose)) === 'not_run') throw cannotRun(check);
  return check;
}

function cannotRun({ output }: Verified): DroverError {
  return new DroverError('failed', `verify cannot be run on the base either: ${lastLines(output, 1)}`);
}

export async function compareRuns(
  diff: Diff,
  { tests: before = [] }: Verified,
  { tests: after = [] }: Verified,
): Promise<Comparison & { sources: Sources }> {
  const { kept, gone, added } = compare(before, after);
  const edited = [...kept.values()].filter((test) => editsOf(diff, test).length > 0);
  const sources = await readSources(diff, [...gone, ...added, ...edited]);
  return { ...compare(before, after, renameTest(sources)), sources };
}

/** No waiver covers this. */
export function runsNothing(before: Verified, after: Verified): boolean {
  return before.tests?.some(ran) === true && !after.tests?.some(ran);
}

export function failing(tests: readonly TestResult[]): Fault[] {
  return tests.map((test) => ({ test, kind: 'fails' }));
}

/** A rejection that lists the tests at fault, and quotes the run that failed, if one did. */
export function rejection(
  why: string,
  faults: readonly Fault[],
  run?: Verified,
  note?: string,
): Ruling & { kind: 'reject' } {
  return { kind: 'reject', why, evidence: { exitCode: run?.exitCode, output: quoteFailure(faults, run, note) } };
}

export function quoteFailure(faults: readonly Fault[], run?: Verified, note?: string): string {
  const listed = faults.slice(0, QUOTED_TESTS).map(({ kind, test }) => `${kind}: ${oneLine(nameOf(test), 200)}`);
  if (faults.length > QUOTED_TESTS) listed.push(`and ${faults.length - QUOTED_TESTS} more`);
  const printed = run?.status === 'fail' ? excerptOf(run.output) : '';
  return [listed.join('\n'), note, printed].filter(Boolean).join('\n\n');
}

/** The end of the output. Many runners report a failure where it happens, so an earlier one is quoted too. */
function excerptOf(output: string): string {
  const end = lastLines(output, QUOTED_LINES).slice(-QUOTED_CHARACTERS);
  const at = FAILURES.map((pattern) => output.search(pattern)).find((index) => index !== -1);
  if (at === undefined || at >= output.trimEnd().length - end.length) return end;
  const failure = output.slice(at, at + QUOTED_CHARACTERS / 2).split('\n', QUOTED_LINES / 2);
  return [...failure, '…', lastLines(end, QUOTED_LINES / 4)].join('\n');
}
