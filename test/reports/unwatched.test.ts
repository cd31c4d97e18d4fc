import { expect, test } from 'vitest';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('with no watchdog, a crash is not dated by the look that finds it, even if tmux learns of it late', async () => {
  const lab = await openQuickLab();
  // tmux then has a dead pane with no status, as when it misses a signal.
  const script = 'trap "" HUP; read line; exec sleep 600 <&- >&- 2>&-';
  await lab.ok('spawn', 'api', '--provider', 'generic', '--detach', '--', 'sh', '-c', script);
  await lab.ok('watchdog', 'stop');
  lab.tmux('send-keys', '-t', '=api:', 'Enter');
  await eventually(() => expect(lab.tmux('list-panes', '-t', '=api:', '-F', '#{pane_dead}')).toBe('1'));
  const diedBy = Date.now();
  await lab.ok('status');
  await lab.kill('api');
  await eventually(async () => expect(await lab.ok('status')).toContain('api is down'));
  const [{ since }] = (await lab.json('status')).agents;
  expect(Date.parse(since)).toBeLessThanOrEqual(diedBy);
});
