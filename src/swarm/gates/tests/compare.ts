import { type TestResult, WHOLE } from '../results/result.ts';

type Likeness = (old: TestResult, now: TestResult) => boolean;

/** How the tests of one run relate to those of an earlier one. */
export interface Comparison {
  /** Each old test that is still there, with what it is now. */
  kept: Map<TestResult, TestResult>;
  gone: TestResult[];
  added: TestResult[];
}

/** Pairs the tests of two runs one to one: by file and name, then by name alone, and then as `isRenamed` says. */
export function compare(
  before: readonly TestResult[],
  after: readonly TestResult[],
  isRenamed: Likeness = () => false,
): Comparison {
  const kept = new Map<TestResult, TestResult>();
  const added = new Set(after);
  const pairBy = (keyOf: (test: TestResult) => string, isSame: Likeness = () => true): void => {
    const groups = new Map<string, Set<TestResult>>();
    for (const test of added) groups.set(keyOf(test), (groups.get(keyOf(test)) ?? new Set()).add(test));
    for (const old of before.filter((test) => !kept.has(test))) {
      const group = groups.get(keyOf(old));
      const now = [...(group ?? [])].find((test) => isSame(old, test));
      if (!now) continue;
      kept.set(old, now);
      group?.delete(now);
      added.delete(now);
    }
  };
  const isNamed: Likeness = ({ name }) => name !== WHOLE;
  // Where several could be meant, one that ended the same way comes first.
  pairBy(({ file, name, status }) => `${file}\0${name}\0${status}`);
  pairBy(({ file, name }) => `${file}\0${name}`);
  pairBy(({ name, status }) => `${name}\0${status}`, isNamed);
  pairBy(({ name }) => name, isNamed);
  pairBy(({ file, status }) => `${file}\0${status}`, isRenamed);
  pairBy(({ status }) => status, isRenamed);
  pairBy(() => '', isRenamed);
  return { kept, gone: before.filter((test) => !kept.has(test)), added: [...added] };
}

/** A test, and what is wrong with it. */
export interface Fault {
  test: TestResult;
  kind: 'fails' | 'skipped' | 'missing';
}

/** The tests that ran before, and no longer do. Silencing one that failed is no way to mend it. */
export function losses({ kept, gone }: Comparison): Fault[] {
  const skipped = [...kept].filter(([old, now]) => old.status !== 'skip' && now.status === 'skip');
  return [
    ...skipped.map(([test]): Fault => ({ test, kind: 'skipped' })),
    ...gone.filter(ran).map((test): Fault => ({ test, kind: 'missing' })),
  ];
}

/** The old tests that failed, and no longer do: they pass, are skipped or are gone. */
export function endedFailures({ kept, gone }: Comparison): TestResult[] {
  return [...[...kept].filter(([, now]) => !fails(now)).map(([old]) => old), ...gone].filter(fails);
}

/** Two runs of one commit as one, in which a test fails only if it never passed. */
export function bestOf(
  first: readonly TestResult[],
  second: readonly TestResult[],
): { tests: TestResult[]; flaky: TestResult[] } {
  const { kept, gone } = compare(first, second);
  const passedOnce = new Set([...kept].filter(([old]) => passes(old)).map(([, now]) => now));
  const tests = second.map((test): TestResult => (passedOnce.has(test) ? { ...test, status: 'pass' } : test));
  const flaky = [...kept].filter((pair) => pair.some(passes) && pair.some(fails)).map(([test]) => test);
  // A runner that stops at a failure leaves tests out. Otherwise, those that are gone have names that vary.
  return { tests: second.length < first.length ? [...tests, ...gone.filter(passes)] : tests, flaky };
}

export function passes({ status }: TestResult): boolean {
  return status === 'pass';
}

export function fails({ status }: TestResult): boolean {
  return status === 'fail';
}

/** A file that could not be loaded has run no test. */
export function ran(test: TestResult): boolean {
  return passes(test) || (fails(test) && test.name !== WHOLE);
}
