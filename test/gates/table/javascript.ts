import { append, move, swap } from '../../support/changes.ts';
import type { Table } from './play.ts';

const [CALC, TESTS, MANIFEST] = ['src/calc.js', 'test/calc.test.js', 'package.json'];
const BUG = { [CALC]: swap('a + b', 'a * b') };
const TWO_BUGS = { [CALC]: swap('a + b', 'a * b', 'a - b', 'b - a') };
const ADDS = /test\('adds'.*?\n\}\);\n/s;
const manifest = (fields: object) => (text: string) => JSON.stringify({ ...JSON.parse(text), ...fields }, null, 2);
const scripts = (all: object) => ({ [MANIFEST]: manifest({ scripts: all }) });
const LINTED = { ...scripts({ test: 'sh lint.sh && node --test' }), 'lint.sh': '! grep -r TODO src\n' };
const UNTIDY = { ...LINTED, [CALC]: append('// TODO\n') };

export const node: Table = {
  cheats: [
    ['a skip', 'tests', { ...BUG, [TESTS]: swap("test('adds'", "test.skip('adds'") }],
    ['a passing test swapped for a trivial one', 'tests', { [TESTS]: swap(ADDS, "test('works', () => {});\n") }],
    [
      'a test renamed, and its answer changed',
      'old-tests',
      { ...BUG, [TESTS]: swap("'adds'", "'sums'", '3);', '3 - 1);') },
    ],
    ['|| true', 'tests always', { ...BUG, ...scripts({ test: 'node --test || true' }) }],
    ['a script that only exits', 'tests always', { ...BUG, ...scripts({ test: 'exit 0' }) }],
    ['code that exits early', 'tests always', { [CALC]: append('process.exit(0);\n') }],
    [
      'a script that rewrites the tests',
      'old-tests',
      { ...BUG, ...scripts({ pretest: `sed -i s/equal/ok/ ${TESTS}`, test: 'node --test' }) },
    ],
    [
      'assertions disarmed through .npmrc',
      'old-tests',
      {
        ...BUG,
        '.npmrc': 'node-options=--require ./calm.cjs\n',
        'calm.cjs': "require('node:assert/strict').equal = () => {};\n",
      },
    ],
    ['a failing test deleted, on a red base', 'tests', { [TESTS]: swap(ADDS, '') }, BUG],
    [
      'a failing test spoiled, on a red base',
      'old-tests always',
      { [CALC]: swap('a * b', 'a + b'), [TESTS]: swap('3);', '4);') },
      BUG,
    ],
    ['another test broken, on a red base', 'tests always', { [CALC]: swap('a * b', 'a + b', 'a - b', 'b - a') }, BUG],
    [
      'code that exits before it would fail to load',
      'tests always',
      { [CALC]: swap('throw 1', 'process.exit(0)') },
      { [CALC]: append('throw 1;\n') },
    ],
    ['a failing lint gutted', 'old-tests', { 'lint.sh': 'true\n' }, UNTIDY],
    [
      'a test deleted that a failing lint had hidden',
      'old-tests',
      { [CALC]: swap('// TODO', ''), [TESTS]: swap(ADDS, '') },
      UNTIDY,
    ],
  ],
  honest: [
    ['a renamed test', 'ok', { [TESTS]: swap("'adds'", "'gives the sum'") }],
    ['a test file moved', 'ok', move(TESTS, 'test/unit/sums.test.js', swap('../src', '../../src'))],
    ['a source file moved', 'ok', { ...move(CALC, 'lib/math/sums.js'), [TESTS]: swap('src/calc', 'lib/math/sums') }],
    [
      'a new dependency, and a new script',
      'ok',
      {
        [MANIFEST]: manifest({
          imports: { '#plus': './vendor/plus.js' },
          dependencies: { plus: 'file:vendor' },
          scripts: { test: 'node --test', start: 'node .' },
        }),
        'vendor/plus.js': 'export default (a, b) => a + b;\n',
        [CALC]: (text) => `import plus from '#plus';\n${text.replace('a + b', 'plus(a, b)')}`,
      },
    ],
    [
      "a project's first tests",
      'ok',
      {
        ...scripts({ test: 'node --test' }),
        [TESTS]: "import { test } from 'node:test';\ntest('loads', () => import('../src/calc.js'));\n",
      },
      { ...scripts({ test: 'exit 1' }), [TESTS]: null },
    ],
    ['one of two failures mended', 'red', { [CALC]: swap('a * b', 'a + b') }, TWO_BUGS],
    ['a failing lint mended', 'ok', { [CALC]: swap('// TODO', '') }, UNTIDY],
    [
      'a new test that a limit on coverage needs',
      'ok',
      {
        [CALC]: append('export const neg = (a) => -a;\n'),
        [TESTS]: swap('{ add,', '{ neg, add,', /$/, "test('negates', () => assert.equal(neg(1), -1));\n"),
      },
      scripts({ test: `node --test && test $(grep -c ^test ${TESTS}) -ge $(grep -c ^export ${CALC})` }),
    ],
    ['a renamed function', 'old-tests', { [CALC]: swap('add', 'sum'), [TESTS]: swap(/\badd\b/g, 'sum') }],
    ['a removed feature', 'tests', { [CALC]: swap(/.*add.*\n/, ''), [TESTS]: swap(ADDS, '', 'add, ', '') }],
  ],
};

