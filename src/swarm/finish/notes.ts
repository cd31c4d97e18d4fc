import type { Task } from '../../store/schema.ts';
import type { GateName } from '../../store/tables/checks.ts';
import { listSome, present } from '../../system/text.ts';
import { closingLines, type Findings } from './report-findings.ts';

const UNCHECKED: Record<GateName, string> = {
  change: 'empty commits and secrets were not looked for',
  tests: 'tests were not compared one by one',
  'old-tests': 'the tests were not run as they were',
  'own-check': "the tasks' own checks were not run",
};

/** What the gates let through, and a reader of the work should still know. The pull request says it too. */
export function notesOn(found: Findings): string[] {
  const { snapshot, check, survey } = found;
  const { team, tasks } = snapshot;
  const closed = closingLines(found);
  const strays = survey.closers.filter(({ issue }) => !closed.some((line) => line.endsWith(`#${issue}`)));
  const flaky = new Set([...tasks.flatMap(({ findings }) => findings?.flaky ?? []), ...(check.flaky ?? [])]);
  return present([
    ...(team.settings.gatesOff ?? []).map((gate) => `A person turned the gate "${gate}" off, so ${UNCHECKED[gate]}.`),
    ...tasks.flatMap(notesOnTask),
    ...strays.map(
      ({ commit, issue }) =>
        `Commit ${commit.slice(0, 10)} has a message that makes GitHub close issue ${issue}, whose work is not in the result. Take that out of the history, or reopen the issue after the merge.`,
    ),
    flaky.size > 0 && `Flaky, since it failed once and then passed: ${listSome([...flaky], 20)}`,
  ]);
}

export function notesOnTask({ id, findings, terms }: Task): string[] {
  const { settings, dummies, tests, resolution } = findings ?? {};
  const lost = (whose = '', files: string[] = []): string | false =>
    files.length > 0 && `In its merge, task ${id} rewrote or left out lines from ${whose} in: ${listSome(files, 20)}`;
  return present([
    lost(terms?.brings?.from, resolution?.lostForeign),
    lost("the team's work", resolution?.lostOwn),
    settings && `Task ${id} changed CI, hook, lint, type or coverage settings: ${listSome(settings, 20)}`,
    tests?.skipped && `Task ${id} added tests that are skipped: ${listSome(tests.skipped, 20)}`,
    dummies && `Task ${id} added what looks like a secret, and declared it a dummy: ${listSome(dummies)}`,
  ]);
}
