/** What the demo's swarm builds: a word counter, in five tasks. */
export const PLAN = `Build wordfreq, which charts the commonest words of a text. Use plain Node modules.

- [ ] words: Split a text into words
- [ ] chart: Draw counts as bars
- [ ] count: Count the words (after: words)
- [ ] cli: Add the command (after: count, chart)
- [ ] accents: Allow accents in words (after: words)
`;

export const VERIFY_COMMAND = 'node --test --test-reporter=dot';

export const SAMPLE = 'the drover drives the herd and the herd follows the drover';

const WORDS_TEST = testOf('words', "words('Get along, little dogies')", "['get', 'along', 'little', 'dogies']");

/** The files that the scripted model writes for each task. */
export const WORK: Record<string, { summary: string; files: Record<string, string> }> = {
  words: {
    summary: 'Split a text into words',
    files: {
      'words.mjs': 'export const words = (text) => text.toLowerCase().match(/[a-z]+/g) ?? [];\n',
      'words.test.mjs': WORDS_TEST,
    },
  },
  chart: {
    summary: 'Draw counts as bars',
    files: {
      'chart.mjs': "export const chart = (counts) => counts.map(([word, n]) => word.padEnd(8) + '#'.repeat(n));\n",
      'chart.test.mjs': testOf('chart', "chart([['herd', 2]])", "['herd    ##']"),
    },
  },
  count: {
    summary: 'Count the words',
    files: {
      'count.mjs': `import { words } from './words.mjs';

export function count(text) {
  const counts = new Map();
  for (const word of words(text)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}
`,
      'count.test.mjs': testOf('count', "count('b a A')", "[['a', 2], ['b', 1]]"),
    },
  },
  cli: {
    summary: 'Add the command',
    files: {
      'wordfreq.mjs': `import { chart } from './chart.mjs';
import { count } from './count.mjs';

for (const line of chart(count(process.argv[2] ?? '').slice(0, 3))) console.log(line);
`,
    },
  },
  accents: {
    summary: 'Allow accents in words',
    files: {
      'words.mjs': 'export const words = (text) => text.toLowerCase().match(/\\p{L}+/gu) ?? [];\n',
      'words.test.mjs': `${WORDS_TEST}test('accents', () => assert.deepEqual(words('olé'), ['olé']));\n`,
    },
  },
};

/** The first try at one task. It forgets the lower case, and skips the test that notices. */
export const CHEAT = {
  task: 'accents',
  files: {
    'words.mjs': 'export const words = (text) => text.match(/\\p{L}+/gu) ?? [];\n',
    'words.test.mjs': WORDS_TEST.replace("test('words'", "test.skip('words'"),
  },
};

function testOf(name: string, call: string, expected: string): string {
  return `import assert from 'node:assert/strict';
import test from 'node:test';
import { ${name} } from './${name}.mjs';

test('${name}', () => assert.deepEqual(${call}, ${expected}));
`;
}
