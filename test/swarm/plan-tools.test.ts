import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parsePlan, readPlan } from '../../src/swarm/sources/plans/index.ts';
import { readyTasks } from '../../src/swarm/tasks/graph.ts';
import { scratch } from '../support/scratch.ts';

const json = (value, order = undefined) => parsePlan(JSON.stringify(value, null, 1), 'plan', order);
/** "b<a" comes after a, and "a!" is done. */
const shape = ({ tasks }) =>
  tasks
    .map(({ id, after, status }) => `${id}${status === 'done' ? '!' : ''}${after.map((each) => `<${each}`).join('')}`)
    .join(' ');
const leftOut = (plan) => plan.leftOut.map(({ text, why }) => `${text.split(':')[0]}: ${why}`);
const starts = ({ tasks }) => readyTasks(tasks).map(({ id }) => id);

function folder(files) {
  const dir = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  return dir;
}

describe('Task Master', () => {
  const task = (id, more = {}) => ({ id, title: `Do ${id}`, status: 'pending', dependencies: [], ...more });
  const step = (id, status, dependencies = []) => ({
    id,
    title: `Step ${id}`,
    details: `How ${id}`,
    status,
    dependencies,
  });

  test('a task has its details, its test strategy and its subtasks, with or without tags', () => {
    const subtasks = [step(1, 'done'), step(2, 'pending', [1]), step(3, 'cancelled')];
    const tasks = [
      task(1, { status: 'done' }),
      task(2, { dependencies: ['1'], description: 'What', details: 'How', testStrategy: 'Run it', subtasks }),
    ];
    expect(json({ master: { tasks, metadata: {} } })).toMatchObject({
      format: 'Task Master',
      warnings: [],
      leftOut: [],
    });
    expect(shape(json({ master: { tasks } }))).toBe('1! 2<1');
    expect(json({ tasks }).tasks[1].description).toBe(
      'What\n\nDetails: How\n\nTest strategy: Run it\n\nSubtasks:\n- [x] 2.1 Step 1\n- [ ] 2.2 Step 2\n\n  Details: How 2\n- Leave out 2.3 Step 3, since its status is "cancelled".',
    );
  });

  test('an open task whose subtasks are all done runs, with a warning', () => {
    const [done, open] = [step(1, 'done'), step(2, 'pending')];
    const plan = json({
      tasks: [
        task(1, { status: 'in-progress', subtasks: [done] }),
        task(2, { subtasks: [done, open] }),
        task(3, { status: 'done', subtasks: [done] }),
        task(4),
      ],
    });
    expect(shape(plan)).toBe('1 2 3! 4');
    expect(plan.warnings).toEqual([expect.stringContaining('plan: 1: all its criteria or subtasks are ticked')]);
  });

  test('a priority beats a longer chain', () => {
    const tasks = [
      task(1, { priority: 'low' }),
      task(2, { dependencies: [1] }),
      task(3),
      task(4, { priority: 'high' }),
    ];
    expect(starts(json({ tasks }))).toEqual(['4', '3', '1']);
  });

  test('to depend on a subtask is to depend on its task, and a finished task may have subtasks left', () => {
    const plan = json({
      tasks: [
        task(1, { status: 'done', subtasks: [step(1, 'done'), step(2, 'pending', ['2.1'])] }),
        task(2, { dependencies: [1.2], subtasks: [step(1, 'pending')] }),
        task(3, { dependencies: ['1.1'], subtasks: [step(1, 'pending'), step(2, 'pending', [1, '2.1'])] }),
      ],
    });
    expect(shape(plan)).toBe('1 2<1 3<2');
    expect(plan.warnings).toEqual([expect.stringContaining('1: it is marked done but has subtasks left')]);
  });

  test('what is put off holds its followers back, and what is cancelled does not', () => {
    const states = ['deferred', 'cancelled', 'review', 'in-progress'].map((status, at) => task(at + 1, { status }));
    const plan = json({
      tasks: [
        ...states,
        task(5, { dependencies: [1] }),
        task(6, { dependencies: [2, 4] }),
        task(7, { dependencies: [5] }),
      ],
    });
    expect(shape(plan)).toBe('4 6<4');
    expect(leftOut(plan)).toEqual([
      '1: its status is "deferred"',
      '2: its status is "cancelled"',
      '3: its status is "review"',
      '5: it waits for 1, which is left out',
      '7: it waits for 5, which is left out',
    ]);
  });

  test('the current tag is read, and the unfinished tasks of the others are listed', () => {
    const tags = { master: { tasks: [task(1), task(2, { status: 'done' })] }, next: { tasks: [task(7)] } };
    const dir = folder({ 'tasks/tasks.json': JSON.stringify(tags), 'state.json': '{"currentTag":"next"}' });
    const plan = readPlan(join(dir, 'tasks/tasks.json'));
    expect([shape(plan), leftOut(plan), shape(json(tags))]).toEqual(['7', ['1: it has the tag "master"'], '1 2!']);
    expect(() => json({ a: tags.master, b: tags.next })).toThrow('"master", has no tasks. These have: a, b');
  });

  test.each([
    [[task(1, { dependencies: [9] })], 'line 3: task "1" depends on "9", which is not in the plan'],
    [[task(1), task(1)], 'line 9: the id "1" is used twice'],
    [[task(1, { dependencies: [2] }), task(2, { dependencies: [1] })], 'line 3: there is a dependency cycle'],
    [[task(1), 'x'], 'line 9: a task must be an object'],
  ])('a fault is refused by line: %#', (tasks, why) => expect(() => json({ tasks })).toThrow(why));
});

