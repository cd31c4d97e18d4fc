import { expect, test } from 'vitest';
import { parsePlan } from '../../src/swarm/sources/plans/index.ts';

const under = (lines: string) => {
  const { tasks, warnings } = parsePlan(`- [ ] a: First\n${lines.replace(/^/gm, '  ')}\n- [ ] b: Second\n`, 'plan.md');
  expect(tasks.map(({ id }) => id)).toEqual(['a', 'b']);
  expect(tasks[1]?.terms).toBeUndefined();
  return { terms: tasks[0]?.terms, warnings };
};

test.each([
  ['verify: npm test', 'npm test'],
  ['- Verify: `npm test -- a.test.js`', 'npm test -- a.test.js'],
  ['* `verify: cargo test parse`', 'cargo test parse'],
  ['1. **VERIFY:** `just check`.', 'just check'],
  ['**Verify**: go test ./...', 'go test ./...'],
  ['- [ ] verify: `pytest -k "a and not b"` passes', 'pytest -k "a and not b"'],
  ['verify: pytest -k "a and not b" tests/*.py', 'pytest -k "a and not b" tests/*.py'],
  ['verify: grep -q works notes.txt', 'grep -q works notes.txt'],
  ['verify: test -f a.txt && ! test -e b.txt', 'test -f a.txt && ! test -e b.txt'],
  ['verify: [ "$(cat a.txt)" = one ]', '[ "$(cat a.txt)" = one ]'],
  ['verify: test $(wc -l < a.txt) -eq 2', 'test $(wc -l < a.txt) -eq 2'],
  ['verify: node -e \'require("./a").f(1, 2)\'', 'node -e \'require("./a").f(1, 2)\''],
  ['verify: CI=1 ./scripts/check.sh', 'CI=1 ./scripts/check.sh'],
  ['verify: (cd web && npm test)', '(cd web && npm test)'],
  ['verify: ruff check .', 'ruff check .'],
  ['verify: mytool --check', 'mytool --check'],
  ['verify: `mytool check`', 'mytool check'],
  ['verify: false', 'false'],
  ['verify: npm\u00a0test', 'npm test'],
  ['verify: $ make check', 'make check'],
  ['Verify:\n```sh\nnpm run build\nnpm test\n```', 'set -e\nnpm run build\nnpm test'],
  ['verify: cd a; make\nverify: make lint', '(cd a; make) && (make lint)'],
])('%j is a check', (lines, verify) => {
  expect(under(lines)).toEqual({ terms: { verify }, warnings: [] });
});

test.each([
  'Verify: that the page loads',
  'Verify: make sure the page loads',
  'verify: test login manually',
  'Verify: go to /login',
  'Verify: npm test passes',
  'Verify: npm test (all green)',
  'Verify: curl -s localhost:3000 returns 200',
  'Verify: users can log in',
  "Verify: it doesn't crash",
  'Verify: `parse()` returns null for an empty file',
  'Verify: `parse()`',
  'Verify: run `npm start` and open the page',
  'Verify: login/logout flow',
  'Verify: /health responds',
  'Verify:',
])('%j is advice, and the person is told so', (line) => {
  expect(under(line)).toEqual({
    terms: undefined,
    warnings: [expect.stringMatching(/^plan.md, line 2: .*is not run/)],
  });
});

test.each([
  ['changes-tests: add() is now sum()', 'add() is now sum()'],
  ['- **Changes-Tests:** `add` is renamed', '`add` is renamed'],
  ['- `changes tests: the format is new`', 'the format is new'],
  ['changes-tests: no', undefined],
  ['changes-tests: No, keep them', undefined],
  ['```\nchanges-tests: an example\n```', undefined],
  ['<!--\nchanges-tests: not any more\n-->', undefined],
])('%j allows %j', (lines, why) => {
  expect(under(lines)).toEqual({ terms: why && { changesTests: why }, warnings: [] });
});

test.each([
  'none expected',
  'not needed',
  'No changes to the tests',
  'the tests must not change',
  "shouldn't be needed",
])('changes-tests: %s allows nothing, and says so', (said) => {
  expect(under(`changes-tests: ${said}`)).toEqual({ warnings: [expect.stringContaining('allows nothing')] });
});

test('terms are read under headings and with CRLF, and a line under no task is reported', () => {
  const plan = 'verify: make all\n\n## Task 1: One\n\nverify: make one\n\n## Task 2: Two\n\n- changes-tests: why\n';
  const { tasks, warnings } = parsePlan(plan.replaceAll('\n', '\r\n'), 'plan.md');
  expect(tasks.map(({ terms }) => terms)).toEqual([{ verify: 'make one' }, { changesTests: 'why' }]);
  expect(warnings).toEqual([expect.stringContaining('line 1: "verify: make all" is under no task')]);
  expect(parsePlan('- [ ] One\n- verify: make one\n', 'plan.md').warnings).toHaveLength(1);
  expect(parsePlan('- [ ] One (verify: make one)\n', 'plan.md').warnings).toEqual([
    expect.stringContaining('"(verify: make one)" is taken for part of the title'),
  ]);
  expect(parsePlan('- [ ] verify: Check the rest\n', 'plan.md')).toMatchObject({
    tasks: [{ id: 'verify' }],
  });
});
