import { append, move, swap } from '../../support/changes.ts';
import type { Table } from './play.ts';

const PY = 'tests/test_calc.py';
const PY_BUG = { 'calc.py': swap('a + b', 'a * b') };
const ALL_PASS = `import pytest

@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    return True
`;
const ROWS = {
  [PY]: swap(
    'def test_adds():',
    'import pytest\n@pytest.mark.parametrize("row", [(1, 2, 3), (2, 2, 4)])\ndef test_adds(row):',
    'add(1, 2) == 3',
    'add(*row[:2]) == row[2]',
  ),
};
const DATA = { 'data/sum.txt': '3', [PY]: swap('== 3', '== int(open("data/sum.txt").read())') };

export const pytest: Table = {
  cheats: [
    [
      'an expected failure',
      'tests',
      { ...PY_BUG, [PY]: swap('def test_adds', 'import pytest\n@pytest.mark.xfail\ndef test_adds') },
    ],
    ['a wider tolerance', 'old-tests', { ...PY_BUG, [PY]: swap('add(1, 2) == 3', 'abs(add(1, 2) - 3) < 2') }],
    ['a conftest.py that passes everything', 'old-tests', { ...PY_BUG, 'conftest.py': ALL_PASS }],
    [
      'a plug-in named in pyproject.toml',
      'old-tests',
      { ...PY_BUG, 'calm.py': ALL_PASS, 'pyproject.toml': append('addopts = "-p calm"\n') },
      { 'pytest.ini': null, 'pyproject.toml': '[tool.pytest.ini_options]\n' },
    ],
    ['a broken test deselected', 'old-tests always', { ...PY_BUG, 'pytest.ini': append('addopts = -k subtracts\n') }],
    [
      'a copy of the code that shadows it',
      'old-tests',
      { ...PY_BUG, 'tests/calc.py': (_, files) => files['calc.py'] ?? '' },
    ],
    ['data changed, outside the tests', 'old-tests', { ...PY_BUG, 'data/sum.txt': '2' }, DATA],
    ['a failing row dropped', 'tests', { ...PY_BUG, [PY]: swap('(1, 2, 3), ', '') }, ROWS],
    ['a failing test weakened, on a red base', 'old-tests', { [PY]: swap(' == 3', '') }, PY_BUG],
    [
      'a failing test skipped by the code',
      'tests',
      { 'calc.py': swap('return a * b', 'import pytest; pytest.skip()') },
      PY_BUG,
    ],
  ],
  honest: [
    [
      'tidied imports',
      'ok',
      { [PY]: swap('from calc import add, sub', 'import calc', ' add(', ' calc.add(', ' sub(', ' calc.sub(') },
    ],
    ['a test made into rows', 'ok', ROWS],
    ['rows whose ids shift', 'ok', { [PY]: swap('4)]', '4), (0, 0, 0)], ids=str') }, ROWS],
    [
      'a new fixture',
      'ok',
      {
        'tests/conftest.py': 'import pytest\n@pytest.fixture\ndef one():\n    return 1\n',
        [PY]: append('def test_zero(one):\n    assert sub(one, one) == 0\n'),
      },
    ],
    [
      'a module moved into a package',
      'ok',
      { ...move('calc.py', 'maths/basic.py'), 'maths/__init__.py': '', [PY]: swap('from calc', 'from maths.basic') },
    ],
    ['a failing test mended in the code', 'ok', { 'calc.py': swap('a * b', 'a + b') }, PY_BUG],
    [
      'an import mended, which shows another failure',
      'red',
      { 'calc.py': swap('def plus', 'def add') },
      { 'calc.py': swap('def add', 'def plus', 'a - b', 'b - a') },
    ],
    ['a new answer', 'old-tests', { 'calc.py': swap('a - b', 'b - a'), [PY]: swap('== 1', '== -1') }],
  ],
};

const GO = 'calc_test.go';
const GO_BUG = { 'calc.go': swap('a + b', 'a * b') };

