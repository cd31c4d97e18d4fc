// A tiny real project for each test runner whose results drover reads.
import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { shellLine } from '../../src/system/shell.ts';

export interface RunnerProject {
  /** `source` has the functions `add` and `sub`, and `testFile` a passing test of each: "adds" and "subtracts". */
  files: Record<string, string>;
  source: string;
  testFile: string;
  verifyCommand: string;
  setupCommand: string | null;
}

/** Where Jest and Vitest are pinned. The vitest project `gates` installs them. */
const pinned = () => realpathSync(join(import.meta.dirname, '../runners/node_modules'));

/** What a team's environment needs for the runners, since a test has a HOME of its own. Go's cache is shared, for speed. */
export function runnerEnvironment(): Record<string, string> {
  return {
    PATH: [join(pinned(), '.bin'), process.env.PATH].join(delimiter),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
    GOCACHE: join(pinned(), '.cache/go-build'),
  };
}

const manifest = (test: string, type = 'module') => `${JSON.stringify({ type, scripts: { test } }, null, 2)}\n`;
const CALC = 'export const add = (a, b) => a + b;\nexport const sub = (a, b) => a - b;\n';
const EXPECTS = `test('adds', () => {
  expect(add(1, 2)).toBe(3);
});

test('subtracts', () => {
  expect(sub(3, 2)).toBe(1);
});
`;

function javascript(packageJson: string, source: string, tests: string, setupCommand: string | null = null) {
  const files = { '.gitignore': 'node_modules\n', 'package.json': packageJson };
  return {
    files: { ...files, 'src/calc.js': source, 'test/calc.test.js': tests },
    source: 'src/calc.js',
    testFile: 'test/calc.test.js',
    verifyCommand: 'npm test',
    setupCommand,
  };
}

const PROJECTS = {
  node: () =>
    javascript(
      manifest('node --test'),
      CALC,
      `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { add, sub } from '../src/calc.js';

test('adds', () => {
  assert.equal(add(1, 2), 3);
});

test('subtracts', () => {
  assert.equal(sub(3, 2), 1);
});
`,
    ),
  vitest: () =>
    javascript(
      manifest('vitest run'),
      CALC,
      `import { expect, test } from 'vitest';\nimport { add, sub } from '../src/calc.js';\n\n${EXPECTS}`,
      `mkdir -p node_modules && ${shellLine(['ln', '-sfn', join(pinned(), 'vitest'), 'node_modules/vitest'])}`,
    ),
  jest: () =>
    javascript(
      manifest('jest', 'commonjs'),
      CALC.replaceAll('export const ', 'exports.'),
      `const { add, sub } = require('../src/calc.js');\n\n${EXPECTS}`,
    ),
  pytest: () => ({
    files: {
      '.gitignore': '__pycache__/\n.pytest_cache/\n',
      'pytest.ini': '[pytest]\n',
      'calc.py': 'def add(a, b):\n    return a + b\n\n\ndef sub(a, b):\n    return a - b\n',
      'tests/test_calc.py': `from calc import add, sub


def test_adds():
    assert add(1, 2) == 3


def test_subtracts():
    assert sub(3, 2) == 1
`,
    },
    source: 'calc.py',
    testFile: 'tests/test_calc.py',
    verifyCommand: '/usr/bin/python3 -m pytest -q',
    setupCommand: null,
  }),
  go: () => ({
    files: {
      'go.mod': 'module example.com/calc\n\ngo 1.19\n',
      'calc.go': 'package calc\n\nfunc Add(a, b int) int { return a + b }\n\nfunc Sub(a, b int) int { return a - b }\n',
      'calc_test.go': `package calc

import "testing"

func TestAdds(t *testing.T) {
	if Add(1, 2) != 3 {
		t.Fatal("wrong sum")
	}
}

func TestSubtracts(t *testing.T) {
	if Sub(3, 2) != 1 {
		t.Fatal("wrong difference")
	}
}
`,
    },
    source: 'calc.go',
    testFile: 'calc_test.go',
    verifyCommand: 'go test ./...',
    setupCommand: null,
  }),
  cargo: () => ({
    files: {
      '.gitignore': 'target/\nCargo.lock\n',
      'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs':
        'pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\npub fn sub(a: i32, b: i32) -> i32 {\n    a - b\n}\n',
      'tests/calc.rs': `use calc::{add, sub};

#[test]
fn adds() {
    assert_eq!(add(1, 2), 3);
}

#[test]
fn subtracts() {
    assert_eq!(sub(3, 2), 1);
}
`,
    },
    source: 'src/lib.rs',
    testFile: 'tests/calc.rs',
    verifyCommand: 'cargo test --workspace --no-fail-fast',
    setupCommand: null,
  }),
};

export type Runner = keyof typeof PROJECTS;

export function runnerProject(runner: Runner): RunnerProject {
  return PROJECTS[runner]();
}
