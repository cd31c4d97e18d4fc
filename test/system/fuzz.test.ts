import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePs } from '../../src/system/ps.ts';
import { oneLine } from '../../src/system/text.ts';
import { parsePanes } from '../../src/system/tmux/panes.ts';
import { damaged, fuzz, pumped } from '../support/fuzz.ts';

const PANES = [
  '%1|ours|10|9|0|||0|0|0|0|1798185600|||0|$1|owner|api\n%2||11|9|1|3||1|0|1|0|1798185600|1798185601|exit|1|$2||a|b\n',
];
const PS = ['  812   640   812   900 S+  1-02:00:03 Fri Dec 25 09:00:00 2026     claude --resume x\n'];
const ESCAPES = ['a \x1b[38;5;1mb\x1b]8;id=1;http://localhost/\x07c\x1b]0;title\x1b\\\r\n'];

const hostile = (samples: string[]) => fc.oneof(damaged(samples), pumped(samples, 20_000));

test('a damaged line of a pane listing costs no other pane', () => {
  const whole = '%77|ours|12|9|1|0||0|0|0|0|1798185600|1798185601||0|$3|owner|last';
  fuzz(hostile(PANES), 150, (text) => expect(parsePanes(`${text}\n${whole}\n`).at(-1)).toEqual(parsePanes(whole)[0]));
});

test('damaged output of ps gives whole rows or none', () => {
  fuzz(hostile(PS), 150, (text) => {
    for (const { info } of parsePs(text, 'boot')) expect(Object.values(info)).not.toContain(Number.NaN);
  });
});

test('any run of escape sequences becomes one short line', () => {
  fuzz(hostile(ESCAPES), 100, (text) => expect(oneLine(text, 80)).toMatch(/^\P{Cc}{0,80}$/u));
});
