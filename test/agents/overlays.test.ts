import { expect, test } from 'vitest';
import { eventually, openLab } from '../support/lab.ts';

test.each([
  ['grok', '/usage', 'Usage limit'],
  ['codex', '/presets', 'No presets saved'],
  ['opencode', '/help', 'esc/enter'],
])('mail for %s waits while %s is open, and arrives once it is closed', async (provider, command, shown) => {
  const lab = await openLab({ providers: [provider], script: () => ({ kind: 'say', text: 'Done.' }) });
  const press = (...keys: string[]) => lab.tmux('send-keys', '-t', '=a:', ...keys);
  const shows = (text: string) => eventually(async () => expect(await lab.screen('a')).toContain(text));
  const heard = () => lab.model.requests.some(({ input }) => input.includes('held back'));
  await lab.spawn('a', '--trust', '--prompt', 'Say hello');
  await shows('Done.');
  await lab.ok('wait', 'a', '--for', 'idle');
  press('-l', command);
  await shows(command);
  await lab.reaches('a', 'draft');
  press('Enter');
  await shows(shown);

  await lab.run('send', 'a', 'This is held back');
  await eventually(async () => expect((await lab.status('a')).state).toMatch(/blocked|unknown/));
  expect(await lab.screen('a')).not.toContain('held back');
  expect(heard()).toBe(false);
  press('Escape');
  await eventually(() => expect(heard()).toBe(true));
});

test.each([
  ['grok', '/minimal', 'minimal · /'],
  ['grok', '/btw why', '[Esc]'],
  ['copilot', 'Left', 'use sidebar'],
  ['gemini', 'F12', 'Debug Console'],
])('mail for %s arrives after %s, since the composer keeps the keys', async (provider, keys, shown) => {
  const lab = await openLab({ providers: [provider], script: () => ({ kind: 'say', text: 'Done.' }) });
  const press = (key: string) => lab.tmux('send-keys', '-t', '=a:', key);
  const shows = (text: string) => eventually(async () => expect(await lab.screen('a')).toContain(text));
  await lab.spawn('a', '--trust', '--prompt', 'Say hello');
  await shows('Done.');
  await lab.ok('wait', 'a', '--for', 'idle');
  press(keys);
  if (keys.startsWith('/')) {
    await lab.reaches('a', 'draft');
    press('Enter');
  }
  await shows(shown);
  await lab.ok('send', 'a', 'This gets through');
  await eventually(() => expect(lab.model.requests.some(({ input }) => input.includes('gets through'))).toBe(true));
  await lab.ok('wait', 'a', '--for', 'idle');
  await shows(shown);
});
