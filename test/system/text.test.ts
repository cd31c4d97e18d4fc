import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shellLine } from '../../src/system/shell.ts';
import { lastLines, oneLine, plainText } from '../../src/system/text.ts';
import { awkwardText } from '../support/fuzz.ts';

test.each([
  ['colours', '\x1b[1;31mred\x1b[0m', 'red'],
  ['a title', 'a\x1b]0;title\x07b', 'ab'],
  ['a direction override and a bell', 'a\u202eb\x07', 'ab'],
  ['every line ending', 'a\r\nb\rc\u2028d', 'a\nb\nc\nd'],
  ['nothing else', '\t日本語 👩‍👧 é', '\t日本語 👩‍👧 é'],
])('plain text loses %s', (_, text, plain) => expect(plainText(text)).toBe(plain));

test('no control character but newline and tab is left in any text', () => {
  const property = fc.property(awkwardText, (text) => !/[^\P{Cc}\n\t]/u.test(plainText(text)));
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('text is cut by characters and by lines', () => {
  expect([oneLine(' a\n\tb '), oneLine('🙂🙂🙂', 3), oneLine('🙂🙂🙂🙂', 3)]).toEqual(['a b', '🙂🙂🙂', '🙂🙂…']);
  expect(lastLines('a\nb\r\nc\n\n', 2)).toBe('b\nc');
});

test('the shell reads back any quoted word as it was', () => {
  const words = fc.sample(awkwardText, { seed: 1, numRuns: 300 }).map((word) => word.replaceAll('\0', ''));
  const printed = execFileSync('/bin/sh', { input: shellLine(['printf', '%s\\0', ...words]), encoding: 'utf8' });
  expect(printed.split('\0').slice(0, -1)).toEqual(words);
});
