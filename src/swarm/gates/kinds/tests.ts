import { plural } from '../../../system/text.ts';
import { currentBase } from '../../workspace/foreign.ts';
import { verifiesEachTask } from '../../workspace/index.ts';
import type { Change, Gate, Ruling } from '../gate.ts';
import { WHOLE } from '../results/result.ts';
import { fails, losses, passes } from '../tests/compare.ts';
import { isWritten, readAuthors, testsOf, waive } from '../tests/findings.ts';
import { failing, rejection, runsNothing, type Trial, tryChange } from '../tests/trial.ts';

/** Verify must do no worse than before the change, test by test. */
export const testsGate: Gate<Change> = {
  name: 'tests',
  slow: true,
  applies: (team, task) => task.commit !== null && verifiesEachTask(team),
  async judge(ctx, change) {
    const { team, tasks, commit, purpose } = change;
    if (team.baseline === null && purpose === 'task') return { kind: 'pending' };
    const command = team.settings.verifyCommand;
    const trial = await tryChange(ctx, change);
    const broken = findBreakage(trial, `\`${command}\``) ?? (await findEarlyExit(trial));
    if (broken) return broken;

    const { after, diff } = trial;
    const authors = await readAuthors(change);
    const lost = losses(trial);
    const { waived, uncovered } = waive(
      diff,
      authors,
      lost.map(({ test }) => test),
      diff.edits,
      [],
    );
    const faults = lost.filter(({ test }) => uncovered.has(test));
    if (faults.length > 0)
      return rejection(`it skips or removes ${plural(faults.length, 'test')} that ran before`, faults);
    const flaky = [
      ...new Set([...((change.onto === currentBase(team) && trial.before.flaky) || []), ...(after.flaky ?? [])]),
    ];
    const findings = tasks.map((task) => [
      task.id,
      {
        tests: testsOf(task, trial, authors),
        ...(flaky.length > 0 && { flaky }),
        ...(waived.has(task) && { waived: waived.get(task) }),
      },
    ]);
    const evidence = { command, commit, exitCode: after.exitCode, durationMs: after.durationMs };
    return { kind: 'pass', evidence, findings: Object.fromEntries(findings) };
  },
};

/** What no waiver covers. Where verify failed before, it may go on failing, but not for anything new. */
function findBreakage(trial: Trial, command: string): Ruling | null {
  const { before, after, kept, added } = trial;
  const wasRed = before.status === 'fail' && !before.inconclusive;
  const broken = [
    ...[...kept].filter(([old]) => !fails(old)).map(([, now]) => now),
    ...added.filter((test) => !wasRed || isWritten(trial, test)),
  ].filter(fails);
  const cutShort = after.exitCode === null && before.exitCode !== null;
  if (after.status === 'fail' && (broken.length > 0 || !wasRed || cutShort || after.inconclusive))
    return rejection(`${command} fails on it together with the team's accepted work`, failing(broken), after);
  if (runsNothing(before, after)) return rejection(`${command} no longer runs any test`, losses(trial), after);
  const ignored = wasRed && after.status === 'pass' ? (after.tests ?? []).filter(fails) : broken;
  return ignored.length > 0 ? rejection(`${command} exits 0, but tests fail`, failing(ignored), after) : null;
}

/** `node --test` takes a file that exits 0 before any of its tests has begun for a plain script that has passed. */
async function findEarlyExit({ before, after, diff }: Trial): Promise<Ruling | null> {
  const scripts = ({ tests = [] }: Trial['after']): string[] =>
    tests.filter((test) => test.name === WHOLE && passes(test)).map(({ file }) => file);
  for (const file of scripts(after).filter((each) => !scripts(before).includes(each))) {
    const text = await diff.newText(file);
    const wasRun = before.tests?.some((test) => test.file === file);
    if (wasRun && text.includes('node:test') && /^(test|it|describe|suite)\(/m.test(text))
      return rejection(`${file} exits before its tests run`, []);
  }
  return null;
}