describe('Ralph', () => {
  const story = (id, more = {}) => ({ id, title: `Do ${id}`, passes: false, ...more });

  test('stories go one by one, by priority, each with its criteria', () => {
    const first = story('b', { priority: 2, description: 'What', acceptanceCriteria: ['One', 'Two'], notes: '' });
    const file = {
      project: 'App',
      branchName: 'ralph/x',
      userStories: [story('a', { priority: 10 }), first, story('c', { priority: 1, passes: true })],
    };
    expect(json(file)).toMatchObject({ format: 'Ralph', order: 'priority', preamble: 'Project: App' });
    expect(json(file).tasks[1].description).toBe('What\n\nAcceptance criteria:\n- One\n- Two');
    expect([undefined, 'written', 'parallel'].map((order) => shape(json(file, order)))).toEqual([
      'a<b b<c c!',
      'a b<a c!',
      'a b c!',
    ]);
    expect(starts(json(file, 'parallel'))).toEqual(['b', 'a']);
  });

  test.each([
    [
      'a bare list',
      [
        { description: 'A', steps: ['x'], passes: true },
        { description: 'B', passes: false },
      ],
      '1! 2<1',
    ],
    [
      'other words',
      {
        stories: [
          { id: 'a', name: 'A', status: 'Completed' },
          { id: 'b', name: 'B', status: 'in_progress' },
        ],
      },
      'a! b<a',
    ],
    [
      'stated dependencies',
      { userStories: [story('a'), story('b', { dependsOn: [] }), story('c', { depends_on: ['a'] })] },
      'a b c<a',
    ],
    ['only some stated', { userStories: [story('a'), story('b'), story('c', { blockedBy: 'a' })] }, 'a b<a c<b<a'],
    [
      'phases',
      { phases: [{ id: 'p', tasks: [story('a', { priority: 2 })] }, { tasks: [story('b', { priority: 1 })] }] },
      'a b<a',
    ],
    [
      'an epic as a dependency',
      { epics: [{ id: 'e', stories: [story('a')] }, { stories: [story('b', { dependsOn: ['e'] })] }] },
      'a b<a',
    ],
    ['a second list', { prd: { userStories: [story('a')], bugs: [story('b')], futureStories: [story('c')] } }, 'a b<a'],
    [
      'a skipped story',
      { userStories: [story('a', { skipped: true }), story('b', { status: 'cancelled' }), story('c')] },
      'c',
    ],
    [
      '"done" that does not pass',
      { userStories: [story('a', { status: 'done' }), story('b', { passes: 'true' })] },
      'a b!',
    ],
    ['an epic with no stories yet', { epics: [{ stories: [story('a')] }, story('e')] }, 'a e<a'],
    [
      'the status of a phase',
      { phases: ['done', 'deferred', 'pending'].map((status) => ({ status, tasks: [{ id: status, title: 'x' }] })) },
      'done! pending<done',
    ],
    ['tasks left in a story', { userStories: [story('a', { passes: true, tasks: [story('x')] })] }, 'a'],
  ])('%s', (_, file, expected) => expect(shape(json(file))).toBe(expected));

  test('the order of keys, and the width of letters, mean nothing; a missing priority is warned of', () => {
    const plan = json([{ passes: 'ｔｒｕｅ', notes: 'N', category: 'C', title: 'A', priority: 1 }, story('b')]);
    expect([shape(plan), plan.tasks[0].description]).toEqual(['1! b<1', 'Category: C\n\nNotes: N']);
    expect(plan.warnings).toEqual([expect.stringContaining('these go last: b')]);
  });

  test('a command is a check, and advice is not', () => {
    const { tasks } = json([story('a', { verification_cmd: 'mytool check' }), story('b', { verify: 'that it loads' })]);
    expect(tasks.map(({ terms }) => terms?.verify)).toEqual(['mytool check', undefined]);
  });
});

