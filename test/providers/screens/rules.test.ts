import { describe, expect, test } from 'vitest';
import { claudeScreen } from '../../../src/providers/screens/claude.ts';
import { geminiScreen } from '../../../src/providers/screens/gemini.ts';
import type { Reading } from '../../../src/providers/screens/reading.ts';
import { readScreen, type ScreenReader } from '../../../src/providers/screens/rules.ts';
import { FIXTURES, fixture, NOW, read } from './fixtures.ts';
import { LIMIT_MESSAGES } from './limit-messages.ts';

function edited(name: string, from: string | RegExp, to: string): Reading {
  const { reader, capture } = fixture(name);
  const ansi = capture.ansi.replace(from, to);
  expect(ansi, `${name} has no ${from}`).not.toBe(capture.ansi);
  return read(reader, ansi);
}

function asRecorded(name: string): Reading {
  const { reader, capture } = fixture(name);
  return read(reader, capture.ansi);
}

test('a reader that fails gives unknown, with the reason', () => {
  const broken: ScreenReader = {
    ...claudeScreen,
    layout: () => {
      throw new Error('out of range');
    },
  };
  expect(read(broken, 'text')).toMatchObject({
    state: 'unknown',
    rule: 'reader-failed',
    evidence: 'out of range',
    composer: null,
  });
});

test('a reading names its rule and the text that matched', () => {
  expect(asRecorded('claude/retrying--server-500--80x24')).toMatchObject({
    rule: 'retry-line',
    evidence: '✻ 500 Internal server error · retrying in 8s · attempt 5/10',
  });
});

test('a dim suggestion is an empty composer, and the same words typed are a draft', () => {
  const name = 'claude/idle--suggestion--120x40';
  expect(asRecorded(name)).toMatchObject({ state: 'idle', composer: '' });
  expect(edited(name, '\x1b[0;2m', '\x1b[0m')).toMatchObject({ state: 'draft', composer: 'run the tests' });
});

test.each([
  ['codex/idle--after-turn--80x24', { title: '⠹ Demo task | billing' }, 'working'],
  ['codex/idle--after-turn--80x24', { title: '[ ! ] Action Required | billing' }, 'blocked'],
  ['codex/idle--after-turn--80x24', { cursor: { x: 2, y: 20, visible: false } }, 'unknown'],
  ['gemini/idle--after-turn--120x40', { title: '✦  Working… (site)' }, 'working'],
  ['grok/idle--after-turn--120x40', { title: '⠦ - Waiting for response… - grok' }, 'idle'],
])('%s with %j is %s', (name, extra, state) => {
  const { reader, capture } = fixture(name);
  expect(readScreen(reader, { ansi: capture.ansi, ...extra }, NOW).state).toBe(state);
});

describe('usage limits', () => {
  const BANNERS: Record<string, [string, RegExp]> = {
    claude: ['claude/errored--auth-401--80x24', /Invalid API key · Fix external API key/],
    codex: ['codex/errored--http-500--80x24', /We’re currently experiencing high demand.*errors\./],
    copilot: ['copilot/capped--usage-limit--120x40', /429 The usage limit has been reached/],
    gemini: ['gemini/capped--after-stop--120x40', /You have exhausted your daily quota on this model\./],
  };

  test.each(LIMIT_MESSAGES.filter(({ provider }) => provider in BANNERS))(
    '$provider is capped by: $message',
    (limit) => {
      const [name = '', banner = ''] = BANNERS[limit.provider] ?? [];
      const reading = edited(name, banner, limit.message);
      expect(reading.state).toBe('capped');
      expect(reading.resetsAt === null).toBe(limit.resetsAt === null);
    },
  );

  test.each([
    [
      'API Error: Server is temporarily limiting requests (not your usage limit)',
      { state: 'errored', errorKind: 'passing' },
    ],
    ['API Error: Request rejected (429) · not your usage limit', { state: 'errored', errorKind: 'passing' }],
    ['Approaching your weekly limit · resets 3pm', { state: 'idle' }],
    ['Login expired · Please run /login', { state: 'errored', errorKind: 'auth' }],
  ])('"%s" is no cap', (message, expected) => {
    const [name = '', banner = ''] = BANNERS.claude ?? [];
    expect(edited(name, banner, message)).toMatchObject(expected);
  });
});

