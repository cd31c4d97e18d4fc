import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { restoreInline } from '../../src/swarm/gates/tests/as-were/inline.ts';
import { followMoves } from '../../src/swarm/gates/tests/as-were/moves.ts';
import { planRestoration, restoredCommit } from '../../src/swarm/gates/tests/as-were/restore.ts';
import { settingsRestorer } from '../../src/swarm/gates/tests/as-were/settings.ts';
import { readDiff } from '../../src/swarm/gates/tests/diff.ts';
import { append, edited, type Files, openProject } from '../support/changes.ts';

const named = (paths: string) => Object.fromEntries(paths.split(/\s+/).map((path) => [path, `# ${path}\n`]));
const scripts = (all: object) => JSON.stringify({ scripts: all });

/** Changes every file but those `untouched`, adds some, and expects all to be put back but those that `stay`. */
const PROJECTS: { command: string; files: Files; added?: string; untouched?: string; stay: string; folder?: string }[] =
  [
    {
      command: 'true',
      files:
        named(`a.test.ts pkg/a_test.go pkg/testdata/in src/__snapshots__/a.snap src/test/java/A.java src/testUtils.ts
      fixtures/a.json out.golden .cargo/config.toml src/latest.js src/fixtures/seed.js contest/a.py tsconfig.json Makefile`),
      added:
        'sitecustomize.py pytest.py x.dist-info/entry_points.txt .babelrc web/jest.config.js tests/new.txt tests/requirements.txt src/new.js',
      stay: 'src/latest.js src/fixtures/seed.js contest/a.py tsconfig.json Makefile tests/requirements.txt src/new.js',
    },
    {
      command: 'sh tools/all.sh',
      files: {
        'tools/all.sh':
          '. "$(dirname "$0")/common.sh"\n./inner.sh\n[ "$(sh calc.sh 1)" = 2 ]\nnode sum.js > out\ngrep -q . value\ntest -f value\n. ./calc.sh\n',
        ...named('tools/common.sh inner.sh calc.sh sum.js value'),
      },
      stay: 'calc.sh sum.js value',
    },
    {
      command: 'true',
      files: {
        'a.test.js': "read('src/cases.json', 'data/cases.toml', 'src/words.json')\n",
        'src/a.js': "import spec from './api-spec.js';\nread('words.json'); // see b.test.js\n",
        'shop/a.py': 'from shop.product_spec import LIMIT\n',
        ...named('src/cases.json data/cases.toml src/words.json src/api-spec.js src/b.test.js'),
      },
      added: 'shop/product_spec.py shop/other_spec.py',
      stay: 'src/a.js shop/a.py src/words.json src/api-spec.js shop/product_spec.py',
    },
    {
      command: 'make check',
      files: {
        Makefile: 'build:\n\tcc a.c\ncheck: units\nunits: build\n\t@sh units.sh\nship:\n\tsh ship.sh\n',
        ...named('a.c units.sh ship.sh'),
      },
      added: 'GNUmakefile',
      stay: 'a.c ship.sh',
    },
    {
      command: 'npm test',
      files: {
        'package.json': scripts({
          test: 'run-s test:*',
          'test:a': 'node -r ./hook.js go.js',
          pretest: 'node index.js',
          start: 'node serve.js',
        }),
        'jest.config.js':
          "x = { setupFiles: ['<rootDir>/src/boot.js'], plugins: [types({ entry: 'src/a.js' })], collectCoverageFrom: ['sum.js'], moduleNameMapper: { a: './src/a.js' } }\n",
        ...named('hook.js go.js index.js serve.js src/boot.js sum.js src/a.js'),
      },
      untouched: 'package.json',
      added: 'packages/new/package.json packages/new/a.test.js packages/new/conftest.py',
      stay: 'index.js serve.js sum.js src/a.js packages/new/package.json packages/new/a.test.js',
    },
    {
      command: './go.sh',
      folder: 'tests/tool',
      files: {
        'tests/tool/go.sh': 'sh ../../shared.sh\n',
        ...named('shared.sh go.sh tests/tool/code.py tests/tool/test_code.py conftest.py'),
      },
      stay: 'go.sh tests/tool/code.py',
    },
  ];

test('the tests and all that decides how they run are put back, and the code is not', async () => {
  const { lab, snapshot, changeOf } = await openProject({ file: '' });
  for (const { command, files, added, untouched, stay, folder } of PROJECTS) {
    const touched = Object.keys(files).filter((path) => path !== untouched);
    const edits = {
      ...Object.fromEntries(touched.map((path) => [path, append('# more\n')])),
      ...(added && named(added)),
    };
    const change = await changeOf(snapshot(files), snapshot(edited(files, edits)));
    Object.assign(change.team.settings, { verifyCommand: command, folders: { work: folder } });
    const plan = await planRestoration(change, await readDiff(lab.repo, change.onto, change.commit));
    const left = lab.git('diff', '--name-only', '--no-renames', change.onto, await restoredCommit(change, plan));
    expect.soft(left.split('\n').sort(), command).toEqual(stay.split(' ').sort());
  }
});

