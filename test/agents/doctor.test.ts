import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';

test('doctor reads the tested version from each pinned program', async () => {
  const providers = ['claude', 'codex', 'copilot', 'grok', 'gemini', 'opencode'];
  const { checks } = await (await openLab({ providers })).json('doctor');
  expect(checks.filter(({ name }) => providers.includes(name))).toMatchObject(
    providers.map((name) => ({ name, status: 'ok', detail: expect.stringContaining('the version tested') })),
  );
});

test('doctor --full rehearses a night on claude, in the sandbox', { timeout: 600_000 }, async () => {
  const lab = await openLab({ providers: ['claude'], config: { swarm: { permissions: 'sandbox' } } });
  const { status, stdout } = await lab.run('doctor', '--full', '--provider', 'claude', '--json');

  expect(status, stdout).toBe(0);
  const { complete, steps } = JSON.parse(stdout);
  expect(complete).toBe(true);
  const names = steps.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(['sandbox refuses', 'claude sandbox', 'claude cap', 'swarm merge']));
  expect(steps[names.indexOf('swarm start')].detail).toContain('run claude, in the sandbox');
  // The user's own login is a key to the lab's model.
  expect(lab.model.requests).toEqual([]);
});