test.each([
  [{ name: 'app', scripts: { test: 'x' } }],
  [{ version: '2.0.0', tasks: [{ label: 'build', command: 'make' }] }],
  [[{ id: 1, name: 'Red', status: 'active' }]],
  [{ userStories: [] }],
])('JSON of another shape is refused as that: %j', (value) => {
  expect(() => json(value)).toThrow("this is JSON, but has no tasks in the shape of Task Master's");
});

test('invalid JSON is refused by line, and a plan that starts with a bracket is no JSON', () => {
  expect(() => parsePlan('{\n"userStories": [\n{"id": 1,}]}', 'prd')).toThrow('prd, line 3: this is not valid JSON');
  expect(shape(parsePlan('[ ] a: One', 'plan'))).toBe('a');
});

describe('Backlog.md', () => {
  const file = (id, status, more = '', body = '') =>
    `---\nid: ${id}\ntitle: Do ${id}\nstatus: ${status}\nassignee: @me\n${more}\n---\n${body}`;
  const backlog = (tasks, more = {}) =>
    folder({ ...Object.fromEntries(tasks.map((each) => [`tasks/${each[0]} - x.md`, file(...each)])), ...more });

  test('one file is one task, with its criteria and its check', () => {
    const body =
      '## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 One\n- [x] #2 Two\n<!-- AC:END -->\nverify: `npm test`\n';
    const text = file('task-3', 'To Do', 'dependencies: [task-1]', body).replace('Do task-3', 'Fix: bug #2');
    const { tasks, warnings } = parsePlan(text, join(scratch(), 'a.md'));
    const description = '## Acceptance Criteria\n- [ ] #1 One\n- [x] #2 Two\nverify: `npm test`';
    expect(tasks).toEqual([
      { id: 'task-3', title: 'Fix: bug #2', description, after: [], status: 'open', terms: { verify: 'npm test' } },
    ]);
    expect(warnings).toEqual([expect.stringContaining('depends on task-1')]);
    expect(shape(parsePlan('---\nid: plan-1\nstatus: draft\n---\n- [ ] a: A\n- [ ] b: B', 'plan.md'))).toBe('a b');
  });

  test('an open task whose criteria are all ticked runs, with a warning', () => {
    const plan = readPlan(
      backlog([
        ['task-1', 'In Progress', '', '- [x] #1 One\n- [X] #2 Two'],
        ['task-2', 'In Progress', '', '- [x] #1 One\n- [ ] #2 Two'],
        ['task-3', 'Done', '', '- [x] #1 One'],
        ['task-4', 'To Do'],
      ]),
    );
    expect(shape(plan)).toBe('task-1 task-2 task-3! task-4');
    expect(plan.warnings).toEqual([expect.stringMatching(/: task-1: all its criteria or subtasks are ticked/)]);
  });

  test('a folder is a plan, whose dependencies may be completed, archived or drafts', () => {
    const dir = backlog(
      [
        ['TASK-010', 'To Do', 'dependencies:\n  - task-2\n  - 1'],
        ['task-2', 'In Progress', 'dependencies: [task-4]'],
        ['task-3', 'To Do', 'dependencies: [draft-1]'],
        ['task-5', 'Done', '', '- [ ] #1 One'],
      ],
      {
        'tasks/readme.md': '# Tasks',
        'tasks/notes.md': '- [ ] Loose',
        'completed/a.md': file('task-1', 'Shelved'),
        'archive/tasks/b.md': file('task-4', 'To Do'),
        'archive/tasks/c.md': file('task-2', 'To Do'),
        'drafts/d.md': file('draft-1', 'To Do'),
      },
    );
    for (const path of [dir, join(dir, 'tasks')])
      expect(shape(readPlan(path))).toBe('task-2 task-5! TASK-010<task-2<task-1 task-1!');
    expect(leftOut(readPlan(dir))).toEqual([
      'task-3: it waits for draft-1, which is left out',
      'task-5: it is marked done, with 1 still unticked',
      'draft-1: it is a draft',
      'task-4: it is archived',
      'task-2 (old): it is archived',
      '[ ] Loose: it has no front matter with an id',
    ]);
  });

  test('a task follows its subtasks, unless they depend on it, and they follow what it depends on', () => {
    const dir = backlog([
      ['task-1', 'To Do'],
      ['task-2', 'To Do', 'dependencies: [task-1]'],
      ['task-2.1', 'To Do'],
      ['task-2.10', 'To Do', 'dependencies: [task-2]'],
      ['task-3', 'To Do', 'parent_task_id: task-2'],
    ]);
    expect(shape(readPlan(dir))).toBe(
      'task-1 task-2<task-1<task-2.1<task-3 task-2.1<task-1 task-2.10<task-2<task-1 task-3<task-1',
    );
  });

  test("priority decides, and then the board's order", () => {
    const ranks = ['', 'priority: low', 'priority: high\nordinal: 2000', 'priority: High\nordinal: 500'];
    const dir = backlog(ranks.map((more, at) => [`task-${at + 1}`, 'To Do', more]));
    expect(starts(readPlan(dir))).toEqual(['task-4', 'task-3', 'task-2', 'task-1']);
  });

  test.each([
    ['[Offen, Dabei, Fertig]', ['Offen', 'Dabei', 'Fertig'], 'task-1 task-2 task-3!'],
    ['["To Do", "Done", "Wontfix", "Eis"]', ['To Do', 'Done', 'Wontfix', 'Eis'], 'task-1 task-2!'],
  ])("the statuses are the config's: %s", (list, statuses, expected) => {
    const tasks = statuses.map((status, at) => [`task-${at + 1}`, status]);
    expect(shape(readPlan(backlog(tasks, { 'config.yml': `statuses: ${list}\n` })))).toBe(expected);
  });

  test('a fault names its file', () => {
    const refused = (...task) => expect(() => readPlan(backlog([task])));
    refused('task-1', 'To Do', 'dependencies: [task-9]').toThrow(
      'tasks/task-1 - x.md: task "task-1" depends on "task-9"',
    );
    refused('task-1', 'To Do', 'dependencies: [task-9').toThrow('task-1 - x.md, line 6: "dependencies" cannot be read');
    expect(() => readPlan(folder({ 'tasks.md': '- [ ] a' }))).toThrow("only if it holds Backlog.md's tasks");
  });
});
