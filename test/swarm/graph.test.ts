import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findFault, readyTasks } from '../../src/swarm/tasks/graph.ts';
import { committedPrerequisites } from '../../src/swarm/workspace/isolated/take-out.ts';

const task = (id, after = [], status = 'open', commit = null) => ({ id, after, status, commit });
const ids = (tasks) => tasks.map(({ id }) => id);

test('the task with the longest chain behind it goes first', () => {
  const tasks = [
    task('alone'),
    task('short'),
    task('long'),
    task('s1', ['short']),
    task('l1', ['long']),
    task('l2', ['l1']),
  ];
  expect(ids(readyTasks(tasks))).toEqual(['long', 'short', 'alone']);
});

test('a skipped prerequisite frees a task, and a blocked or unverified one does not', () => {
  const tasks = ['skipped', 'blocked', 'verifying', 'done'].flatMap((status) => [
    task(status, [], status),
    task(`after-${status}`, [status]),
  ]);
  expect(ids(readyTasks(tasks))).toEqual(['after-skipped', 'after-done']);
});

test('prerequisites with no commit are looked through', () => {
  const tasks = [task('a', [], 'done', 'c1'), task('b', ['a'], 'done'), task('c', ['b'], 'skipped'), task('d', ['c'])];
  expect(ids(committedPrerequisites(tasks[3], tasks))).toEqual(['a']);
});

test('a cycle is named without the tasks that merely wait on it', () => {
  const fault = findFault([task('waits', ['a']), task('a', ['b']), task('b', ['a'])]);
  expect(fault.why).toBe('there is a dependency cycle: a → b → a.');
});

test('any graph either has a fault or runs to its end', () => {
  const graphs = fc.array(fc.uniqueArray(fc.nat(7), { maxLength: 2 }), { minLength: 1, maxLength: 8 });
  const property = fc.property(graphs, (edges) => {
    const tasks = edges.map((after, id) => task(String(id), after.map(String)));
    const sound = findFault(tasks) === null;
    for (let [next] = readyTasks(tasks); next; [next] = readyTasks(tasks)) next.status = 'done';
    return sound === tasks.every(({ status }) => status === 'done');
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});
