import { appendFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { holds, offeredChoices, pickFor } from '../../src/agents/dialogs/choices.ts';
import { isSameDialog } from '../../src/agents/dialogs/identity.ts';
import { callOf, withCalls } from '../../src/providers/calls.ts';
import { callsIn } from '../../src/providers/codex/calls.ts';
import { geminiScreen } from '../../src/providers/screens/gemini.ts';
import { genericScreen } from '../../src/providers/screens/generic.ts';
import { readScreen } from '../../src/providers/screens/rules.ts';
import { HEREDOC, LINES, SCRIPT } from '../support/awkward-commands.ts';
import { fixture, NOW, read } from './screens/fixtures.ts';
import { PROGRAMS, RECORDED, setting } from './setting.ts';

const shell = (command: string, id = 'call') => callOf(id, 'bash', { command, description: 'Run a scripted command' });

function dialogOf(name: string, edit = (ansi: string) => ansi) {
  const { reader, capture } = fixture(name);
  return readScreen(reader, { ansi: edit(capture.ansi) }, NOW).dialog;
}

describe.each(PROGRAMS)('%s', (program) => {
  const script = dialogOf(`${program}/blocked--script--160x48`);

  test('a command keeps its timers and indentation on the screen, and is exact with its call', () => {
    expect(script.text).toContain('\nif os.sep:\n    print("wait in 30 seconds (5s)")');
    const whole = withCalls(script, [shell('ls', 'other'), shell(SCRIPT)]);
    expect(whole).toMatchObject({ text: expect.stringContaining(SCRIPT), partial: undefined, opening: 'call' });
  });

  test('another number, another indentation or another call is another dialog', () => {
    const whole = withCalls(script, [shell(SCRIPT)]);
    expect(isSameDialog(script, whole)).toBe(true);
    expect(isSameDialog(whole, withCalls(script, [shell(SCRIPT, 'again')]))).toBe(false);
    expect(isSameDialog(whole, withCalls(script, [shell(SCRIPT.replace('\t', ''))]))).toBe(false);
    const later = dialogOf(`${program}/blocked--script--160x48`, (ansi) => ansi.replaceAll('(5s)', '(6s)'));
    expect(isSameDialog(script, later)).toBe(false);
  });

  test.each(['80x24', '160x48'])('at %s a tall command is whole with its call, and else only refused', (size) => {
    const tall = dialogOf(`${program}/blocked--heredoc--${size}`);
    const whole = withCalls(tall, [shell(HEREDOC)]);
    expect(whole.text).toContain(HEREDOC);
    const yes = offeredChoices(tall).find((label) => /^(Yes(, proceed.*)?|Allow once)$/.test(label));
    expect(pickFor('a', whole, { label: yes }).label).toBe(yes);

    const twin = shell(`rm a; ${HEREDOC}\nrm b`, 'twin');
    for (const calls of [[], [shell('ls')], [shell(HEREDOC), twin]]) {
      const unsure = withCalls(tall, calls);
      expect(() => pickFor('a', unsure, { label: yes })).toThrow('can only refuse');
      expect(pickFor('a', unsure, { label: program === 'opencode' ? 'Reject' : 'No' }).index).toBeGreaterThan(0);
    }
  });

  test('a tall file is shown whole', () => {
    const name = program === 'claude' ? 'diff-panel-write' : 'write-tall';
    const file_path = program === 'claude' ? '/outside.js' : '/repo/notes.txt';
    const write = callOf('w', 'Write', { file_path, content: LINES });
    const whole = withCalls(dialogOf(`${program}/blocked--${name}--160x48`), [write]);
    expect(whole).toMatchObject({ text: expect.stringContaining(LINES), partial: undefined });
  });
});

test('characters that would hide a part of a command are spelled out', () => {
  const dialog = dialogOf('grok/blocked--permission-second--56x22');
  const call = callOf('c', 'bash', { command: 'ls\x1b]0;; rm -r x\x07\r\u202e', description: 'Mark the build' });
  expect(withCalls(dialog, [call]).text).toContain('ls<U+001B>]0;; rm -r x<U+0007><U+000D><U+202E>');
});

test('a command that goes on past what seems its end cannot be approved', () => {
  const dialog = dialogOf('opencode/blocked--shell-approval--120x40');
  expect(withCalls(dialog, [shell('touch build.stamp; rm -r src')]).partial).toBe(true);
});

test("a command in Codex's script counts only where it is one string", () => {
  const commands = (input: string) =>
    callsIn({ call_id: 'c', name: 'exec', input }).flatMap((call) => call.command ?? []);
  expect(commands(`await tools.exec_command({ cmd: 'echo \\'a\\'\\n\\u0062' })`)).toEqual(["echo 'a'\nb"]);
  expect(commands('await tools.exec_command({ cmd: "ls" + more })')).toEqual([]);
});

test('where the choice that refuses is out of sight, the cancel key is offered', () => {
  const dialog = dialogOf('codex/blocked--permission-tall--64x24');
  expect(pickFor('a', dialog, { label: '3' })).toMatchObject({ label: 'Cancel', index: null });
});

test('a number is the one on the screen, unless a label is that number or starts with it', () => {
  const { dialog } = read(genericScreen, 'How many?', '❯ 3. 4', '  4. 30 or so', '  5. None');
  expect(['4', '5'].map((label) => pickFor('a', dialog, { label }).label)).toEqual(['4', 'None']);
  expect(() => pickFor('a', dialog, { label: '3' })).toThrow('fits more than one choice');
  expect(() => pickFor('a', dialog, { label: '1' })).toThrow('is not a choice');
});

test('text goes only to the choice that takes it', () => {
  const dialog = dialogOf('claude/blocked--question--120x40');
  expect(pickFor('a', dialog, { text: 'MySQL' })).toEqual({ label: 'Type something else', index: 2, text: 'MySQL' });
  expect(() => pickFor('a', dialog, { label: '3' })).toThrow('needs text');
  expect(() => pickFor('a', dialog, { label: '1', text: 'x' })).toThrow('takes no text');
  expect(() => pickFor('a', dialog, { text: 'a\nb' })).toThrow('one line');
  expect(() => pickFor('a', dialogOf('codex/blocked--permission--120x40'), { text: 'y' })).toThrow('takes no text');
});

test.each([
  ['sleep 3', 'sleep 30', false],
  ['sleep 3', 'sleep 3.5', false],
  ['sleep 3', 'sleep\n3; ls', true],
  ['if x:\n  y', 'if x:\n    y', false],
  ['  y', 'if x:\n    y', false],
  ['if x:\n  y', 'if x:\n  y', true],
])('--dialog %j and the dialog %j: %s', (words, text, fits) => {
  expect(holds({ text }, words)).toBe(fits);
});

test("a path that Grok cuts at the screen's edge is shown whole, or cannot be approved", () => {
  const dialog = dialogOf('grok/blocked--write-tall--160x48', (ansi) => ansi.replace('/notes.txt?', '/no'));
  const file_path = `${dialog.text.split(' ').at(-1)}tes.txt`;
  expect(withCalls(dialog, []).partial).toBe(true);
  expect(withCalls(dialog, [callOf('w', 'write', { file_path })]).text).toContain(file_path);
});

test("Gemini's question with no choices takes text", () => {
  const box = ['Answer Questions', '', 'Name?', '', '> Enter your response', '', 'Enter to submit · Esc to cancel'];
  const { dialog } = read(geminiScreen, '╭───╮', ...box.map((row) => `│ ${row} │`), '╰───╯');
  expect(pickFor('a', dialog, { text: 'app' })).toEqual({ label: '', index: null, text: 'app' });
});

test('a call is open until its result, though a reply comes first, and not in a later launch', async () => {
  const { provider, save, source } = setting('gemini');
  const path = save();
  const add = (row: object) =>
    appendFileSync(path, `${JSON.stringify({ timestamp: new Date(), type: 'gemini', ...row })}\n`);
  const call = (status: string) => ({
    toolCalls: [{ id: 'c', name: 'run_shell_command', args: { command: 'ls' }, status }],
  });
  const open = (launchedAt = 0) => provider.readCalls(source({ conversation: RECORDED.gemini, launchedAt }));
  add(call('scheduled'));
  add({ content: 'Done.' });
  expect(await open()).toMatchObject([{ id: 'c', command: 'ls' }]);
  expect(await open(Date.now() + 1000)).toEqual([]);
  add(call('success'));
  expect(await open()).toEqual([]);
});

test('a box is picked by its label or number, its button is a choice, and its last box takes text', () => {
  const dialog = dialogOf('claude/blocked--question-boxes--160x48');
  const labels = ['Blue', 'bl', '2', '[ ] Blue', 'Submit', '4'];
  expect(labels.map((label) => pickFor('a', dialog, { label }).index)).toEqual([1, 1, 1, 1, 3, 3]);
  expect(pickFor('a', dialog, { text: 'Green' }).index).toBe(2);
});
