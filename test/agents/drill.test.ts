import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';

test.each([
  ['claude', 'with the right reset time'],
  ['codex', 'with the right reset time'],
  ['copilot', 'no reset time was found'],
  ['grok', 'no reset time was found'],
  ['gemini', 'no reset time was found'],
  ['opencode', 'with the right reset time'],
])('the pinned %s passes the drill', async (provider, reset) => {
  const lab = await openLab({ providers: [provider] });
  const { status, stdout, stderr } = await lab.run('drill', provider, '--json', '--patience', '60s');

  expect(status, stdout + stderr).toBe(0);
  const { version, testedVersion, steps } = JSON.parse(stdout);
  expect(version).toBe(testedVersion);
  expect(steps.at(-1)).toMatchObject({ step: 'cap', state: 'capped', note: reset });
});
