import { expect, test } from 'vitest';
import { isSameDialog } from '../../../src/agents/dialogs/identity.ts';
import { genericScreen } from '../../../src/providers/screens/generic.ts';
import { read } from './fixtures.ts';

test.each([
  'Overwrite config.json? [y/N]',
  'Do you want to continue? [Y/n] ',
  'Are you sure you want to continue connecting (yes/no/[fingerprint])?',
  'Add main.py to the chat? (Y)es/(N)o [Yes]:',
  'Stage this hunk [y,n,q,a,d,?]?',
  'Ok to proceed? (y)',
  '[sudo] password for ada:',
  "Enter passphrase for key '/home/ada/.ssh/id_ed25519':",
  'Press ENTER to continue...',
  'Press any key to go on',
  '--More--(12%)',
  '╭──────────────────╮\n│ Run it? (y/n)    │\n╰──────────────────╯',
  'Pick a theme\n❯ Dark\n  Light',
  '1) keep\n2) discard\nYour choice:',
])('is blocked at %j', (dialog) => {
  expect(read(genericScreen, 'earlier output', '', dialog, '', '')).toMatchObject({ state: 'blocked', composer: null });
});

test('reads the choices of a menu it has never seen', () => {
  expect(
    read(genericScreen, 'Resume from where?', '  1. A summary', '> 2. The whole history', '  3. Nowhere').dialog,
  ).toMatchObject({
    kind: 'other',
    text: 'Resume from where?',
    choices: [
      { label: 'A summary', selected: false },
      { label: 'The whole history', selected: true },
      { label: 'Nowhere', selected: false },
    ],
    layout: 'column',
  });
});

test("a prompt's own countdown makes no other dialog, but a number in a command does", () => {
  const same = (...rows: string[]) =>
    isSameDialog(...['9', '10'].map((n) => read(genericScreen, ...rows.map((row) => row.replace('#', n))).dialog));
  expect(same('Aborting in #s. Continue? [y/N]')).toBe(true);
  expect(same('echo "in # seconds (#s)"', 'Continue? [y/N]')).toBe(false);
  expect(same('sleep #', '', ...'abcdefg', 'Continue? [y/N]')).toBe(false);
});

test.each([
  ['a prompt', 'Done.\n> '],
  ['a numbered list', 'I did three things:\n1. read\n2. edit\n3. test\n> '],
  ['an answered question', 'Continue? [y/N] y\nDone.\n> '],
  ['a question that has scrolled up', `Continue? [y/N]\n${'more output\n'.repeat(5)}> `],
  ['a menu that has scrolled up', `❯ 1. Yes\n  2. No\n${'more output\n'.repeat(8)}> `],
  ['a past prompt with its result', '❯ run it\n  ⎿  ok\n\n> '],
])('is idle, with no composer, at %s', (_, screen) => {
  expect(read(genericScreen, screen)).toMatchObject({ state: 'idle', composer: null, dialog: null });
});

test('is starting while the screen is blank', () => {
  expect(read(genericScreen, '\x1b[48;5;233m  ', '').state).toBe('starting');
});
