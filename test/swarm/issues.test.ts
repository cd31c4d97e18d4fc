import { expect, test } from 'vitest';
import { closedBy } from '../../src/swarm/sources/issues/closes.ts';
import { arrange, mentionsIn } from '../../src/swarm/sources/issues/order.ts';

test.each([
  ['Blocked by #12.', '#12'],
  ['This depends on #1, #2 and #3, but see #4', '#1 #2 #3'],
  ['**Depends on:** #1 (the parser, unlike #9) & issue #2', '#1 #2'],
  ['_Blocked by_ GH-1, o/my_repo#2', '#1 o/my_repo#2'],
  ['blocked-by: [the parser](https://github.com/o/r/issues/5), <https://github.com/o/r/pull/6#top>', 'o/r#5 o/r#6'],
  ['## Blocked by\n\n- #1 the parser, not #9\n* [ ] #2, #3\n\nSee #9', '#1 #2 #3'],
  ['### Dependencies\n1. #1\n\nRequires: #2', '#1 #2'],
  ['Depends on:\n#1\n#2', '#1 #2'],
  ['Blocked by the parser in #1, or #2. It also depends on #3\n#9 is related', '#1 #2 #3'],
  ['## Dependencies\n- Depends on #1\n- The parser (#2)\n- Blocks #9', '#1 #2'],
  ['| Blocked by | [#1](../../issues/1) |\n|-|-|', '#1'],
  ['Depends on `#1`', '#1'],
  ['- Depends on #1\n- #9 is like it', '#1'],
  ['- [ ] #1 first\n- [x] #9\n- [ ] Look at #9', 'part #1'],
  ['Not blocked by #9. No longer depends on #9. It doesn’t really depend on #9. ~~Blocked by #9~~', ''],
  ['> Blocked by #9\n\n`Depends on #9`\n\n```\nDepends on #9\n```', ''],
  ['Blocks #9. It depends on the theme of #9. Blocked by: none\n\n## Related\n- #9', ''],
  ['#9 depends on this. Blocked by #9th', ''],
])('blockers in %j', (text, expected) => {
  const found = mentionsIn(text).map(
    ({ repository = '', number, isPart }) => `${isPart ? 'part ' : ''}${repository}#${number}`,
  );
  expect(found.sort().join(' ')).toBe(expected);
});

test("sub-issues wait for their parent's blockers, unless that would make a cycle", () => {
  const links = (blockers: string, parts = '') => ({ blockers: [...blockers], parts: [...parts] });
  const issues = { p: links('xa', 'ab'), a: links(''), b: links('', 'c'), c: links(''), x: links('a') };
  const others = { k: links('l'), l: links('m'), m: links('?'), n: links('n') };
  const { after, waiting } = arrange(new Map(Object.entries({ ...issues, ...others })));
  expect(Object.fromEntries(after)).toEqual({ p: ['x', 'a', 'b'], a: [], b: ['c', 'x'], c: ['x'], x: ['a'], n: [] });
  expect(Object.fromEntries(waiting)).toEqual({ k: ['l'], l: ['m'], m: ['?'] });
});

test('only an issue whose work is in the result is closed', () => {
  const parts = { 1: [], 2: [], 3: [], 4: [], 5: ['1'], 6: ['1', '3'], 7: ['6'] };
  const source = { kind: 'issues' as const, repository: 'o/r', parts };
  const task = (id: string, commits: number, status: 'done' | 'skipped' | 'open' = 'done') => ({
    id,
    status,
    commits: Array(commits),
  });
  const tasks = [
    task('1', 1),
    task('2', 0),
    task('3', 1, 'skipped'),
    task('4', 1, 'open'),
    task('5', 0),
    task('6', 1),
    task('7', 0),
    task('8', 1),
    task('constructor', 1),
  ];
  expect(closedBy(source, tasks)).toEqual(['Closes #1', 'Closes #5']);
  expect(closedBy({ ...source, forked: true }, tasks)).toEqual(['Closes o/r#1', 'Closes o/r#5']);
});
