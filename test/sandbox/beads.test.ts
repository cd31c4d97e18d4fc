import { expect, test } from 'vitest';
import { openTracker, REAL_BD } from '../support/beads.ts';
import { openLab } from '../support/lab.ts';
import { ending, finish, workers } from '../support/workers.ts';

test("drover calls bd for a sandboxed worker, whose commits pass bd's own hooks", async () => {
  const { script } = workers({ first: () => `drover task add second && ${finish('first')}` });
  const lab = await openLab({ script, timings: { beadsPoll: '1s' } });
  const { bd, add, show, swarm } = await openTracker(lab);
  if (REAL_BD) await bd('hooks', 'install');
  const first = await add('first');
  await swarm('--agents', '1', '--verify-cmd', 'true', '--permissions', 'sandbox');
  const { status, report } = await ending(lab);
  expect(status).toBe(0);
  expect(report.tasks.map(({ title, commits }) => [title, commits.length])).toEqual([
    ['first', 1],
    ['second', 1],
  ]);
  expect(await show(first)).toMatchObject({ status: 'closed', assignee: 't-agent-1' });
});
