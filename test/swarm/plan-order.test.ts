import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';
import { commit, DONE, ending, gate, SYNC, workers } from '../support/workers.ts';

const PLAN = `## Phase 1: Setup
- [ ] T001 base
- [x] T002 old
## Phase 2: Parts
- [ ] T003 [P] left
- [ ] T004 [P] right
- [ ] T005 [P] middle
  Depends on T003, T004
## Phase 3: Polish
- [ ] T006 last
`;

test('three workers keep the written order, and each builds on the work before it', { tags: 'long' }, async () => {
  // Each task's file lists what its worker found. Neither of the two side by side goes on until both have begun.
  const look = (name) => `${SYNC}; found=$(ls | xargs); ${commit(name, '$found')} && ${DONE}`;
  const [left, right] = [gate(), gate()];
  const meet = (name, mine, other) => async () => {
    mine.open();
    await other.opened;
    return look(name);
  };
  const { script, briefs } = workers({
    ...Object.fromEntries(['base', 'middle', 'last'].map((name) => [name, () => look(name)])),
    left: meet('left', left, right),
    right: meet('right', right, left),
  });
  const lab = await openLab({ script });
  await lab.swarm(PLAN, '--agents', '3', '--no-leader');
  const { status, report } = await ending(lab);
  expect(status).toBe(0);
  expect([briefs[0], briefs.slice(1, 3).sort(), briefs.slice(3)]).toEqual([
    'base',
    ['left', 'right'],
    ['middle', 'last'],
  ]);
  const found = (name) => lab.git('show', `${report.result_commit}:${name}`).split(' ');
  expect(found('left')).toContain('base');
  expect(found('middle')).toEqual(expect.arrayContaining(['base', 'left', 'right']));
  expect(found('last')).toEqual(expect.arrayContaining(['base', 'left', 'right', 'middle']));
});
