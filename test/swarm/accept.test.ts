import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openQuickLab } from '../support/quick-lab.ts';
import { commit, DONE, ending, finish, SYNC, taskBecomes, workers } from '../support/workers.ts';

const NOT_BOTH = 'if test -f left -a -f right; then echo left and right clash; exit 1; fi';

test('the second of two tasks that conflict, or that fail only together, goes back to its worker', {
  tags: 'long',
}, async () => {
  const afterThe = (id) => taskBecomes(lab, id, { status: 'done' });
  const { script } = workers({
    mine: () => finish('shared', 'mine'),
    yours: async ({ turn }) => {
      await afterThe('1');
      // It hands in without syncing, then commits the conflict unresolved, and only then resolves it.
      if (turn === 1) return `${commit('shared', 'yours')}; ${DONE}; ${SYNC}; git commit -qam Merge; ${DONE}`;
      return `${commit('shared', 'mine and yours')} && ${DONE}`;
    },
    right: async ({ turn }) => {
      await afterThe('3');
      return turn === 1 ? finish('right') : `git mv right centre && git commit -qm Move && ${DONE}`;
    },
  });
  const lab = await openQuickLab({ script, timings: { remind: '300ms' } });
  lab.git('switch', '-c', 'feature/x');
  await lab.swarm(
    '- [ ] mine\n- [ ] yours\n- [ ] left (after: 2)\n- [ ] right (after: 2)',
    '--no-leader',
    '--verify-cmd',
    NOT_BOTH,
  );

  // Meanwhile the person leaves the base branch, and is half-way through a merge of their own.
  for (const branch of ['theirs', 'ours']) {
    lab.git('switch', '-c', branch, 'main');
    lab.write('own', branch);
    lab.git('add', 'own');
    lab.git('commit', '-m', branch);
  }
  expect(() => lab.git('merge', 'theirs')).toThrow();
  lab.write('own', 'resolved');
  lab.git('add', 'own');
  const checkout = () => [
    lab.git('status', '--porcelain=v2', '--branch'),
    lab.git('rev-parse', 'MERGE_HEAD', 'main', 'feature/x'),
    readFileSync(join(lab.repo, 'own'), 'utf8'),
  ];
  const before = checkout();

  const { status, report } = await ending(lab);
  expect({ status, ...report }).toMatchObject({
    status: 0,
    verify_status: 'pass',
    base_branch: 'feature/x',
    conflicts: [],
  });
  const told = lab.model.requests.map(({ input, toolResult }) => `${input}${toolResult}`).join('\n');
  expect(told).toContain('it conflicts with work that is already accepted, in: shared');
  expect(told).toContain('conflict markers were committed in: shared');
  expect(told).toMatch(/Task 4 was not accepted[\s\S]*left and right clash/);
  expect(lab.git('ls-tree', '--name-only', report.result_commit).split('\n')).toEqual(['centre', 'left', 'shared']);
  expect(lab.git('show', `${report.result_commit}:shared`)).toBe('mine and yours');
  expect(checkout()).toEqual(before);
});

test.each(['worktree', 'shared'])(
  'a model with bad habits finishes or is reported truly, in %s isolation',
  { tags: 'long' },
  async (isolation) => {
    const hostile = '$(touch pwned); `touch pwned` <b>x</b>';
    const { script } = workers(
      {
        forgets: ({ turn }) => (turn === 1 ? commit('forgets') : DONE),
        asks: ({ turn, text }) => {
          if (turn === 1) return { kind: 'say', text: 'Which colour would you like?' };
          return text.includes('Make it red') ? finish('asks', 'red') : 'drover task block --reason "Which colour?"';
        },
        sloppy: ({ turn }) => (turn === 1 ? `echo x > sloppy; ${DONE}` : finish('sloppy')),
        boasts: () => `${DONE}; echo All tests pass`,
        [hostile]: () => finish('hostile'),
      },
      ({ text }) => (text.includes('I have blocked task 2') ? 'drover task retry 2 --note "Make it red"' : undefined),
    );
    const lab = await openQuickLab({ script, timings: { remind: '300ms' }, config: { limits: { taskAttempts: 2 } } });
    const plan = ['forgets', 'asks', 'sloppy', 'boasts', hostile].map((title) => `- [ ] ${title}`).join('\n');
    await lab.swarm(plan, '--isolation', isolation, '--tick', '1s', '--permissions', 'all');

    const { status, report } = await ending(lab);
    expect(status).toBe(1);
    const written = report.tasks.map((task) => [task.status, ...task.commits.map(({ subject }) => subject)].join(' '));
    expect(written).toEqual([
      'done Write forgets',
      'done Write asks',
      'done Write sloppy',
      'blocked',
      'done Write hostile',
    ]);
    expect(report.tasks[4].title).toBe(hostile);
    expect(lab.git('ls-tree', '--name-only', report.result_commit)).toBe('asks\nforgets\nhostile\nsloppy');
    expect(lab.git('show', `${report.result_commit}:asks`)).toBe('red');
    expect(report.uncommitted).toEqual([]);
  },
);
