import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { launch } from '../../src/agents/launch/launch.ts';
import { getAgent } from '../../src/store/agents.ts';
import { isAlive } from '../../src/system/processes.ts';
import * as panes from '../../src/system/tmux/panes.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('a launch that a killed operator began, and that starts just after the next one looks, is kept', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.spawn('a');
  const { placement, conversation, ...agent } = await lab.reaches('a', 'idle');
  await lab.db.updateTable('agents').set({ placement: null }).execute();
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());

  vi.spyOn(panes, 'listPanes').mockResolvedValueOnce([]);
  await launch(ctx, { ...agent, conversation, placement: null });
  expect(isAlive(placement.process)).toBe(true);
  expect(await getAgent(lab.db, 'a')).toMatchObject({ conversation, placement: { process: placement.process } });
});
