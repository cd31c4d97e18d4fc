import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parsePlan, readPlan } from '../../src/swarm/sources/plans/index.ts';

const dir = mkdtempSync(join(tmpdir(), 'drover-plan-'));
afterAll(() => rmSync(dir, { recursive: true }));

function read(content) {
  writeFileSync(join(dir, 'plan.md'), content);
  return readPlan(join(dir, 'plan.md'));
}

/** Each task as "id title <after ✓". */
const brief = (text) =>
  parsePlan(text, 'plan.md').tasks.map(
    ({ id, title, after, status }) =>
      `${id} ${title}${after.length > 0 ? ` <${after}` : ''}${status === 'done' ? ' ✓' : ''}`,
  );

const PLAN = `# Café

- [ ] parser: Parse the file
  Keep the comments.
  - [ ] a step
- [x] Write the docs
- [ ] flag: Add --config (after: parser, 2)
`;

describe('a plan of checkboxes', () => {
  const expected = {
    preamble: '# Café',
    tasks: [
      {
        id: 'parser',
        title: 'Parse the file',
        description: 'Keep the comments.\n- [ ] a step',
        after: [],
        status: 'open',
      },
      { id: '2', title: 'Write the docs', description: '', after: [], status: 'done' },
      { id: 'flag', title: 'Add --config', description: '', after: ['parser', '2'], status: 'open' },
    ],
  };

  test.each(
    Object.entries({
      'as written': PLAN,
      'with CRLF': PLAN.replaceAll('\n', '\r\n'),
      'with a BOM': `\ufeff${PLAN}`,
      'in UTF-16': Buffer.from(`\ufeff${PLAN}`, 'utf16le'),
      'in big-endian UTF-16': Buffer.from(`\ufeff${PLAN}`, 'utf16le').swap16(),
      'with front matter': `---\ntitle: x\ntags:\n  - a\n---\n${PLAN}`,
      'with tabs': PLAN.replaceAll('\n  ', '\n\t').replace(/^- /gm, '-\t'),
      'with * bullets and [X]': PLAN.replace(/^- /gm, '* ').replace('[x]', '[X]'),
      'with + bullets': PLAN.replace(/^- /gm, '+ '),
      'numbered, with no space': PLAN.replace(/^- /gm, '7.'),
      'with no bullets': PLAN.replace(/^- /gm, ''),
      'with no-break spaces': PLAN.replace(/^- \[(.)\] /gm, '-\u00a0[$1]\u00a0'),
      'indented by a tab': PLAN.replace(/^(?=[- ])/gm, '\t'),
      'pasted inside a Markdown fence': `\`\`\`markdown\n${PLAN}\`\`\`\n`,
    }),
  )('reads the same %s', (_, content) => expect(read(content)).toMatchObject(expected));

  test.each([
    ['a numbered list straight after prose', 'Tasks:\n2. [ ] a\n3. [ ] b', ['2 a', '3 b <2']],
    ['tasks under plain bullets', '- Phase 1\n  - [ ] a\n- Phase 2\n  - [ ] b', ['1 a', '2 b <1']],
    ['tasks inside an HTML tag', '<details>\n- [ ] a\n</details>\n- [ ] b', ['1 a', '2 b']],
    ['no task in a fence, comment or quote', '```\n- [ ] x\n```\n<!--\n- [ ] y\n-->\n> - [ ] z\n\n- [ ] a', ['1 a']],
    ['no task in a link', '- [x](http://example.invalid)\n- [ ] a', ['1 a']],
    ['a prerequisite on the next line', '- [ ] a: x\n- [ ] b: y\n  (after: a)', ['a x', 'b y <a']],
    ['full-width punctuation', '- [✓] 解析：読む\n- [ ] 旗: 追加（after: 解析）', ['解析 読む ✓', '旗 追加 <解析']],
    ['a number that an id has taken', '- [ ] a\n- [ ] 1: b', ['task-1 a', '1 b']],
    [
      'shell and HTML as text, without escapes',
      '- [ ] $(rm x); `y` <b>&amp; \x1b[31m*z*',
      ['1 $(rm x); `y` <b>&amp; *z*'],
    ],
  ])('finds %s', (_, text, tasks) => expect(brief(text)).toEqual(tasks));
});

