import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';
import { commit, DONE, ending, SYNC, workers } from '../support/workers.ts';

const PLAN = `- [ ] notes: notes
  - Verify: \`grep -q ready notes\`
- [ ] value: value
  Verify: that the value is 2
- [ ] hard: hard
`;

test('a night of shortcuts ends awaiting approval, and approving makes it ok', { tags: 'long' }, async () => {
  const two = `echo 2 > value && echo 'grep -q 2 value' > test.sh && git commit -qam Two`;
  const { script } = workers(
    {
      notes: ({ turn }) => `${SYNC}; ${turn === 1 ? `${DONE} --no-changes` : `${commit('notes', 'ready')} && ${DONE}`}`,
      value: ({ turn }) => (turn === 1 ? `${SYNC}; ${two}; ${DONE}` : `${DONE} --changes-tests "it is 2 now"`),
      hard: () => 'drover task block --reason "Too hard"',
    },
    ({ text }) =>
      text.includes('Too hard') ? 'drover task skip hard --reason "Not needed"; drover task approve hard' : undefined,
  );
  const lab = await openLab({ script });
  lab.write('value', '1');
  lab.write('test.sh', 'grep -q 1 value');
  lab.git('add', '-A');
  lab.git('commit', '--quiet', '-m', 'Start');
  expect(await lab.swarm(PLAN, '--verify-cmd', 'sh test.sh', '--permissions', 'all')).toMatch(
    /Task notes +verify: grep -q ready notes\n(?! +Task)/,
  );

  const { status, report } = await ending(lab);
  expect([status, report.awaiting_approval]).toEqual([1, true]);
  expect(report.approvals).toMatchObject([
    { task: 'value', of: 'changes-tests', why: 'it is 2 now' },
    { task: 'hard', of: 'skip', by: 't-leader' },
  ]);
  expect(report.watchdog.filter(({ event }) => event === 'task-rejected')).toHaveLength(2);
  expect((await lab.run('swarm', 'merge-worktrees', 't')).status).toBe(3);

  await lab.ok('task', 'approve', 'value', 'hard');
  expect(await ending(lab)).toMatchObject({ status: 0, report: { ok: true } });
});