describe('dialogs', () => {
  test('a command that quotes the trust question is still a permission dialog', () => {
    const quote = 'Trust this folder?\n ❯ Yes, I trust this folder';
    expect(
      edited('claude/blocked--permission-bash--80x24', 'touch made-4580.txt\n', `${quote}\n`).dialog,
    ).toMatchObject({
      kind: 'permission',
      choices: [{ label: 'Yes', selected: true }, {}, {}, { label: 'No' }],
    });
  });

  test('the text tells two commands apart, and holds none of the choices', () => {
    const name = 'codex/blocked--permission--120x40';
    expect(edited(name, /state\/approved/g, 'state/other').dialog?.text).not.toBe(asRecorded(name).dialog?.text);
    for (const { name, reader, capture } of FIXTURES) {
      const { text = '', choices = [] } = read(reader, capture.ansi).dialog ?? {};
      const lines = text.split('\n').map((line) => line.replace(/^\W*\d*\W*/, ''));
      for (const { label } of choices) expect(lines, name).not.toContain(label);
    }
  });
});

describe('content', () => {
  test.each([
    ['claude/working--thinking--120x40', '(1s', '(38m 2s'],
    ['claude/working--thinking--120x40', '✶', '✢'],
    ['claude/working--api-hung--120x40', 'Use /theme to change the color theme', 'Another tip'],
    ['claude/working--long-tool--50x24', '(5s)', '(1m 5s)'],
    ['claude/retrying--server-500--80x24', 'attempt 5', 'attempt 6'],
    ['claude/draft--one-line--120x40', 'fix the failing test', 'other words'],
    ['codex/retrying--http-500--120x40', '2/5', '3/5'],
    ['copilot/working--thinking--80x24', '◎', '○'],
    ['gemini/working--tool--80x24', '⊷', '⊶'],
    ['grok/working--hung-api--120x40', /3\.(\d)s/g, '9.$1s'],
    ['opencode/working--tool--120x40', '⠴', '⠋'],
  ])('of %s stays the same when %s becomes %s', (name, from, to) => {
    expect(edited(name, from, to).content).toBe(asRecorded(name).content);
  });

  test.each([
    ['claude/working--long-tool--50x24', '40 tokens', '95 tokens'],
    ['claude/working--streaming-custom-status-line--120x40', 'Step 4', 'Step 5'],
    ['codex/working--thinking--80x24', 'Step 4', 'Step 5'],
    ['copilot/working--thinking--80x24', '139 B', '204 B'],
    ['gemini/working--thinking--80x24', 'router code', 'parser code'],
    ['grok/working--hung-api--120x40', '2.26k', '2.31k'],
  ])('of %s changes when %s becomes %s', (name, from, to) => {
    expect(edited(name, from, to).content).not.toBe(asRecorded(name).content);
  });
});

/** The box of a command on Gemini's screen, before the composer is redrawn under it. */
const geminiBox = (mark, ...lines) => [
  `╭${'─'.repeat(42)}╮`,
  ...[`${mark}  Shell make test`, '', ...lines].map((line) => `│ ${line.padEnd(40)} │`),
];

test.each([
  'line 1 of many',
  '> app@1.0.0 test',
  '● sums › adds two numbers',
  '❯ test/sum.test.ts (2 tests)',
  '1) adds two numbers',
  '1. Allow once',
  'Error: usage limit reached',
])("Gemini's box of a command is no dialog, though the command prints %j", (line) => {
  for (const mark of '⊷✓x')
    expect(read(geminiScreen, ...geminiBox(mark, line))).toMatchObject({ state: 'working', composer: null });
});

test("an approval in the same box as Gemini's last command is still a dialog", () => {
  const box = geminiBox('✓', '?  Shell rm -r build', '', '● 1. Allow once', '  2. No, suggest changes (esc)');
  expect(read(geminiScreen, ...box)).toMatchObject({ state: 'blocked', dialog: { kind: 'permission' } });
});

test("Codex's sign-in menu is one dialog, however its logo turns", () => {
  const { reader, capture } = fixture('codex/blocked--login--120x40');
  for (const logo of ['    ⢀⣠⣤⣤⡀\n   ⢠⣾⣿⣿⣧', '     ⣀⣀\n  ⣴⣿⠟ ⠙⣿'])
    expect(read(reader, logo, capture.ansi).dialog?.text).toMatch(/^Welcome to Codex/);
});