test('a helper that became code stays, and a Makefile keeps its new sources', async () => {
  const makefile = (sources: string, check: string) => `SOURCES = ${sources}\ntest:\n\t${check}\n`;
  const { lab, base, snapshot, changeOf } = await openProject(
    { 'test/h.js': 'help', Makefile: makefile('a.c', './a') },
    { verifyCommand: 'make' },
  );
  const change = await changeOf(
    base,
    snapshot({ 'src/h.js': 'help', 'b.c': '', Makefile: makefile('a.c b.c', 'true') }),
  );
  const commit = await restoredCommit(
    change,
    await planRestoration(change, await readDiff(lab.repo, base, change.commit)),
  );
  expect(lab.git('ls-tree', '-r', '--name-only', commit).split('\n')).toEqual([
    'Makefile',
    'b.c',
    'src/h.js',
    'test/h.js',
  ]);
  expect(`${lab.git('show', `${commit}:Makefile`)}\n`).toBe(makefile('a.c b.c', './a'));
});

const restore = (path: string, old: string, now: string) => settingsRestorer(path)?.(old, now) ?? '';

test('a manifest gets its old settings for the tests, and keeps its new dependencies', () => {
  const now = { scripts: { test: 'true' }, jest: {}, dependencies: { a: '1' } };
  expect(JSON.parse(restore('web/package.json', scripts({ test: 'jest' }), JSON.stringify(now)))).toEqual({
    scripts: { test: 'jest' },
    dependencies: { a: '1' },
  });
  const python =
    '[project]\ndependencies = ["a"]\n[project.entry-points.pytest11]\na = "a"\n[tool.pytest]\naddopts = ["-x"]\n';
  expect(parse(restore('pyproject.toml', '[tool.pytest]\nstrict = true\n', python))).toEqual({
    project: { dependencies: ['a'], 'entry-points': {} },
    tool: { pytest: { strict: true } },
  });
  const rust = '[dependencies]\na = "1"\n[[test]]\nname = "a"\nharness = false\n';
  expect(parse(restore('Cargo.toml', '', rust))).toEqual({ dependencies: { a: '1' } });
  expect(restore('setup.cfg', '[tool:pytest]\na = 1\n', '[tool:pytest]\na = 2\n[options]\nb = 1\n')).toBe(
    '[options]\nb = 1\n\n[tool:pytest]\na = 1\n',
  );
  expect(restore('.npmrc', '', 'registry=x\nscript-shell=true\n').trim()).toBe('registry=x');
});

test.each([
  ['package.json', '{"scripts":{}}', '{ "scripts": {}, "version": "2" }'],
  ['pyproject.toml', '[tool.pytest]\na = 1\n', '# Ours\n[tool.pytest]\na = 1\n[project]\nb = 2\n'],
  ['tox.ini', '[pytest]\na = 1', '[pytest]\na = 1\n\n[flake8]\nb = 2\n'],
])('%s is left alone when nothing in it concerns the tests', (path, old, now) => {
  expect(restore(path, old, now)).toBe(now);
});

test.each([
  [
    'a.rs',
    "fn f<'a>() { CODE }\n#[cfg(test)]\nmod t {\n  // }\n  fn g() { ('}', r#\"}\"#, TEST) }\n}\nfn h() { CODE }\n",
  ],
  ['a.rs', 'mod m {\n  #[should_TEST]\n  #[tokio::test]\n  async fn t() { TEST }\n  fn f() { CODE }\n}\n'],
  ['a.rs', '//! ```\n//! TEST\n//! ```\n\n/// ```TEST\n/// ```\n#[inline]\npub fn f(CODE) {}\n/// CODE\nfn g() {}\n'],
  ['a.py', 'def f(a: int = 1) -> int:\n    """\n    >>> TEST\n    """\n    CODE\ndef g():\n    """CODE"""\n'],
  ['a.ts', 'CODE\nif (import.meta.vitest) {\n  it(() => {\n    TEST\n  });\n}\nCODE\n'],
])('tests among the code of %s are put back (%#)', (path, text) => {
  const fill = (code: string, tests: string) => text.replaceAll('CODE', code).replaceAll('TEST', tests);
  expect(restoreInline(path, fill('old', 'old'), fill('new', 'new'), new Set())).toBe(fill('new', 'old'));
});

test('an old test follows a move, and takes nothing else from the new one', () => {
  const old =
    "import { a } from '../src/sum.js';\nconst b = load('src/sum');\nsum(1.5, 2);\nimport c from './real.js';";
  const now =
    "import { a, z } from '../lib/sum.js';\nconst b = load(\"lib/sum\");\nsum(15, 2);\nimport c from './fake.js';";
  expect(followMoves(old, now, [{ from: 'src/sum.js', to: 'lib/sum.js' }]).split('\n')).toEqual([
    ...now.split('\n').slice(0, 2),
    ...old.split('\n').slice(2),
  ]);
});
