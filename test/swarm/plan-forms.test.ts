import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parsePlan } from '../../src/swarm/sources/plans/index.ts';
import { readyTasks } from '../../src/swarm/tasks/graph.ts';
import { taskBrief } from '../../src/swarm/tasks/prompts.ts';
import { mostSideBySide } from '../../src/swarm/tasks/width.ts';

const read = (text, order?) => parsePlan(text, 'plan.md', order);
const titles = (text) => read(text).tasks.map(({ id, title }) => `${id} ${title}`);
const leftOut = (text) => read(text).leftOut.map(({ where, why }) => `${where}: ${why}`);

/** The ids as they would start, such as "a | b c": those that start together, until all are done. */
function rounds(text, order?) {
  const { tasks } = read(text, order);
  const found = [];
  for (let ready = readyTasks(tasks); ready.length > 0; ready = readyTasks(tasks)) {
    found.push(ready.map(({ id }) => id).sort());
    for (const task of ready) task.status = 'done';
  }
  return found.map((ids) => ids.join(' ')).join(' | ');
}

const SPEC_KIT = `# Tasks: Albums

- [P] means parallel

## Phase 1: Setup
**Purpose**: a project to build on

- [ ] T001 Make the folders
- [ ] T002 [P] Add the linter
- [ ] T003 [P] Add the formatter

## Phase 2: Albums
### Tests
- [ ] T004 [P] [US1] Test albums
### Code
- [ ] T005 [P] [US1] Write the album
- [ ] **T005a** [P] Write the photo
- [ ] T006 [P] Write the cover (depends on T005)
- [ ] T007: Write the page

## Validation Checklist
- [ ] Every entity has a model

## Parallel Example
Launch T002 and T003.

## Notes
Commit after each task.
`;

