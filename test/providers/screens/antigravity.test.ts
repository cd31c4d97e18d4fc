import { expect, test } from 'vitest';
import { antigravityScreen } from '../../../src/providers/screens/antigravity.ts';
import type { Reading } from '../../../src/providers/screens/reading.ts';
import { NOW, read } from './fixtures.ts';

// These screens are made up from descriptions: the program has never been recorded.
function screen(above: string, typed = '', footer = '? for shortcuts      Gemini 3 Pro'): Reading {
  return read(antigravityScreen, above, '─'.repeat(60), `> ${typed}`, '─'.repeat(60), footer);
}

test('is idle only with an empty composer and the idle footer', () => {
  expect(screen('  Done.')).toMatchObject({ state: 'idle', composer: '' });
  expect(screen('  Done.', 'half a li')).toMatchObject({ state: 'draft', composer: 'half a li' });
  expect(screen('  Done.', '', 'something new')).toMatchObject({ state: 'unknown', composer: null });
  expect(screen('⚠ Something new went wrong.').state).toBe('unknown');
  expect(read(antigravityScreen, '? for shortcuts').state).toBe('unknown');
});

test('is working by its footer or its spinner', () => {
  expect(screen('', '', 'esc to cancel').state).toBe('working');
  expect(screen('⣾ Generating...').state).toBe('working');
});

test('a dialog over the idle footer is blocked', () => {
  expect(screen('Do you trust the contents of this project?\n\n> Yes, I trust it\n  No, exit')).toMatchObject({
    state: 'blocked',
    composer: null,
    dialog: { kind: 'trust', choices: [{ label: 'Yes, I trust it', selected: true }, { label: 'No, exit' }] },
  });
  expect(screen('Requesting permission for: rm x\nDo you want to proceed?\n> 1. Yes\n  2. No').dialog?.kind).toBe(
    'permission',
  );
  expect(screen('Allow access to this file?\n> 1. Yes\n  2. No').state).toBe('blocked');
});

test('a cap counts until a later turn', () => {
  const banner = '⚠ Individual quota reached. Contact your admin. Resets\nin 3h38m47s';
  expect(screen(banner)).toMatchObject({ state: 'capped', resetsAt: NOW + ((3 * 60 + 38) * 60 + 47) * 1000 });
  expect(screen(`${banner}\n\n> again\n\n  Done.`).state).toBe('idle');
});

test('the footer tells of credit and of background work', () => {
  expect(screen('', '', '? for shortcuts   AI: Out of credits')).toMatchObject({
    state: 'errored',
    errorKind: 'credit',
  });
  expect(screen('', '', '? for shortcuts   2 tasks')).toMatchObject({ state: 'idle', background: true });
});
