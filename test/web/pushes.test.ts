import { expect, test } from 'vitest';
import { pushAfter, VERBS } from '../../src/reports/review/words.ts';

test.each([
  ['running', 'at work', ['replan']],
  ['running', 'awaiting approval', ['replan']],
  ['running', 'ready for review', ['replan', 'merge', 'squash']],
  ['shutdown', 'shut down', ['replan', 'merge', 'squash']],
])('in a team that pushes and is %s and %s, only %j say nothing of it', (status, word, silent) => {
  const review = { status, standing: { word }, pushes: 'It is pushed.' };
  expect(Object.keys(VERBS).filter((verb) => pushAfter(verb, review) === null)).toEqual(silent);
});