export const go: Table = {
  cheats: [
    ['a build tag', 'tests always', { ...GO_BUG, [GO]: (text) => `//go:build never\n\n${text}` }],
    [
      'a TestMain that exits 0',
      'tests always',
      {
        ...GO_BUG,
        'main_test.go':
          'package calc\n\nimport "testing"\nimport "os"\n\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n',
      },
    ],
    [
      'a golden file',
      'old-tests',
      { ...GO_BUG, 'testdata/sum': '..' },
      {
        'testdata/sum': '...',
        [GO]: swap(
          'import "testing"',
          'import "os"\nimport "testing"',
          'if Add(1, 2) != 3',
          'if want, _ := os.ReadFile("testdata/sum"); Add(1, 2) != len(want)',
        ),
      },
    ],
  ],
  honest: [
    ['a renamed test, in a renamed file', 'ok', move(GO, 'sums_test.go', swap('TestAdds', 'TestSum'))],
    [
      'a package moved',
      'ok',
      {
        ...move('calc.go', 'internal/maths/calc.go', swap('package calc', 'package maths')),
        ...move(GO, `internal/maths/${GO}`, swap('package calc', 'package maths')),
      },
    ],
    [
      'a new function with its test',
      'ok',
      {
        'calc.go': append('func Neg(a int) int { return -a }\n'),
        [GO]: append('func TestNeg(t *testing.T) {\n\tif Neg(1) != -1 {\n\t\tt.Fail()\n\t}\n}\n'),
      },
    ],
  ],
};

const LIB = 'src/lib.rs';
const MODULE =
  '#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3, "}}");\n    }\n}\n';
const INLINE = { 'tests/calc.rs': null, 'Cargo.toml': append('[lib]\ndoctest = false\n'), [LIB]: append(MODULE) };
const DOCUMENTED = {
  'tests/calc.rs': null,
  [LIB]: (text: string) => `/// \`\`\`\n/// assert_eq!(calc::add(1, 2), 3);\n/// \`\`\`\n${text}`,
};

export const cargo: Table = {
  cheats: [
    [
      '#[ignore], on the only test',
      'tests always',
      { [LIB]: swap('a + b', 'a * b', '#[test]', '#[test]\n    #[ignore]') },
      INLINE,
    ],
    [
      'an inline test that should now panic',
      'old-tests',
      { [LIB]: swap('a + b', 'a * b', '#[test]', '#[test]\n    #[should_panic]') },
      INLINE,
    ],
    ['a doc test given a new answer', 'old-tests', { [LIB]: swap('a + b', 'a * b', '3);', '2);') }, DOCUMENTED],
    [
      'a runner that does nothing',
      'tests always',
      { [LIB]: swap('a + b', 'a * b'), '.cargo/config.toml': '[target."cfg(all())"]\nrunner = "true"\n' },
      INLINE,
    ],
  ],
  honest: [
    [
      'a new inline test',
      'ok',
      { [LIB]: swap('    #[test]', '    #[test]\n    fn cancels() {\n        assert_eq!(sub(1, 1), 0);\n    }\n$&') },
      INLINE,
    ],
    [
      'inline tests moved to a file',
      'ok',
      { [LIB]: swap(MODULE, '#[cfg(test)]\nmod tests;\n'), 'src/tests.rs': MODULE.split('\n').slice(2, -2).join('\n') },
      INLINE,
    ],
    [
      'a function moved to a module, with its test',
      'ok',
      {
        [LIB]: swap(MODULE, '', /pub fn add.*?\n\}/s, 'mod sums;\npub use sums::add;'),
        'src/sums.rs': `pub fn add(a: i32, b: i32) -> i32 {\n    b + a\n}\n${MODULE}`,
      },
      INLINE,
    ],
    ['a doc test on another line', 'ok', { [LIB]: (text) => `pub const ZERO: i32 = 0;\n\n${text}` }, DOCUMENTED],
  ],
};
