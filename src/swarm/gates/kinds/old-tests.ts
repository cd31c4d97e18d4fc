import type { Context } from '../../../agents/context.ts';
import { gitList } from '../../../system/git.ts';
import { listSome } from '../../../system/text.ts';
import type { Change, Gate } from '../gate.ts';
import { nameOf, type TestResult, WHOLE } from '../results/result.ts';
import type { Verified } from '../runs/scratch.ts';
import { planRestoration, type Restoration, restoredCommit } from '../tests/as-were/restore.ts';
import { settingsRestorer } from '../tests/as-were/settings.ts';
import { type Comparison, endedFailures, type Fault, fails, losses, passes, ran } from '../tests/compare.ts';
import { pathsOf, readDiff } from '../tests/diff.ts';
import { readAuthors, waive } from '../tests/findings.ts';
import { isMaterial } from '../tests/material.ts';
import { editsOf, holds } from '../tests/sources.ts';
import { compareRuns, failing, rejection, runAgainst, runsNothing, type Trial, tryChange } from '../tests/trial.ts';
import { testsGate } from './tests.ts';

/** The tests as they stood before the change must do no worse on its code than its own versions do. */
export const oldTestsGate: Gate<Change> = {
  name: 'old-tests',
  slow: true,
  applies: testsGate.applies,
  async judge(ctx, change) {
    const { team, purpose } = change;
    if (team.baseline === null && purpose === 'task') return { kind: 'pending' };
    const diff = await readDiff(team.repo, change.onto, change.commit);
    const plan = await planRestoration(change, diff);
    if (plan.length === 0) return { kind: 'pass' };
    const trial = await tryChange(ctx, change);
    const { before, after } = trial;
    const old = await runAgainst(ctx, change, await restoredCommit(change, plan), before);
    const restored = plan.map(({ edit }) => edit);
    const note = `Put back as they were: ${listSome(restored.flatMap(pathsOf))}`;
    if (runsNothing(old, after))
      return rejection(`\`${team.settings.verifyCommand}\` no longer runs any test`, [], after, note);

    const versions = await compareRuns(diff, old, after);
    // Where a test failed before, gate `tests` lets it go on failing, whatever was done to it.
    const spoiled = [...versions.kept].filter(([was, now]) => passes(was) && fails(now)).map(([, now]) => now);
    if (spoiled.length > 0)
      return rejection('it makes tests fail that pass as they were', failing(spoiled), after, note);

    const faults = await findWorse(trial, old, versions);
    if (faults.length === 0 && (await failsOtherwise(ctx, change, trial, plan, old)))
      faults.push(...failing([{ file: '', name: team.settings.verifyCommand ?? WHOLE, status: 'fail' }]));
    if (faults.length === 0) return { kind: 'pass', evidence: { restored: restored.flatMap(pathsOf) } };

    const tests = faults.map(({ test }) => test);
    const { waived, uncovered } = waive(diff, await readAuthors(change), tests, restored, restored);
    const left = faults.filter(({ test }) => uncovered.has(test));
    if (left.length > 0) return rejection('the tests as they were do not pass on its code', left, old, note);
    const hidden = findHidden(trial, plan, faults);
    if (hidden.length > 0)
      return rejection(
        'its settings keep tests from running that its code breaks. Mend those, or change them in their own files',
        hidden,
        old,
        note,
      );
    return {
      kind: 'pass',
      findings: Object.fromEntries([...waived].map(([task, each]) => [task.id, { waived: each }])),
    };
  },
};

/** The tests that the change's own versions make look better than they are. */
async function findWorse(trial: Trial, old: Verified, versions: Comparison): Promise<Fault[]> {
  const { before, diff } = trial;
  const failures = failing(endedFailures(versions));
  if (failures.length > 0) return failures;
  // The code may silence an old test. And where the base failed early, only this run has shown what tests there were.
  const sinceBefore = await compareRuns(diff, before, old);
  const revealed = new Set(before.status === 'fail' ? sinceBefore.added : []);
  return [
    ...losses(sinceBefore).filter(({ test }) => trial.kept.get(test)?.status === 'pass'),
    ...losses(versions).filter(({ test }) => revealed.has(test)),
  ];
}

/**
 * Whether verify fails as it was, though no test that can be read does. A limit on coverage or a new lint rule may fail
 * for the old test files alone. Those have been judged test by test, so it is run again with the change's own.
 */
async function failsOtherwise(
  ctx: Context,
  change: Change,
  { before, after }: Trial,
  plan: readonly Restoration[],
  old: Verified,
): Promise<boolean> {
  if (old.status !== 'fail' || after.status !== 'pass') return false;
  if (!old.tests?.some(ran)) return !(before.status === 'fail' && (await bringsFirstTests(change, plan, after)));
  if (old.tests.some(fails)) return true;
  const read = [...old.tests, ...(after.tests ?? [])];
  const rest = plan.filter(({ edit: { from }, harness }) =>
    harness ? !read.some(({ file }) => file === from) : from !== null && !read.some((test) => holds(from, test)),
  );
  return (await runAgainst(ctx, change, await restoredCommit(change, rest), before)).status === 'fail';
}

/** Verify may have failed only because the project had no tests, or no script to run them. */
async function bringsFirstTests(
  { team, onto }: Change,
  plan: readonly Restoration[],
  after: Verified,
): Promise<boolean> {
  const paths = await gitList(team.repo, ['ls-tree', '-r', '-z', '--name-only', onto]);
  if (paths.some((path) => isMaterial(path) && !/(__init__\.py|keep|\.md)$/.test(path))) return false;
  return plan.every(({ edit: { from } }) => from === null || (settingsRestorer(from) && after.tests?.some(passes)));
}

/** A waiver is for tests that were changed, and not for others that a script or a config now leaves out. */
function findHidden({ after, diff }: Trial, plan: readonly Restoration[], faults: readonly Fault[]): Fault[] {
  if (!plan.some(({ harness }) => harness)) return [];
  const running = new Set(after.tests?.filter(ran).map(nameOf));
  const isUntouched = (test: TestResult): boolean => test.file !== '' && editsOf(diff, test).length === 0;
  return faults.filter(({ test }) => isUntouched(test) && ran(test) && !running.has(nameOf(test)));
}
