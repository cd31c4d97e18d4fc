import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { claude } from '../../src/providers/claude/index.ts';
import { newWindows } from '../../src/providers/claude/quota.ts';
import { codex } from '../../src/providers/codex/index.ts';
import { windowsIn } from '../../src/providers/codex/quota.ts';
import { NO_SUBSCRIPTION } from '../../src/providers/quota.ts';
import { scratch } from '../support/scratch.ts';

const AT = Date.parse('2026-03-01T00:00:00Z');
const HOUR = 3_600_000;
const iso = (at) => new Date(at).toISOString();

function folderWith(files) {
  const dir = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return dir;
}

const count = (limits, at = AT) => ({ timestamp: iso(at), payload: { type: 'token_count', rate_limits: limits } });
const window = (minutes, used = 40, reset = AT + HOUR) => ({
  used_percent: used,
  window_minutes: minutes,
  resets_at: reset && reset / 1000,
});

test.each([
  ['both', { primary: window(300), secondary: window(10_080, 7) }, ['five-hour 40 1', 'weekly 7 1']],
  ['a weekly one alone', { limit_id: 'codex', primary: window(10_080), secondary: null }, ['weekly 40 1']],
  ['odd lengths', { primary: window(299), secondary: window(43_200) }, ['five-hour 40 1', '30-day 40 1']],
  ['a true zero', { primary: window(300, 0) }, ['five-hour 0 1']],
  ['no reset', { primary: window(300, 92.99999999, null) }, ['five-hour 93 null']],
  ['a reset out of reach', { primary: window(300, 400, AT + 999 * HOUR) }, ['five-hour 100 null']],
  ['one that was over', { primary: window(300, 99, AT - HOUR) }, []],
  ['no figure', { primary: window(300, null), secondary: window(10_080, -1) }, []],
  ['no length', { primary: window(null) }, []],
  ["one model's own limit", { limit_id: 'codex_other', primary: window(300) }, []],
  ['an API key', null, []],
])("Codex's windows: %s", (_, limits, expected) => {
  const read = windowsIn(count(limits), {});
  const words = read.map(
    (each) => `${each.window} ${each.usedPercent} ${each.resetsAt && (each.resetsAt - AT) / HOUR}`,
  );
  expect(words).toEqual(expected);
});

test("Codex's windows are as old as their reply, and a repeat is no new reading", () => {
  const memory = {};
  const limits = { primary: window(300) };
  const reply = (at) => ({ type: 'token_usage_record', timestamp: iso(at) });
  const rows = [
    reply(AT),
    count(limits, AT + 900),
    count(limits, AT + 950),
    reply(AT + 1000),
    count(limits, AT + 1900),
  ];
  expect(rows.flatMap((row) => windowsIn(row, memory)).map(({ at }) => at - AT)).toEqual([0, 1000]);
});

test("what Claude Code's plugin wrote is read once, and only when it is whole", () => {
  const windows = ['five_hour', 'seven_day', 'spend_limit', 'constructor'].map((kind) => ({
    kind,
    percentUsed: 17.3,
    resetsAt: iso(AT + HOUR),
  }));
  const text = JSON.stringify({ at: AT, windows });
  const read = (dir, marks = {}) => [...newWindows({ dir }, marks)];
  expect(read(folderWith({}))).toEqual([]);
  expect(read(folderWith({ 'windows/latest.json': text.slice(0, 50) }))).toEqual([]);
  const dir = folderWith({ 'windows/latest.json': text });
  const [batch] = read(dir);
  const reading = { usedPercent: 17.3, resetsAt: AT + HOUR, at: AT };
  expect(batch.windows).toEqual(['five-hour', 'weekly'].map((name) => ({ window: name, ...reading })));
  expect(read(dir, batch.marks)).toEqual([]);
});

const paid = (cause) => ({ name: NO_SUBSCRIPTION, silent: expect.stringContaining(cause) });
const SETTINGS = '.claude/settings.json';

test.each([
  [claude, {}, {}, [], { name: '' }],
  [claude, { CLAUDE_CONFIG_DIR: '/work' }, {}, [], { name: '/work' }],
  [claude, { CLAUDE_CODE_OAUTH_TOKEN: 'secret' }, {}, [], { name: expect.stringMatching(/^token [0-9a-f]{8}$/) }],
  [claude, { ANTHROPIC_API_KEY: 'key' }, {}, [], paid('ANTHROPIC_API_KEY')],
  [claude, { ANTHROPIC_API_KEY: '', CLAUDE_CODE_USE_VERTEX: '0' }, {}, [], { name: '' }],
  [
    claude,
    { ANTHROPIC_API_KEY: 'key' },
    { '.claude.json': { customApiKeyResponses: { rejected: ['key'] } } },
    [],
    { name: '' },
  ],
  [claude, {}, { '.claude.json': { primaryApiKey: 'key' } }, [], paid('Console')],
  [claude, {}, { [SETTINGS]: { env: { CLAUDE_CODE_USE_BEDROCK: 1 } } }, [], paid('BEDROCK')],
  [claude, {}, { [`repo/${SETTINGS}`]: '\ufeff{ "apiKeyHelper": "x" }' }, [], paid('apiKeyHelper')],
  [
    claude,
    {},
    { [SETTINGS]: { disableAllHooks: true } },
    [],
    { name: '', silent: expect.stringContaining('disableAllHooks') },
  ],
  [
    claude,
    {},
    {},
    ['--settings', '{"disableAllHooks":true}'],
    { name: '', silent: expect.stringContaining('disableAllHooks') },
  ],
  [claude, {}, {}, ['--safe-mode'], { name: '', silent: expect.stringContaining('--safe-mode') }],
  [codex, {}, { '.codex/auth.json': { OPENAI_API_KEY: null, tokens: {} } }, [], { name: '' }],
  [codex, { CODEX_HOME: '/work' }, {}, [], { name: '/work' }],
  [codex, {}, { '.codex/auth.json': { OPENAI_API_KEY: 'key' } }, [], paid('API key')],
  [codex, {}, { '.codex/config.toml': '[profiles.x]\nmodel_provider = "azure"' }, [], { name: '' }],
  [codex, {}, { '.codex/config.toml': 'model_provider = "azure"' }, [], { name: 'azure', doubt: expect.any(String) }],
  [codex, {}, { '.codex/config.toml': 'model_provider = "azure"' }, ['-c', 'model_provider=openai'], { name: '' }],
])('a login is told from its environment, files and arguments (%#)', (provider, env, files, args, expected) => {
  const HOME = folderWith({ 'repo/.git/HEAD': '', ...files });
  expect(provider.login({ cwd: join(HOME, 'repo'), env: { HOME, ...env }, args })).toEqual(expected);
});
