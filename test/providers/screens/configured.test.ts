import { describe, expect, test } from 'vitest';
import { claudeScreen } from '../../../src/providers/screens/claude.ts';
import { screenConfigSchema } from '../../../src/providers/screens/config-schema.ts';
import { configuredReader } from '../../../src/providers/screens/configured.ts';
import { genericScreen } from '../../../src/providers/screens/generic.ts';
import type { ScreenReader } from '../../../src/providers/screens/rules.ts';
import { FIXTURES, fixture, NOW, read } from './fixtures.ts';

function reader(base: ScreenReader, config: unknown): ScreenReader {
  return configuredReader(base, screenConfigSchema.parse(config));
}

describe('a new program', () => {
  const acme = reader(genericScreen, {
    composer: { prompt: '^acme>', placeholder: 'Ask me anything' },
    dialog: { start: '^Approve ', choice: '(?<selected>\\*)?\\[(?<label>[^\\]]+)\\]', layout: 'row' },
    busy: '(?i)ctrl-c to stop',
    background: '\\d+ jobs? running',
    rules: [
      { name: 'quota', state: 'capped', region: 'entry', pattern: '^! Quota used up' },
      { name: 'failure', state: 'errored', region: 'entry', pattern: '^! ' },
      { name: 'approval', state: 'blocked', region: 'dialog', pattern: '^Approve', dialog: 'permission' },
    ],
  });

  test.each([
    ['Done.\nacme> ', { state: 'idle', composer: '', background: false }],
    ['acme> Ask me anything', { state: 'idle', composer: '' }],
    ['acme> \x1b[2mrun the tests', { state: 'idle', composer: '' }],
    ['acme> Ask me anything at all', { state: 'draft', composer: 'Ask me anything at all' }],
    ['acme> one\n      two\n\nmodel-x', { state: 'draft', composer: 'one\ntwo' }],
    ['Thinking (Ctrl-C to stop)\nacme> next', { state: 'working', composer: 'next' }],
    ['acme> \n\nctrl-c to stop', { state: 'working', composer: '' }],
    ['acme> \n\n2 jobs running', { state: 'idle', background: true }],
    ['! Quota used up. Try again in\n2 hours.\n\nacme> ', { state: 'capped', resetsAt: NOW + 7_200_000 }],
    ['! 503 from the server\n\nacme> ', { state: 'errored', errorKind: 'passing' }],
    ['! Quota used up.\n\nDone.\n\nacme> ', { state: 'idle' }],
    ['acme> \n\none\ntwo\nthree\nfour', { state: 'unknown', composer: null }],
    ['Loading plugins', { state: 'unknown', composer: null }],
    ['acme> \n\nDelete it all? [y/N]', { state: 'blocked', composer: null }],
    ['Approve this: rm x\n\nDone.\n\nacme> ', { state: 'idle', dialog: null }],
    ['Approve this: rm x\n\nDone.\n\nacme> next', { state: 'draft', dialog: null }],
    ['acme> clean up\nApprove this: rm x', { state: 'blocked', composer: null }],
    ['', { state: 'starting' }],
  ])('reads %j', (screen, expected) => {
    expect(read(acme, screen)).toMatchObject(expected);
  });

  test("drover's own two lines after a pointer are a draft, where two choices are a menu", () => {
    const pointed = reader(genericScreen, { composer: { prompt: '^❯', end: '^─+$' } });
    expect(read(pointed, '❯ [drover m47d2bba059 from user] One line', '  and another', '────').state).toBe('draft');
    expect(read(pointed, '❯ Allow', '  Deny', '────').state).toBe('blocked');
  });

  test.each([' [Run] *[Skip]', '[Run] \x1b[7m[Skip]'])('reads the dialog with the choices %j', (choices) => {
    expect(read(acme, 'acme> clean up', '', 'Approve this: rm x', choices)).toMatchObject({
      state: 'blocked',
      composer: null,
      dialog: {
        kind: 'permission',
        text: 'Approve this: rm x',
        choices: [
          { label: 'Run', selected: false },
          { label: 'Skip', selected: true },
        ],
        layout: 'row',
      },
    });
  });

  test('with an end, a draft that starts with blank rows is seen', () => {
    const boxed = reader(genericScreen, { composer: { prompt: '^ >', end: '^╰' } });
    expect(read(boxed, '╭──────╮', '│ >    │', '│      │', '│   hi │', '╰──────╯')).toMatchObject({
      state: 'draft',
      composer: '\n\nhi',
    });
  });

  test('a selected choice that looks like the prompt is no draft', () => {
    const arrows = reader(genericScreen, { composer: { prompt: '^>' }, dialog: { start: '^Approve ' } });
    expect(read(arrows, 'Approve this: rm x', '> Run', '  Skip')).toMatchObject({ state: 'blocked', composer: null });
  });

  test('with no composer, it is idle whenever it is not busy', () => {
    const lax = reader(genericScreen, { busy: 'wait' });
    expect([read(lax, 'please wait').state, read(lax, 'done').state]).toEqual(['working', 'idle']);
  });

  test('generic with a composer is no longer idle without one', () => {
    const strict = reader(genericScreen, { composer: { prompt: '^>' } });
    expect([read(strict, 'done').state, read(strict, '>').state]).toEqual(['unknown', 'idle']);
  });
});