describe('spec-kit', () => {
  test('goes in order, with neighbours marked [P] side by side', () => {
    expect(rounds(SPEC_KIT)).toBe('T001 | T002 T003 | T004 | T005 T005a | T006 | T007');
    expect(read(SPEC_KIT)).toMatchObject({ format: 'spec-kit', order: 'written', warnings: [] });
    expect(titles(SPEC_KIT).slice(3, 6)).toEqual(['T004 Test albums', 'T005 Write the album', 'T005a Write the photo']);
    expect(leftOut(SPEC_KIT)).toEqual(['line 22: it is something to check, under "Validation Checklist"']);
  });

  test('tells each task of its own section, and every worker of the rest', () => {
    const { preamble, tasks } = read(SPEC_KIT);
    expect(tasks[0].description).toContain('## Phase 1: Setup\n**Purpose**: a project to build on');
    expect(tasks[4].description).toBe(
      'It is for the user story US1.\n\nFrom its section of the plan:\n## Phase 2: Albums\n\n### Code',
    );
    expect(preamble).toMatch(/^# Tasks: Albums.*Every entity has a model.*Commit after each task\.$/s);
    expect(preamble).not.toMatch(/Phase|Launch/);
  });

  test('--order overrides the reading, and keeps what is stated', () => {
    expect(rounds(SPEC_KIT, 'written')).toBe('T001 | T002 | T003 | T004 | T005 | T005a | T006 | T007');
    expect(rounds(SPEC_KIT, 'parallel')).toBe('T001 T002 T003 T004 T005 T005a T007 | T006');
    expect(rounds('- [ ] a: x (after: c)\n- [ ] b: y\n- [ ] c: z', 'written')).toBe('b | c | a');
    expect(rounds('## Task 1: x\n## Task 2: y', 'parallel')).toBe('1 2');
  });

  test.each([
    [' (depends on T001, T002)', '', 'T001 T002 | T003'],
    [' after T1-T2', '', 'T001 T002 | T003'],
    ['\n  - **Blocked by:** `T002`', '', 'T001 T002 | T003'],
    [' (blocks T001)', '', 'T002 T003 | T001'],
    [' (does not depend on T001)', '', 'T001 T002 T003'],
    ['', 'T001 blocks T002, T003', 'T001 | T002 T003'],
    ['', '- Tests (T001-T002) before the code (T003)', 'T001 T002 | T003'],
    ['', '- T001 (models) depends on T003', 'T002 T003 | T001'],
    ['', 'T001 → T002 → T003', 'T001 | T002 | T003'],
    ['', 'T001 and T002 can run beside T003', 'T001 T002 T003'],
  ])('reads the dependency in %j %j', (own, below, order) =>
    expect(rounds(`- [ ] T001 [P] a\n- [ ] T002 [P] b\n- [ ] T003 [P] c${own}\n\n## Dependencies\n${below}`)).toBe(
      order,
    ),
  );
});

const KIRO = `- [ ] 1. Storage
  - [ ] 1.1 Add the table
    - _Requirements: 3.1_
  - [ ]* 1.2 Test the table
  - [-] 1.3 Add the index
- [ ] 4. Pages
- [ ] 4.1 (P) List
- [ ] 4.2 (P) Detail
- [ ] 6. Deploy
  - Write the script
  - [ ] 6.1 Try it
`;

test("Kiro's numbered parts are the tasks, and so is a parent with work of its own", () => {
  expect(rounds(KIRO)).toBe('1.1 | 1.3 | 4.1 4.2 | 6 | 6.1');
  expect(read(KIRO).format).toBe('Kiro');
  expect(read(KIRO).tasks[0].description).toBe('- _Requirements: 3.1_\n\nIt is one part of "Storage".');
  expect(read(KIRO).leftOut.map(({ where }) => where)).toEqual(['line 1', 'line 4', 'line 6']);
  expect(rounds(`${KIRO}- [ ] 7. Docs (after: 4)`)).toBe('1.1 4.1 4.2 6 | 1.3 6.1 7');
});

test("Kiro's waves give the order, and a checkpoint comes after all that is above it", () => {
  const tasks =
    '- [ ] 1.1 a\n- [ ] 1.2 b\n- [ ] 2.1 c\n- [ ] 3. Checkpoint\n- [ ] 4. d\n  - [ ] 4.1 e\n  - [ ] 4.2 f\n';
  const waves = JSON.stringify({ waves: [['1.2', '2.1'], ['1.1'], ['4']].map((ids, id) => ({ id, tasks: ids })) });
  const text = `${tasks}\n## Task Dependency Graph\n~~~json\n${waves}\n~~~`;
  expect(rounds(text)).toBe('1.2 2.1 | 1.1 | 3 | 4.1 | 4.2');
  expect(rounds(text, 'written')).toBe('1.1 | 1.2 | 2.1 | 3 | 4.1 | 4.2');
  expect(() => read(text.replace(']}]}', ']'))).toThrow('line 10: these waves are not valid JSON');
});

test('a number and a colon keep the id, the steps and the lack of order that release 0.1 gave a task', () => {
  const text = '- [ ] 1: T014 Write\n- [ ] 2: 6. Test\n  - [ ] 6.1 a step\n- [ ] 3: 2. Ship (after: 2)';
  expect(titles(text)).toEqual(['1 T014 Write', '2 6. Test', '3 2. Ship']);
  expect(rounds(text)).toBe('1 2 | 3');
});

test.each([
  ['OpenSpec', '## 1. A\n- [ ] 1.1 a\n  - [ ] 1.1.1 a step\n## 2. B\n- [ ] 2.1 b', '1.1 | 2.1'],
  ['numbers with gaps', '- [ ] 4. a\n- [ ] 6. b\n- [ ] 1.2 c', '4 | 6 | 1.2'],
  ['(after: …) by written number', '- [ ] 4. a\n- [ ] 6. b\n- [ ] 2. c (after: 6)', '4 6 | 2'],
  ['numbers that restart', '## A\n- [ ] 1. a\n## B\n- [ ] 1. b\n- [ ] 2. c', '1 | 1_2 | 2'],
  [
    '(after: …) where numbers restart',
    '## A\n- [ ] 1. a (after: 2)\n- [ ] 2. b\n## B\n- [ ] 1. c (after: 2)\n- [ ] 2. d',
    '2 2_2 | 1 1_2',
  ],
  ['ids with letters', '- [ ] **R02a** a\n- [ ] **R10** b\n- [ ] R11 c\n- [x] R10 d', 'R02a | R10 | R11'],
  ['one priority', '## High Priority\n- [ ] a\n- [ ] b\n## Low Priority\n## Completed\n- [x] c', '1 | 2'],
  ['1.0 under its own heading', '## 1. Build\n- [ ] 1.0 a\n- [ ] 1.1 b', '1.0 | 1.1'],
  ['1.0 over its parts', '## 1. Build\n- [ ] 1.0 a\n  - [ ] 1.1 b\n## More\n- [ ] 2.0 c\n- [ ] 2.1 d', '1.1 | 2.1'],
  ['priorities', '## Priority 1\n- [ ] a\n- [ ] b\n## Priority 2\n- [ ] c', '1 | 2 | 3'],
  ['bold lines for headings', '**First**\n- [ ] a\n**Then**\n- [ ] b', '1 | 2'],
  ['a flat list', '# Plan\n## Tasks\n- [ ] t1: a\n- [ ] t2: b\n## Done\n- [x] c', 't1 t2'],
  [
    'a flat list with amounts',
    '- [ ] 3.5 inch disks\n- [ ] S3 uploads\n- [ ] P1 a\n- [ ] P2 b\n- [ ] P1 c',
    '1 2 3 4 5',
  ],
  ['sections with (after: …)', '## A\n- [ ] a: x\n## B\n- [ ] b: y\n- [ ] c: z (after: a)', 'a b | c'],
  ['a name in prose', '- [ ] a: x\n- [ ] b: y (depends on a)\n- [ ] c: Depends on 2 libraries', 'a c | b'],
  ['a done task in the middle', '- [ ] 1. a\n- [x] 2. b\n- [ ] 3. c', '1 | 3'],
  [
    'a prerequisite that is done and listed last',
    '- [ ] T002 a (depends on T001)\n- [ ] T003 b\n- [x] T001 c',
    'T002 | T003',
  ],
  ['a done heading in the middle', '## Task 1: a\n## Task 2: b\n- [x] s\n## Task 3: c', '1 | 3'],
  ['checkboxes and then a heading', '- [ ] a\n- [ ] b\n\n## Task 3: c\n- [ ] a step', '1 | 2 | 3'],
  ['a list of contents', '- [x] Task 1: a\n- [ ] Task 2: b\n## Task 1: a\n## Task 2: b', '2'],
  ['a ticked parent', '- [x] a: x\n  - [x] y\n  - [ ] z\n  - [ ] w\n- [ ] b: v (after: a)', 'a.1 | a.2 | b'],
  ['a ticked step with an unticked one under it', '## Task 1: a\n- [x] s\n  - [ ] t', '1'],
  ['marks', '- [~] a\n- [-] b\n- [SKIP] c\n- [/] d\n- [✅] e\n- [DONE] f\n- [ ] g', '1 4 7'],
  ['a legend', '`[~]` = skipped, `[-]` = in progress\n\n- [~] a\n- [-] b', '2'],
  ['a legend that is a list', '## Legend\n- [ ] To do\n- [x] Done\n## Tasks\n- [ ] a: x', 'a'],
  ['signs', '- ✅ a\n- ⬜ b\n- 🚧 c', '2 3'],
  ['headings with ids', '### T001: a ✅\n### T002: b\n- [ ] s\n### T003: c\n**Status**: Deferred', 'T002'],
  [
    'words that only look like a status',
    '## Task 1: Show ✅ icons\nStatus: done orders only\n```\nStatus: done\n```',
    '1',
  ],
  ['phases with no checkboxes', '## Stage 1: a\n**Status**: Complete ✓\n## Stage 2: b\n## Stage 3: c', '2 | 3'],
  [
    'stories with criteria',
    '### US-001: a\n**Acceptance Criteria:**\n- [ ] x\n### US-002: b\n#### Done when\n- [ ] y',
    'US-001 | US-002',
  ],
  [
    'phases, and their criteria at the end',
    '## Phase 1: a\n## Phase 2: b\n## Success Criteria by Phase\n### Phase 1 Goals:\n- [ ] x\n- [ ] y\n- [ ] z',
    '1 | 2',
  ],
  ['phases, and a checklist to go through', '## Phase 1: a\n## Phase 2: b\n## Release checklist\n- [ ] x', '1 | 2'],
  [
    'an overview of its phases',
    `## Phases\n- [x] **Phase 1: a**\n- [ ] **Phase 2: b** - why\n- [ ] Phase 3: c\n- [ ] Phase 4: d\n- [-] Phase 5: e
### Phase 1: a\n### Phase 2: b\n- [ ] s: x\n### Phase 3: c\nPlans: TBD\n### Phase 4: d\n- [ ] t: y\n### Phase 5: e`,
    's | phase-3 | t',
  ],
  ['an overview, and no other checkbox', '- [x] Phase 1\n- [ ] Phase 2\n## Phase 1: a\n## Phase 2: b', '2'],
  ['a phase unticked in the overview alone', '- [ ] Phase 1: a\n## Phase 1: a\n- [x] s', '1'],
  [
    'phases that have no checkboxes yet',
    '## Phase 1: Validation\n- [ ] a\n- [ ] b\n## Phase 2: c [PENDING]\n## Phase 3: d\nStatus: Not started\n## Phase 4: e',
    '1 | 2 | phase-2 | phase-3',
  ],
  ['checkboxes in bold', '1. **[x] a** (why)\n2. **[ ] b** now\n3. **[ ]** c', '2 | 3'],
  ['remarks that say a task is needless', '- [ ] a (COVERED by b)\n- [ ] b\n- [ ] c (ALREADY DONE)', '2'],
  [
    'sections that are set aside',
    `## ~~Phase 1: a~~\n- [ ] a\n## Phase 2: b [DEFERRED]\n- [ ] b\n## Phase 3: c\n**Status**: Cancelled\n- [ ] c
## Phase 4 (Future): d\n- [ ] d\n## What We're NOT Doing\n- [ ] e\n## Phase 5: Deferred loading\n- [ ] f`,
    '6',
  ],
  [
    'phases whose steps are plain and whose tests are checkboxes',
    '## Phase 1: a\n### Tasks:\n1. x\n### Tests:\n- [ ] y\n- [ ] z\n## Phase 2: b\n**Steps**\n- x\n\n**Verification**\n- [ ] y',
    '1 | 2',
  ],
  [
    'other numbered headings among its phases',
    '## Phase 0: a\n## Wave 1: b\n## Notes\n## Phase 2: c\n## Risk 1',
    '0 | wave-1 | 2',
  ],
  [
    'numbered changes, and checks',
    '## Changes\n### 1. a\n### 2. b\n## Verification\n- [ ] x\n- [ ] y\n- [ ] z',
    '1 | 2',
  ],
  ['a remark after a sign', '## Task 1: a ⏭️ SKIPPED\n## Task 2: b', '2'],
  [
    'optional work',
    '## A (Optional)\n- [ ] a: x\n## B\n- [ ] (optional) y\n- [ ] Optional: z\n- [ ] b: Add optional flags\n## C - optional\n- [ ] c: w',
    'b',
  ],
  [
    'optional work in other languages',
    '## 導入（任意）\n- [ ] a: x\n## B\n- [ ] (Opcional) y\n- [ ] 可选：z\n- [ ] b: 添加可选参数\n- [ ] c: 添加电话 (可选)',
    'b c',
  ],
  ['an optional phase', '## Phase 1: a\n## Phase 2 (optional): b\n## Phase 3: c (Optional, if needed)', '1'],
  ['nothing but a checklist', '## Review checklist\n- [ ] a\n- [ ] b', '1 2'],
  [
    'a quoted document with fences',
    '## Task 1: a\n```md\n```sh\nx\n```\n## Task 1: quoted\n```\n## Task 2: b',
    '1 | 2',
  ],
  [
    'a quoted document that ends in a blank line',
    '## Task 1: a\n```md\nx\n\n```\n## Task 2: b\nSee:\n```\ny\n```',
    '1 | 2',
  ],
])('a plan with %s runs as meant', (_, text, order) => expect(rounds(text)).toBe(order));

test('a definition of done does not stand in for a table of tasks', () => {
  const text = '| ID | Task | Status |\n|-|-|-|\n| 1 | Parse | Open |\n## Definition of done\n- [ ] Tests pass';
  expect(() => read(text)).toThrow('line 1: tasks in a table are not read');
});

test('checks do not stand in for work that is written in another way', () => {
  const text = '## Arbeit\n### 1. a\n### 2. b\n## Verification\n- [ ] It builds';
  expect(() => read(text)).toThrow('line 2: this heading is no task, so the only tasks would be the checks');
});

test('work that has no checkbox, or that a fence hides, is named', () => {
  expect(leftOut('## Woche 1\n- [ ] a\n- b\n- **Ziel**: c\n## Woche 2\nd')).toEqual([
    'line 3: it has no checkbox, though its neighbours have',
    'line 5: it has no checkbox under it',
  ]);
  const hidden = '## Phase 1: a\n~~~\n# Step 2: a comment\n## Phase 2: b\n~~~\n';
  expect(leftOut(hidden)).toEqual(['line 4: it is in a code fence']);
  expect(() => read(`${hidden}## Phase 3: c`)).toThrow('line 4: a code fence hides phase 2');
});

test('an unticked task that only heads finished parts is not done again', () => {
  const text =
    '- [ ] 1. a\n  - [x] 1.1 b\n  - [ ]* 1.2 c\n- [ ] 2. d\n  Wire it up.\n  - [x] 2.1 e\n- [ ] 3. f\n  _Depends: 1_';
  expect(rounds(text)).toBe('2 | 3');
  expect(leftOut(text)[0]).toBe('line 1: it only heads its parts, which are done');
});

test('a task that is written twice, first with its tick, is not done again', () => {
  const text = '- [x] 1. a\n\n- [ ] 1. a\n  Its text.\n\n-\n\n- [ ] 2. b';
  expect(rounds(text)).toBe('2');
  expect(leftOut(text)).toEqual(['line 3: the same task is ticked just above it']);
});

test.each([
  ['another title', '- [x] 1. a\n- [ ] 1. b', '1_2'],
  ['no number', '- [x] Run it\n- [ ] Run it', '2'],
  ['another section', '## A\n- [x] 1. a\n## B\n- [ ] 1. a', '1_2'],
  ['text of its own', '- [x] 1. a\n  On Linux.\n- [ ] 1. a\n  On macOS.', '1_2'],
  ['a step', '- [x] 1. a\n- [ ] 1. a\n  - [ ] b', '1_2'],
])('a task like the ticked one above it, but with %s, is still to do', (_, text, ids) =>
  expect(rounds(text)).toBe(ids),
);

test.each([
  '验收检查项',
  '驗收清單',
  '完成标准',
  '受け入れ条件',
  'Critérios de aceitação',
  'Criterios de éxito',
  'Critères d’acceptation',
  'Abnahmekriterien',
  'Критерии приёмки',
  '완료 조건',
])('checkboxes under "%s" are criteria', (label) =>
  expect(titles(`### 4. Export\nAs CSV.\n\n**${label}:**\n- [ ] a\n- [ ] b`)).toEqual(['4 Export']),
);

test('a phase that is summed up under the same heading is one task', () => {
  const text = '## Aims\n### Phase 1: a\n## Work\n### Phase 1: a\nAll of it\n### Phase 2: b';
  expect(read(text).tasks[0].description).toContain('All of it');
  expect(leftOut(text)).toEqual(['line 2: a longer section with the same heading is the task']);
});

test('many warnings for one reason do not drown another', () => {
  const { warnings } = read(`${'- [~] a\n'.repeat(6)}- [ ] b (optional)`);
  expect(warnings.map((each) => /lines? [\d, ]+/.exec(each)[0])).toEqual([
    'line 7',
    'line 1',
    'line 2',
    'line 3',
    'lines 4, 5, 6',
  ]);
});

test('each main section is shown with the tasks that it gave', () => {
  const text = '# Plan\n## Why\n## Work\n### A\n- [ ] a\n- [x] b\n### B\n#### Deep\n- [ ] c\n- [ ] d\n## Bugs\n- e';
  expect(read(text).sections.map(({ heading, tasks }) => `${heading} ${tasks}`)).toEqual([
    'Why 0',
    'A 1',
    'B 2',
    'Bugs 0',
  ]);
});

test('amounts that happen to follow each other stay in their titles', () =>
  expect(titles('- [ ] a\n- [ ] 5 lanes\n- [ ] b\n- [ ] 6 racers')).toEqual(['1 a', '2 5 lanes', '3 b', '4 6 racers']));

test('words that only look like ids or prerequisites stay text', () => {
  expect(titles('- [ ] fix: the login\n- [ ] fix: the logout')).toEqual(['1 fix: the login', '2 fix: the logout']);
  const text = '- [ ] Pool it (after: 48 B/op)\n- [ ] Time it (after: 20ms)\n- [ ] Retry (after: 2 seconds)';
  expect(titles(text)).toEqual(['1 Pool it (after: 48 B/op)', '2 Time it (after: 20ms)', '3 Retry (after: 2 seconds)']);
  expect(rounds(text)).toBe('1 2 3');
});

test('each unticked line that became no task is named, with the reason', () => {
  const text = `- [ ] a
- [-] b
  - [ ] b's step
- [ ] c (DEFERRED - needs a Mac)
- [ ] ~~d~~
- [ ] Mark it (skip if done)

> - [ ] quoted

## Phase 2: Nothing to tick
## Definition of Done
- [ ] It works
## Out of scope
- [ ] e
## Future-proof the API
- [ ] f`;
  expect(rounds(text)).toBe('1 | 5 | 8');
  expect(leftOut(text)).toEqual([
    'line 2: it is marked [-], which is taken for cancelled',
    'line 3: it is marked [-], which is taken for cancelled',
    'line 4: it is marked DEFERRED',
    'line 5: it is struck out',
    'line 8: it is no item of a checklist',
    'line 10: it has no checkbox under it',
    'line 12: it is something to check, under "Definition of Done"',
    'line 14: it is under "Out of scope"',
  ]);
});

test.each([
  ['- [SKIP] T001 a\n- [ ] T002 b (depends on T001)', 'line 2: "T002" will go ahead without T001'],
  ['- [ ] T001 a (depends on T009)', 'line 1: "T009" is not the id of exactly one task'],
  ['- [ ] T001 [P] a\n- [ ] T002 b (after: T001)', 'its phases and [P] marks give no order'],
  ['## Task 1: a\nStatus: done\n- [ ] s', 'line 1: "1" is marked as done but has unticked steps'],
  ['- [x] a\n  - [ ] b\n  - [ ] c', 'line 2: "1.1" is unticked under "a", which is ticked'],
  ['- [ ] Add a phone field (optional)', 'is taken for work to do, though it says "(optional)"'],
  ['- [ ] 写发布说明 - **可选**\n- [ ] 列表 - 可选择多行', 'though it says "- **可选**"'],
  ['- [ ] 写发布说明（可选）', 'though it says "（可选）"'],
  ['- [ ] T001 [US1] Optionally add a cache\n- [ ] T002 Log, optionally to a file', 'though it says "Optionally"'],
  ['- [ ] 1.1 Optional polish: tint the bar\n- [ ] 1.2 Optional fields in the form', 'it says "Optional polish"'],
  ['- [ ] If time permits, add a chart', 'though it says "If time permits"'],
  ['## Now\n- [ ] a\n## Ideas for v2\n- [ ] b\n- [ ] c', 'line 3: "Ideas for v2" may not be for now'],
  ['## A ✅\n- [ ] a\n## B\n- [ ] b', 'line 1: "A ✅" is marked as done, but what is unticked under it will run'],
  ['## Task 1: a ✅ fertig', 'though it says "✅ fertig"'],
  ['## Task 1: a 🤖 AUTOMATED\n## Task 2: b 🚧 IN PROGRESS', 'though it has a mark that is not understood'],
  ['| 1 | a | Required |\n| 2 | b | Optional |\n## Phase 1: a\n## Phase 2: b', 'line 2 may say otherwise'],
  ['- [ ] 1.1 STOP. Wait for the user to add the key\n- [ ] 1.2 Write the manual', 'may be for a person'],
  [
    '- [ ] Obtain legal sign-off\n- [ ] Get the approval dialog to close',
    'line 1: "Obtain legal sign-off" may be for a person',
  ],
  ['- [ ] Manually verify the export\n- [ ] Manual retry button', 'line 1: "Manually verify the export" may be for'],
  ['- [ ] T001 Manual smoke test\n- [ ] T002 Test manual entry', 'line 1: "T001 Manual smoke test" may be for'],
  ['- [ ] T001 [P] [US1] Manual test: log in\n- [ ] T002 [US1] Manual retry button', 'log in" may be for a person'],
  [
    '- [ ] 1. Load tests\n  - [ ]* 1.1 a\n- [ ] 2. b\n  Write it.\n  - [ ]* 2.1 c',
    'line 1: "1" is taken for work to do, though all its parts are left out',
  ],
  ['## Task 1: a\nStatus: erledigt', 'though it says "Status: erledigt"'],
  ['| Phase 1 | Done |\n| Phase 2 | Next |\n## Phase 1: a\n## Phase 2: b', 'line 1 may say otherwise'],
  ['## Approach\nRewrite it.\n## Testing\n- [ ] a', 'line 3: "Testing" holds all the tasks'],
  ['- [ ] 1. a\n  verify: `make`\n  - [ ] 1.1 b', 'line 2: "verify: `make`" is under no task'],
])('%j is read with a warning', (text, warning) =>
  expect(read(text).warnings).toEqual([expect.stringContaining(warning)]),
);

test("a worker's brief names only the last of very many prerequisites", () => {
  const { tasks } = read(`${Array.from({ length: 60 }, (_, at) => `- [ ] T${100 + at} [P] x\n`).join('')}- [ ] T200 y`);
  const brief = taskBrief({ settings: {} }, tasks[60], tasks);
  expect(brief).toContain('It builds on:\n- 40 earlier tasks, which `drover task list` shows\n- T140 (x)');
  expect(brief.match(/^- T/gm)).toHaveLength(20);
});

test('a wide phase after a wide phase keeps its order with few links', () => {
  const phase = (n) =>
    `## Phase ${n}\n${Array.from({ length: 500 }, (_, at) => `- [ ] T${n * 1000 + at} [P] x\n`).join('')}`;
  const text = phase(1) + phase(2);
  expect(read(text).tasks.flatMap(({ after }) => after)).toHaveLength(999);
  expect(
    rounds(text)
      .split(' | ')
      .map((round) => round.split(' ').length),
  ).toEqual([500, 1, 499]);
});

test('the most tasks side by side is the largest set of which none waits for another', () => {
  const links = fc.array(fc.tuple(fc.nat(8), fc.nat(8)), { maxLength: 16, size: 'max' });
  const check = (pairs) => {
    const earlier = Array.from({ length: 9 }, (_, id) => pairs.flatMap(([a, b]) => (b === id && a < b ? a : [])));
    const reach = [];
    for (const ids of earlier) reach.push(ids.reduce((all, id) => all | (1 << id) | reach[id], 0));
    const sets = Array.from({ length: 512 }, (_, set) => set).filter((set) =>
      reach.every((all, id) => !((set >> id) & 1 && set & all)),
    );
    const tasks = earlier.map((ids, id) => ({ id: `${id}`, after: ids.map(String), status: 'open' as const }));
    const most = Math.max(...sets.map((set) => set.toString(2).replaceAll('0', '').length));
    expect([mostSideBySide(tasks), mostSideBySide(tasks.toReversed())]).toEqual([most, most]);
  };
  fc.assert(fc.property(links, check), { seed: 1, numRuns: 300 });
});
