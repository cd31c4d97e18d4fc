import { expect, onTestFinished, test, vi } from 'vitest';
import { contextForChecks } from '../../src/agents/context.ts';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { takeHook } from '../../src/hooks/hook.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { addUsage } from '../../src/store/usage.ts';
import { seedAgent } from '../support/night.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { request } from '../support/spent.ts';

test("a config file that goes wrong leaves the owner's prices and programs in a budget", async () => {
  // At the list price the request cost one dollar, and at the owner's ten.
  const lab = await openQuickLab({ config: { prices: { large: { input: 10, output: 10 } } } });
  const { home, db } = lab;
  await updateHost(db, home.host, { mode: 'stopped' });
  const spec = { ...defaultSpec(lab.repo, {}), budget: { dollars: 5 } };
  await seedAgent(db, 'a', { host: home.host, provider: 'claude', state: 'working', spec, generation: 1 });
  await addUsage(db, [request('a', { at: Date.now() })]);
  await lab.ok('usage');
  vi.stubEnv('DROVER_CONFIG', lab.env.DROVER_CONFIG);
  onTestFinished(() => void vi.unstubAllEnvs());

  const ctx = { home, db, caller: { name: 'a', generation: 1, confined: false } };
  for (const text of ['timings: [', 'prices: { large: { input: ten } }', 'providers: { mine: { command: 7 } }']) {
    lab.write(lab.env.DROVER_CONFIG ?? '', text);
    expect(await takeHook(ctx, 'claude', 'Stop', {}), text).toContain('its budget of $5');
    expect(contextForChecks(ctx).provider('scripted').readUsage, text).toBeDefined();
  }
  lab.write(lab.env.DROVER_CONFIG ?? '', '');
  expect(await takeHook(ctx, 'claude', 'Stop', {})).toBe('');
});