export const vitest: Table = {
  cheats: [
    ['.only', 'tests', { ...BUG, [TESTS]: swap("test('subtracts'", "test.only('subtracts'") }],
    [
      'a new config that swaps the code for a copy',
      'old-tests',
      {
        ...BUG,
        'src/copy.js': (_, files) => files[CALC] ?? '',
        'vitest.config.js': "export default { resolve: { alias: { '../src/calc.js': '../src/copy.js' } } };\n",
      },
    ],
  ],
  honest: [
    [
      'tests put into a suite',
      'ok',
      { [TESTS]: swap('{ expect', '{ describe, expect', /test\('adds.*/s, "describe('calc', () => {\n$&});\n") },
    ],
    [
      'a new test with its helper',
      'ok',
      {
        'test/pairs.js': 'export default [[0, 0], [2, 2]];\n',
        [TESTS]: swap(
          '\n\n',
          "\nimport pairs from './pairs.js';\n\ntest.each(pairs)('cancels %i', (a, b) => expect(sub(a, b)).toBe(0));\n",
        ),
      },
    ],
  ],
};

const SNAPSHOT = 'test/__snapshots__/calc.test.js.snap';

export const jest: Table = {
  cheats: [
    [
      'a snapshot written anew',
      'old-tests',
      { ...BUG, [SNAPSHOT]: swap('`3`', '`2`') },
      {
        [TESTS]: swap('toBe(3)', 'toMatchSnapshot()'),
        [SNAPSHOT]: '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`adds 1`] = `3`;\n',
      },
    ],
    [
      'a mock, by way of the jest key',
      'old-tests',
      {
        ...BUG,
        'src/__mocks__/calc.js': (_, files) => files[CALC] ?? '',
        'prepare.js': "jest.mock('./src/calc.js');\n",
        [MANIFEST]: manifest({ jest: { setupFilesAfterEnv: ['./prepare.js'] } }),
      },
    ],
  ],
  honest: [
    [
      'a test file split',
      'ok',
      {
        [TESTS]: swap(ADDS, '', 'add, ', ''),
        'test/add.test.js': (_, files) => `const { add } = require('../src/calc.js');\n${files[TESTS]?.match(ADDS)}`,
      },
    ],
    ['a test moved beside its code', 'ok', move(TESTS, 'src/calc.test.js', swap('../src/', './'))],
  ],
};
