import { expect, test } from 'vitest';
import { openQuickLab } from '../support/quick-lab.ts';
import { requests, spendthrifts } from '../support/spending.ts';

const PLAN = '- [ ] one: Write one.txt\n';

test('a team that an agent creates spends the budget of that agent', async () => {
  const { script } = spendthrifts('one');
  const lab = await openQuickLab({ script, config: { swarm: { budget: '1M' } } });
  await lab.spawn('boss', '--budget', requests(4));
  const create = ['swarm', 'create', '--plan', lab.write('../plan.md', PLAN), '--name', 't', '--provider', 'scripted'];
  const asBoss = (...flags) =>
    lab.drover(
      [...create, '--isolation', 'worktree', '--agents', '1', '--no-leader', '--permissions', 'sandbox', ...flags],
      {
        env: { DROVER_AGENT: 'boss' },
      },
    );
  for (const more of ['2M', '1usd', 'none'])
    expect((await asBoss('--budget', more)).stderr).toContain('only a person may');
  expect(await asBoss('--budget', '900k')).toMatchObject({ status: 0 });
  const { stdout, stderr } = await lab.run('swarm', 'wait', 't');
  expect(stdout + stderr).toContain("boss's budget of 4.04K tokens is spent");
  expect(lab.model.requests).toHaveLength(4);
  expect(await lab.journalled('wound-down', 'boss')).toMatchObject({ alert: true });
});
