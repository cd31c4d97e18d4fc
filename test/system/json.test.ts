import { expect, test } from 'vitest';
import { parseUserJson } from '../../src/system/json.ts';

test('a value is found on its line', () => {
  const { value, lineOf } = parseUserJson('{\n"a": [\n1,\n{"b": 2, "b": 3}\n]}', 'f');
  expect(value).toEqual({ a: [1, { b: 3 }] });
  expect([lineOf([]), lineOf(['a']), lineOf(['a', 1, 'b'])]).toEqual([1, 2, 4]);
});

test.each([
  ['{\n"a": [1,\n]}', 'line 3: this is not valid JSON: a comma comes before this bracket.'],
  ['{\n"a": 1\n"b": 2}', 'line 3: this is not valid JSON: comma expected, at "\\"b\\": 2}".'],
  ['{\n"a": [', 'line 2: this is not valid JSON: it ends too soon.'],
  ['{\n<<<<<<< HEAD\n}', "line 2: this is not valid JSON: here are git's conflict markers."],
  ['```json\n{}\n```', 'line 1: this is not valid JSON: here is a Markdown fence.'],
  ['{\n// none\n}', 'line 2: this is not valid JSON: it has a comment.'],
  ['{\n"a": [1],\n"a": [2]}', 'line 2: the key "a" comes again further down, which would hide this one.'],
  ['['.repeat(100_000), 'line 1: this JSON is nested too deeply.'],
])('bad JSON is refused by line: %#', (text, why) => {
  expect(() => parseUserJson(text, 'f')).toThrow(`f, ${why}`);
});