describe('a built-in program', () => {
  const overloaded = fixture('claude/errored--overloaded-529--80x24').capture.ansi;

  test('a rule is changed by name, and keeps what is not given', () => {
    const changed = reader(claudeScreen, { rules: [{ name: 'error', errorKind: 'credit' }] });
    expect(read(changed, overloaded)).toMatchObject({ state: 'errored', rule: 'error', errorKind: 'credit' });
    expect(read(claudeScreen, overloaded).errorKind).toBe('passing');
  });

  test('a rule is added ahead of those it refines, or where it asks to be', () => {
    const rule = { name: 'mine', state: 'capped', region: 'entry', pattern: '529' };
    expect(read(reader(claudeScreen, { rules: [rule] }), overloaded).rule).toBe('mine');
    expect(read(reader(claudeScreen, { rules: [{ ...rule, before: 'empty-composer' }] }), overloaded).rule).toBe(
      'error',
    );
  });

  test('a rule is disabled by name', () => {
    expect(read(reader(claudeScreen, { disable: ['error', 'red-notice'] }), overloaded).state).toBe('idle');
  });

  test('an added idle rule does not hide a busy screen', () => {
    const eager = reader(claudeScreen, { rules: [{ name: 'mine', state: 'idle', region: 'screen' }] });
    expect(read(eager, fixture('claude/working--thinking--120x40').capture.ansi).state).toBe('working');
  });

  test('no rule can make a dialog, a draft or a screen with no composer idle', () => {
    for (const { name, reader: base, capture } of FIXTURES) {
      const { dialog, composer, rule } = read(base, capture.ansi);
      if (!dialog && !composer && rule !== 'no-match') continue;
      const eager = reader(base, { rules: [{ name: 'mine', state: 'idle', region: 'screen', before: 'blank' }] });
      expect(read(eager, capture.ansi).state, name).not.toBe('idle');
    }
  });

  test.each([
    [{ disable: ['spiner'] }, 'no screen rule named "spiner"'],
    [{ rules: [{ name: 'spiner', pattern: 'x' }] }, 'no screen rule named "spiner"'],
    [{ rules: [{ name: 'spinner', before: 'nothing' }] }, 'no screen rule named "nothing"'],
    [{ rules: [{ name: 'spinner' }, { name: 'spinner' }] }, 'given twice'],
    [{ busy: '(unclosed' }, 'Unterminated group'],
    [{ dialog: { start: 'x', choice: '\\d' } }, 'group named label'],
    [{ rules: [{ name: 'x', state: 'sleepy', region: 'footer' }] }, 'Invalid option'],
    [{ composr: {} }, 'Unrecognized key'],
  ])('refuses %j', (config, message) => {
    expect(() => reader(claudeScreen, config)).toThrow(message);
  });
});
