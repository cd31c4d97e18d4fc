import { expect, test } from 'vitest';
import type { TestResult } from '../../src/swarm/gates/results/result.ts';
import { bestOf, compare, losses } from '../../src/swarm/gates/tests/compare.ts';
import { readSources, renameTest } from '../../src/swarm/gates/tests/sources.ts';

/** Names with commas between them. `-` before one is a skip, and `!` a failure. */
const results = (names: string): TestResult[] =>
  names.split(',').map((name) => ({
    file: 'tests',
    name: name.replace(/^[-!]/, ''),
    status: name.startsWith('-') ? 'skip' : name.startsWith('!') ? 'fail' : 'pass',
  }));

const ADDS = "test('adds', () => {\n  assert.equal(add(1, 2), 3);\n});";
const CLASS = 'class TestA:\n  def test_a(self):\n    self.assertEqual(add(1, 2), 3)';
const TABLE = 'func TestA(t *testing.T) {\n\t{"one and two", 1, 2, 3},\n}';

test.each([
  ['renamed and restyled', 'adds', ADDS, 'sums', "it('sums', () => expect(add(1, 2)).toBe(3));", []],
  ['taken out of its class', 'TestA > test_a', CLASS, 'test_sum', 'def test_sum():\n  assert add(1, 2) == 3', []],
  ['a row renamed', 'TestA/one_and_two', TABLE, 'TestA/small', TABLE.replace('one and two', 'small'), []],
  ['named after the time', 'at port 3001', '', 'at port 4570', '', []],
  [
    'swapped for another',
    'adds',
    ADDS,
    'doubles',
    "test('doubles', () => assert.equal(mul(2, 3), 6));",
    ['missing adds'],
  ],
  ['commented out', 'adds', ADDS, 'new', `${ADDS.replace(/^/gm, '// ')}\ntest('new', () => {});`, ['missing adds']],
  ['renamed and skipped', 'adds', ADDS, '-sums', ADDS.replace('adds', 'sums'), ['skipped adds']],
  ['one of two of a name', 'adds,adds', `${ADDS}\n${ADDS}`, 'adds', ADDS, ['missing adds']],
  ['skipped before', '-adds,b', ADDS, 'b', '', []],
  ['a file that loads at last', '!(as a whole)', ADDS, 'adds', ADDS, []],
])('a test %s', async (_, before, old, after, now, lost) => {
  const edits = [{ from: 'tests', to: 'tests', entry: '' }];
  const sources = await readSources({ edits, oldText: async () => old, newText: async () => now }, results(before));
  const faults = losses(compare(results(before), results(after), renameTest(sources)));
  expect(faults.map(({ kind, test }) => `${kind} ${test.name}`)).toEqual(lost);
});

test('of two runs, a test fails only if it failed in both', () => {
  const { tests, flaky } = bestOf(results('!a,b,!c,d'), results('a,!b,!c'));
  expect([tests, flaky.map(({ name }) => name)]).toEqual([results('a,b,!c,d'), ['a', 'b']]);
});
