// Which task did what to the tests, and what its waiver covers.
import type { Task, Team } from '../../../store/schema.ts';
import type { TaskFindings } from '../../../store/tables/checks.ts';
import { gitList } from '../../../system/git.ts';
import { changedIn } from '../change/own-work.ts';
import type { Change } from '../gate.ts';
import { nameOf, type TestResult } from '../results/result.ts';
import { ran } from './compare.ts';
import { type Diff, type Edit, pathsOf } from './diff.ts';
import { bodyOf, editsOf } from './sources.ts';
import type { Trial } from './trial.ts';

/** Gives the tasks that made any of these edits. */
export type Authors = (edits: readonly Edit[]) => Task[];

export async function readAuthors({ team, tasks, purpose }: Change): Promise<Authors> {
  // A whole result may also hold commits that are no task's.
  if (tasks.length === 1 && purpose === 'task') return (edits) => (edits.length > 0 ? [...tasks] : []);
  const touched = new Map<Task, Set<string>>();
  for (const task of tasks) touched.set(task, await touchedBy(team, task));
  return (edits) => tasks.filter((task) => edits.flatMap(pathsOf).some((path) => touched.get(task)?.has(path)));
}

/** The paths that the task's own commits changed. */
export async function touchedBy(team: Team, task: Task): Promise<Set<string>> {
  const stretches = task.terms?.brings && task.findings?.stretches;
  if (stretches) return new Set((await changedIn(team, stretches)).map(({ path }) => path));
  const list = ['diff-tree', '--stdin', '-r', '-z', '--no-commit-id', '--name-only', '--cc'];
  const input = [...task.commits, task.commit].map((commit) => `${commit}\n`).join('');
  return new Set(await gitList(team.repo, list, { input }));
}

export function hasWaiver({ terms, declared }: Task): boolean {
  return Boolean(terms?.changesTests || declared?.changesTests);
}

/**
 * Shares the old tests that no longer hold among the tasks that may change them. A test is for those who changed its
 * file or, if nobody did, for those who made the edits that may be its `causes`. The `shown` edits go with any waiver.
 */
export function waive(
  diff: Diff,
  authors: Authors,
  tests: readonly TestResult[],
  causes: readonly Edit[],
  shown: readonly Edit[],
): { waived: Map<Task, Required<TaskFindings>['waived']>; uncovered: Set<TestResult> } {
  const waived = new Map<Task, { tests: string[]; files: string[] }>();
  const uncovered = new Set<TestResult>();
  for (const test of tests) {
    const own = editsOf(diff, test);
    const holders = authors(own.length > 0 ? own : causes).filter(hasWaiver);
    if (holders.length === 0) uncovered.add(test);
    for (const task of holders) {
      const { tests: names = [], files = [] } = waived.get(task) ?? {};
      const edits = [...(own.length > 0 ? own : causes), ...shown].filter((edit) => authors([edit]).includes(task));
      waived.set(task, {
        tests: [...new Set([...names, nameOf(test)])],
        files: [...new Set([...files, ...edits.flatMap(pathsOf)])],
      });
    }
  }
  return { waived, uncovered };
}

/** The tests that each task added, changed and removed. */
export function testsOf(task: Task, trial: Trial, authors: Authors): Required<TaskFindings>['tests'] {
  const { before, after, diff, sources, kept, gone, added } = trial;
  if (!after.tests) return null;
  const own = (tests: readonly TestResult[]): string[] =>
    tests
      .filter((test) => {
        const edits = editsOf(diff, test);
        return authors(edits.length > 0 ? edits : diff.edits).includes(task);
      })
      .map(nameOf);
  const changed = [...kept].filter(
    ([old, now]) => nameOf(old) !== nameOf(now) || bodyOf(old, sources.old(old)) !== bodyOf(now, sources.new(now)),
  );
  const written = added.filter((test) => before.status === 'pass' || isWritten(trial, test));
  const skipped = own(written.filter(({ status }) => status === 'skip'));
  return {
    added: own(written.filter(ran)),
    ...(skipped.length > 0 && { skipped }),
    changed: own(changed.filter(([old]) => ran(old)).map(([, now]) => now)),
    removed: own(gone.filter(ran)),
  };
}

/** Whether the change wrote this new test. Mending a failure may also bring to light tests that were there all along. */
export function isWritten({ diff, sources }: Trial, test: TestResult): boolean {
  const edits = editsOf(diff, test);
  if (edits.length > 0 && edits.every(({ from }) => from === null)) return true;
  return bodyOf(test, sources.old(test)) === null && bodyOf(test, sources.new(test)) !== null;
}
