import { describe, expect, test } from 'vitest';
import { compare } from '../../../src/swarm/sources/beads/compare.ts';
import { describeEpic } from '../../../src/swarm/sources/beads/epic.ts';
import { isUnreported } from '../../../src/swarm/sources/index.ts';

const NOW = Date.parse('2027-01-01T00:00:00Z');

/** Its parent is its id without the last number. */
function bead(id, { after = [], ...fields } = {}) {
  const blank = {
    description: '',
    design: '',
    acceptance_criteria: '',
    assignee: '',
    close_reason: '',
    defer_until: '',
  };
  const dependencies = after.map((on) => ({ on, type: 'blocks' }));
  const parent = id.split('.').slice(0, -1).join('.');
  return { ...blank, id, title: id, status: 'open', issue_type: 'task', priority: 2, parent, dependencies, ...fields };
}

function epicOf(beads, known = []) {
  const all = new Map([bead('e', { issue_type: 'epic' }), ...beads].map((each) => [each.id, each]));
  return describeEpic('e', all, { ours: new Set(['me']), known: new Set(known) }, NOW);
}

describe('an epic', () => {
  const NESTED = [
    bead('e.1', { issue_type: 'epic' }),
    bead('e.1.1', { status: 'closed' }),
    bead('e.2', { issue_type: 'epic', after: ['e.1'] }),
    bead('e.2.1'),
    bead('e.2.1.1', { after: ['e.2.1'] }),
    bead('e.10'),
    bead('e.11', { priority: 0 }),
    bead('other'),
  ];

  test('is flattened: a sub-epic passes on what it waits for, and a task follows its subtasks', () => {
    const { tasks, closable } = epicOf(NESTED);
    expect(tasks.map(({ id, after }) => `${id} <${after}`)).toEqual([
      'e.11 <',
      'e.1.1 <',
      'e.2.1 <e.1.1,e.2.1.1',
      'e.2.1.1 <e.1.1',
      'e.10 <',
    ]);
    expect(closable).toEqual(['e.1']);
  });

  test('keeps a task that has since gained children', () => {
    expect(epicOf(NESTED, ['e.1']).tasks).toContainEqual(expect.objectContaining({ id: 'e.1', after: ['e.1.1'] }));
  });

  test.each([
    [{ assignee: 'sam' }, 'it is assigned to sam in bd'],
    [{ assignee: 'me', status: 'in_progress' }, null],
    [{ status: 'deferred' }, 'e.1 is deferred in bd'],
    [{ defer_until: '2027-01-02T00:00:00Z' }, 'e.1 is deferred in bd until 2027-01-02T00:00:00Z'],
    [{ defer_until: '2026-01-02T00:00:00Z' }, null],
    [{ after: ['unfinished'] }, 'it waits for unfinished, which is outside the epic'],
    [{ after: ['unknown'] }, 'it waits for unknown, which is outside the epic'],
    [{ after: ['finished'] }, null],
  ])('holds back a bead with %j, or not', (fields, hold) => {
    const outside = [bead('unfinished'), bead('finished', { status: 'closed' })];
    expect(epicOf([bead('e.1', fields), ...outside]).tasks[0].hold).toBe(hold);
  });

  test('with a cycle is refused', () => {
    expect(() => epicOf([bead('e.1', { after: ['e.2'] }), bead('e.2', { after: ['e.1'] })])).toThrow('cycle');
  });
});

describe('a task and its bead', () => {
  const BEADS = {
    open: {},
    ours: { status: 'in_progress', assignee: 'me' },
    theirs: { status: 'in_progress', assignee: 'sam' },
    blocked: { status: 'blocked' },
    closed: { status: 'closed' },
  };
  const stepFor = (status, mirror, state) =>
    compare(
      { status, mirror, assignee: 'me', reason: null },
      BEADS[state] && epicOf([bead('e.1', BEADS[state])]).tasks[0],
    );

  test.each([
    // task, what they last agreed on, bead now, step
    ['done', 'claimed', 'ours', 'close'],
    ['done', 'closed', 'open', 'reversal'],
    ['done', 'reopened', 'open', undefined],
    ['done', 'closed-elsewhere', 'open', 'resume'],
    ['in_progress', 'claimed', 'closed', 'hand-in'],
    ['in_progress', 'claimed', 'theirs', 'hold'],
    ['in_progress', 'claimed', 'open', 'claim'],
    ['open', 'claimed', 'closed', 'free'],
    ['open', 'open', 'closed', 'closed-elsewhere'],
    ['open', 'open', 'theirs', 'hold'],
    ['open', 'open', 'deleted', 'hold'],
    ['open', 'parked', 'blocked', 'free'],
    ['blocked', 'claimed', 'closed', 'park'],
    ['blocked', 'parked', 'blocked', undefined],
    ['blocked', 'parked', 'open', 'resume'],
    ['blocked', 'held', 'open', 'resume'],
    ['skipped', 'claimed', 'ours', 'free'],
  ])('%s, last %s, with a bead that is %s: %s', (status, mirror, state, kind) => {
    expect(stepFor(status, mirror, state)?.kind).toBe(kind);
  });

  test('never wait for each other with nothing to do about it', () => {
    const mirrors = ['open', 'claimed', 'parked', 'held', 'foreign', 'closed', 'closed-elsewhere', 'reopened'];
    const idle = ['open', 'blocked', 'skipped', 'done'].flatMap((status) =>
      mirrors.flatMap((mirror) =>
        [...Object.keys(BEADS), 'deleted']
          .filter((state) => isUnreported({ status, mirror }) && !stepFor(status, mirror, state))
          .map((state) => [status, mirror, state]),
      ),
    );
    expect(idle).toEqual([]);
  });
});
