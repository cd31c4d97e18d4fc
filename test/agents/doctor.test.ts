import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';

test('doctor reads the tested version from each pinned program', async () => {
  const providers = ['claude', 'codex', 'copilot', 'grok', 'gemini', 'opencode'];
  const { checks } = await (await openLab({ providers })).json('doctor');
  expect(checks.filter(({ name }) => providers.includes(name))).toMatchObject(
    providers.map((name) => ({ name, status: 'ok', detail: expect.stringContaining('the version tested') })),
  );
});
