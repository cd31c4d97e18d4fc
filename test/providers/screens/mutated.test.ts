import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { antigravityScreen } from '../../../src/providers/screens/antigravity.ts';
import { genericScreen } from '../../../src/providers/screens/generic.ts';
import { parseRows, splitInTwo } from '../../../src/providers/screens/rows.ts';
import { FIXTURES, type Fixture, fixture, read } from './fixtures.ts';
import { LIMIT_MESSAGES } from './limit-messages.ts';

const RUNS = { seed: 1, numRuns: 300 };

const BANNERS = [
  ...LIMIT_MESSAGES.map((each) => each.message),
  '✻ Working… (12s · esc to interrupt)',
  '∷ API Error: 529 Overloaded · retrying in 4s · attempt 2/10',
  "⎿  You've hit your limit · resets 3pm",
  '■ You’ve hit your usage limit.',
  '• Working (3s • esc to interrupt)',
  '✗ 429 The usage limit has been reached',
  '✕ [API Error: 401]',
  '┃  You hit your weekly limit.',
  '⠋ Thinking... (esc to cancel, 4s) [stop]',
  '■■■⬝⬝⬝⬝⬝  esc interrupt',
  '△ Permission required',
  'Do you want to proceed?',
  '❯ 1. Yes',
  '❯ run it',
  'enter to confirm · esc to cancel',
  'enter select · esc back',
  'esc · close',
  '+ New Agent',
  '╭─ /btw ── [Esc] ╮',
  '└──────┘',
  '─'.repeat(30),
];

/** For each program: a reply that its recordings hold, and how far the later rows of a reply are indented. */
const REPLIES: Record<string, [string, number]> = {
  claude: ['Done. Anything else?', 2],
  codex: ['Done. All tests pass.', 2],
  copilot: ['Done. All tests pass.', 3],
  gemini: ['Done. What next?', 2],
  grok: ['Done. What next?', 5],
  opencode: ['Done. What next?', 5],
};

const RESTING = FIXTURES.filter(({ accept }) => accept.includes('idle'));
const NOT_RESTING = FIXTURES.filter(({ accept }) => !accept.includes('idle'));

function anyOf(fixtures: Fixture[]): fc.Arbitrary<Fixture> {
  return fc.constantFrom(...fixtures.map((each) => each.name)).map(fixture);
}

function verdict({ reader }: Fixture, ansi: string): object {
  const { state, composer, background, resetsAt, errorKind, dialog } = read(reader, ansi);
  return { state, composer, background, resetsAt, errorKind, choices: dialog?.choices };
}

describe.each(Object.entries(REPLIES))('%s', (provider, [reply, indent]) => {
  const own = FIXTURES.filter((each) => each.provider === provider);

  test('a reply that quotes banners and dialogs changes nothing', () => {
    // A floating panel covers the reply, so there are no rows to add to. An added row would break a split screen's line.
    const replied = own.filter(
      ({ capture, accept }) =>
        capture.ansi.includes(reply) && !accept.includes('unknown') && !splitInTwo(parseRows(capture.ansi)),
    );
    const quotes = fc.array(fc.constantFrom(...BANNERS), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(
        anyOf(replied),
        quotes,
        fc.boolean(),
        fc.integer({ min: 12, max: 30 }),
        (screen, lines, spaced, width) => {
          const wrap = new RegExp(`(?=\\S).{1,${width}}`, 'g');
          const { ansi } = screen.capture;
          const end = ansi.indexOf('\n', ansi.lastIndexOf(reply));
          const margin = `\n${' '.repeat(indent)}`;
          const rows = lines.map((line) => (spaced ? '\n' : '') + line.replace(wrap, `${margin}$&`));
          expect(verdict(screen, ansi.slice(0, end) + rows.join('') + ansi.slice(end))).toEqual(verdict(screen, ansi));
        },
      ),
      RUNS,
    );
  });

  test('any typed text is a draft, and is read back', () => {
    const drafts = own.filter(({ name }) => name.includes('draft--one-line'));
    const text = fc.oneof(
      fc.constantFrom(...BANNERS),
      fc.string({ minLength: 1 }),
      fc.constantFrom('y', '日本語', '🙂'),
    );
    const line = text.map((each) => [...each].slice(0, 24).join('').trim()).filter((each) => each !== '');
    fc.assert(
      fc.property(anyOf(drafts), line, ({ reader, capture }, typed) => {
        const old = read(reader, capture.ansi).composer ?? '';
        const at = capture.ansi.lastIndexOf(old);
        const ansi = capture.ansi.slice(0, at) + typed + capture.ansi.slice(at + old.length);
        expect(read(reader, ansi)).toMatchObject({ state: 'draft', composer: typed });
      }),
      RUNS,
    );
  });
});

test('a dialog in unseen words is never idle', () => {
  const dialogs = FIXTURES.filter(
    ({ name, reader, capture }) => !name.includes('login') && read(reader, capture.ansi).dialog,
  );
  for (const { name, reader, capture } of dialogs) {
    // The names of keys, and the ends of escape sequences, are kept.
    const reworded = capture.ansi.replace(/(?<![\d;[])\b(?!esc\b)[A-Za-z]{3,}/g, (word) => 'x'.repeat(word.length));
    expect(read(reader, reworded).state, name).not.toBe('idle');
  }
});

test('a taller pane, or one whose rows keep their trailing spaces, reads the same', () => {
  for (const screen of FIXTURES) {
    const { ansi } = screen.capture;
    expect(verdict(screen, `${ansi.replaceAll('\n', '  \n')}${'\n'.repeat(30)}`), screen.name).toEqual(
      verdict(screen, ansi),
    );
  }
});

test('a busy screen or a dialog that has lost its top rows is never idle', () => {
  const live = NOT_RESTING.filter(({ name }) =>
    /\/(?:working|retrying|draft|blocked--(?:perm|question|trust))/.test(name),
  );
  fc.assert(
    fc.property(anyOf(live), fc.integer({ min: 12, max: 30 }), ({ reader, capture }, kept) => {
      const rows = capture.ansi.trimEnd().split('\n');
      expect(read(reader, ...rows.slice(-kept)).state).not.toBe('idle');
    }),
    RUNS,
  );
});

test("one program's reader finds no other program's dialog idle", () => {
  const dialogs = FIXTURES.filter(({ name }) =>
    /\/blocked--(?:permission-(?!with-draft)|permission--|question|trust|shell)/.test(name),
  );
  for (const reader of [...new Set(RESTING.map((each) => each.reader)), antigravityScreen, genericScreen]) {
    for (const { name, capture } of dialogs) expect(read(reader, capture.ansi).state, name).not.toBe('idle');
  }
});

test('no damage to a screen breaks a reader', () => {
  const readers = [...new Set(FIXTURES.map((each) => each.reader)), antigravityScreen, genericScreen];
  const noise = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('\x1b', '\x1b[38;5m', '\x1b]8;;', '\n'));
  fc.assert(
    fc.property(anyOf(FIXTURES), fc.nat(4000), fc.nat(400), noise, ({ capture }, at, lost, added) => {
      const ansi = capture.ansi.slice(0, at) + added + capture.ansi.slice(at + lost);
      for (const reader of readers) expect(read(reader, ansi).rule).not.toBe('reader-failed');
    }),
    RUNS,
  );
});
