import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadProviders } from '../../src/providers/registry.ts';
import { setting } from './setting.ts';

/** The manual's own example. */
const manual = readFileSync(new URL('../../docs/providers.md', import.meta.url), 'utf8');
const { providers } = parse(/```yaml\n(.*?)```/s.exec(manual)?.[1] ?? '');

test('a declared program is launched from its templates, with values left as they are', async () => {
  const { launch, dir } = setting('acme', providers);
  const launched = await launch({ prompt: 'Print {cwd} $&', role: 'You review.', model: 'big', permissions: 'all' });
  expect(launched.args).toEqual([
    ...['chat', '--session', launched.conversation, '--system-file', join(dir, 'role.md')],
    ...['--model', 'big', '--yes', '--', 'Print {cwd} $&'],
  ]);
  expect(launched).toMatchObject({ files: { 'role.md': 'You review.' }, env: { ACME_NO_UPDATE: '1' } });
});

test('it resumes once its transcript exists, and has received only what the user sent', async () => {
  const { launch, write, provider, source } = setting('acme', providers);
  expect(await launch({ conversation: 'c1' })).toMatchObject({ resumed: false });
  write('.acme/sessions/c1.jsonl', '{"role":"user","text":"one"}\n{"role":"model","text":"two"}\n');
  expect(await launch({ conversation: 'c1' })).toMatchObject({ resumed: true, args: ['chat', '--resume', 'c1'] });
  expect(await provider.hasReceived?.(source({ conversation: 'c1' }), 'one')).toBe(true);
  expect(await provider.hasReceived?.(source({ conversation: 'c1' }), 'two')).toBe(false);
});

test('an override changes only what it names', () => {
  const [usual, changed] = [{}, providers].map((config) => loadProviders(config).get('gemini'));
  expect(changed?.program).toBe('/opt/gemini/bin/gemini');
  expect(changed?.input).toEqual({ ...usual?.input, enterDelayMs: 400 });
});

test('a command alone is enough, and what it cannot do is refused', async () => {
  const { launch } = setting('mini', { mini: { command: 'mini' } });
  expect(await launch({ prompt: 'Fix it now' })).toMatchObject({ args: [], takesPrompt: false, takesRole: false });
  await expect(launch({ model: 'big' })).rejects.toThrow('cannot choose a model');
});

test.each([
  [{ Acme: { command: 'a' } }, 'providers.Acme: a name is'],
  [{ acme: null }, 'providers.acme:'],
  [{ acme: {} }, 'providers.acme.command: must be the program'],
  [{ acme: { command: 'a', comand: 'b' } }, 'comand'],
  [{ acme: { command: 'a', args: { model: ['--model'] } } }, 'args.model: must contain {model}'],
  [{ acme: { command: 'a', args: { trust: ['{folder}'] } } }, 'unknown placeholder {folder}'],
  [{ acme: { command: 'a', args: { resume: ['{conversation}'] } } }, 'needs "transcript"'],
  [{ acme: { command: 'a', args: { permissions: { all: ['-y'] } } } }, 'args.permissions.ask'],
  [{ claude: { input: { trustChoice: '(' } } }, 'input.trustChoice: Invalid regular expression'],
  [{ claude: { input: { interrupt: ['rm -rf'] } } }, 'must be a tmux key name'],
  [{ generic: { program: 'x' } }, 'its command follows --'],
])('%j is refused, naming the place', (config, message) => {
  expect(() => loadProviders(config)).toThrow(message);
});