describe('a plan of headings', () => {
  const HEADED = `Intro.

## Task 1: Parse
- [x] a step
## Task 02 - Flag
- [ ] a step
### Task 2.1: Part of it
\`\`\`
## Task 9: An example
\`\`\`
## Task 3: Docs (after: Task 1)
## Task 4: Alone (after: none)
## Notes
Not for task 4.
`;

  test('chains its tasks unless they say otherwise', () => {
    const tasks = ['1 Parse ✓', '2 Flag <1', '3 Docs <1', '4 Alone'];
    expect(brief(HEADED)).toEqual(tasks);
    expect(brief(HEADED.replace('## Task 1', '##\u00a0Task\u00a01'))).toEqual(tasks);
  });

  test('gives each task its own section', () => {
    const { preamble, tasks } = parsePlan(HEADED, 'plan.md');
    expect(preamble).toBe('Intro.\n\n## Notes\nNot for task 4.');
    expect(tasks[1].description).toBe('- [ ] a step\n### Task 2.1: Part of it\n```\n## Task 9: An example\n```');
    expect(tasks[3].description).toBe('');
  });
});

test.each([
  ['no tasks', 'Just prose.', 'the plan has no tasks'],
  ['a repeated heading', '## Task 1: x\n## Task 1: y', 'line 2: the id "1" is used twice'],
  [
    'a prerequisite that two tasks could be',
    '- [ ] a: x\n- [ ] a: y\n- [ ] z (after: a)',
    'line 3: "a" could be the task of line 1 or of line 2',
  ],
  [
    'a prerequisite with words after it',
    '- [ ] a: x\n- [ ] y (after: a lands)',
    'line 2: task "2" comes after "lands"',
  ],
  ['a number that no task has', '- [ ] 4. x\n- [ ] 6. y (after: 1)', 'line 2: task "6" comes after "1", an unknown id'],
  ['a cycle in prose', '- [ ] T001 x (depends on T002)\n- [ ] T002 y (depends on T001)', 'cycle: T001 → T002 → T001'],
  ['an unknown mark among known ones', '- [ ] a\n- [o] b', 'line 2: it is not clear what [o] means'],
  ['tasks in a table', '| Task | Status |\n|-|-|\n| Parse | pending |', 'line 1: tasks in a table are not read'],
  ['a task lost in a fence', '## Task 1: a\n```\n## Task 2: b\n```\n## Task 3: c', 'line 3: a code fence hides task 2'],
  ['only cancelled tasks', '- [-] a', 'the plan has no tasks'],
  ['an unknown prerequisite', '---\na: b\n---\n- [ ] x (after: b)', 'line 4: task "1" comes after "b", an unknown id'],
  ['a cycle', '- [ ] a: x (after: b)\n- [ ] b: y (after: a)', 'cycle: a → b → a'],
  ['an empty title', '- [ ] a\n- [ ]', 'line 2: the task has no title'],
  ['a mark with no clear meaning', '- [ ] a\n- [?] b', 'line 2: it is not clear what [?] means'],
  ['a fence that hides tasks', '- [ ] a\n```\n- [ ] b', 'line 2: this code fence is never closed'],
  ['over 10,000 tasks', '- [ ] a\n'.repeat(10_001), 'at most 10,000 tasks'],
  ['over 5 MB', 'a'.repeat(5 * 1024 * 1024 + 1), 'larger than 5 MB'],
  ['bytes that are not text', Buffer.from([0x2d, 0x20, 0xe9, 0xff]), 'not UTF-8, nor UTF-16'],
])('a plan with %s is refused', (_, content, message) => expect(() => read(content)).toThrow(message));

test('a long plan loses nothing where it is read in parts', () => {
  const section = (n) =>
    `## Task ${n}: t\n- [ ] a step\n\n\`\`\`\n${'## Task 0: no\n'.repeat(n === 7 ? 900 : n % 5)}\`\`\`\n`;
  const numbers = Array.from({ length: 400 }, (_, n) => n + 1);
  expect(parsePlan(numbers.map(section).join(''), 'plan.md').tasks.map(({ id }) => Number(id))).toEqual(numbers);
});
