import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { InstallWatch } from '../../src/watchdog/install-watch.ts';
import { openLab } from '../support/lab.ts';

test('a config that changes while the watchdog starts is taken up, once', async () => {
  const lab = await openLab();
  const ctx = await openContext(lab.env);
  vi.stubEnv('DROVER_CONFIG', lab.env.DROVER_CONFIG);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await ctx.close();
  });
  lab.write(lab.env.DROVER_CONFIG ?? '', 'timings: { stall: 7m }');
  const watch = new InstallWatch(ctx);

  expect([watch.reloadConfig(), watch.reloadConfig()]).toEqual([true, false]);
  expect(ctx.config.timings.stall).toBe(420_000);
});
