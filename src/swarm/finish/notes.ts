import type { Task } from '../../store/schema.ts';
import type { GateName } from '../../store/tables/checks.ts';
import { listSome, present } from '../../system/text.ts';
import type { Verified } from '../gates/runs/scratch.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';

const UNCHECKED: Record<GateName, string> = {
  change: 'empty commits and secrets were not looked for',
  tests: 'tests were not compared one by one',
  'old-tests': 'the tests were not run as they were',
  'own-check': "the tasks' own checks were not run",
};

/** What the gates let through, and a reader of the work should still know. The pull request says it too. */
export function notesOn({ team, tasks }: TeamSnapshot, check: Verified): string[] {
  const flaky = new Set([...tasks.flatMap(({ findings }) => findings?.flaky ?? []), ...(check.flaky ?? [])]);
  return present([
    ...(team.settings.gatesOff ?? []).map((gate) => `A person turned the gate "${gate}" off, so ${UNCHECKED[gate]}.`),
    ...tasks.flatMap(notesOnTask),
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
