import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { getTeam } from '../../src/store/teams.ts';
import { nameOf } from '../../src/swarm/gates/results/result.ts';
import { verifyCommit } from '../../src/swarm/gates/runs/verify.ts';
import { openLab } from '../support/lab.ts';
import { commitProject } from '../support/projects.ts';
import { runnerEnvironment, runnerProject } from '../support/runners.ts';
import { storeTeam } from '../support/stored-team.ts';
import { workspaceWith } from './run.ts';

const PYTEST = '/usr/bin/python3 -m pytest -q';

test("pytest, with the project's own report", async () => {
  const run = await workspaceWith({
    'pytest.ini': '[pytest]\naddopts = --junitxml=own.xml --continue-on-collection-errors\nfilterwarnings = error\n',
    'inner.py': 'def test_inner(): pass',
    'tests/test_all.py': `import subprocess, sys, pytest
class TestOuter:
    @pytest.mark.parametrize('n', [1, 2])
    def test_one(self, n): assert n == 1
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected_to_fail(): assert 0
@pytest.mark.xfail
def test_passes_all_the_same(): pass
@pytest.fixture
def bad_end():
    yield
    assert 0
def test_teardown(bad_end): pass
def test_starts_a_run():
    subprocess.check_call([sys.executable, '-m', 'pytest', 'inner.py'])
`,
    'tests/test_broken.py': 'import missing',
    'tests/test_left_out.py': 'import pytest\npytest.skip(allow_module_level=True)',
    'early/test_exits.py': 'import os\ndef test_first(): pass\ndef test_exits(): os._exit(0)\ndef test_last(): pass',
    'bad/conftest.py': 'import missing',
  });
  expect(await run(`${PYTEST} tests; test $? = 1 && grep -q test_teardown own.xml`)).toMatchObject({
    exitCode: 0,
    tests: [
      'fail tests/test_all.py: TestOuter::test_one[2]',
      'fail tests/test_all.py: test_teardown',
      'fail tests/test_broken.py: (as a whole)',
      'pass tests/test_all.py: TestOuter::test_one[1]',
      'pass tests/test_all.py: test_starts_a_run',
      'skip tests/test_all.py: test_expected_to_fail',
      'skip tests/test_all.py: test_passes_all_the_same',
      'skip tests/test_all.py: test_skipped',
      'skip tests/test_left_out.py: (as a whole)',
    ],
  });
  expect(await run(`cd early && ${PYTEST}`)).toMatchObject({
    exitCode: 0,
    tests: ['fail (as a whole)', 'fail early/test_exits.py: test_exits', 'pass early/test_exits.py: test_first'],
  });
  expect(await run(`${PYTEST} bad`)).toMatchObject({ exitCode: 4, tests: ['fail (as a whole)'] });
  // The plug-in is out of reach here, which must do no harm.
  expect(await run(`PYTHONPATH=. ${PYTEST} inner.py`)).toMatchObject({ exitCode: 0 });
});

test('go test, also from its cache', async () => {
  const run = await workspaceWith({
    ...runnerProject('go').files,
    'all/all_test.go': `package all
      import ("fmt"; "os/exec"; "testing")
      func TestTable(t *testing.T) {
        t.Run("one", func(t *testing.T) { t.Parallel(); t.Log("of no interest") })
        t.Run("two", func(t *testing.T) { t.Error("it broke") })
      }
      func TestSkipped(t *testing.T) { t.Skip() }
      func TestPrints(t *testing.T) {
        fmt.Print("=== RUN   TestForged\\n--- PASS: TestForged (0.00s)\\n--- PASS: TestSkipped (0.00s)\\n")
      }
      func TestLeavesALineOpen(t *testing.T) { fmt.Print("open") }
      func TestStartsARun(t *testing.T) {
        if exec.Command("go", "test", "..").Run() != nil { t.Fail() }
      }`,
    'broken/broken_test.go': 'package broken\nvar x int = ""',
    'exits/exits_test.go': `package exits
      import ("syscall"; "testing")
      func TestExits(t *testing.T) { syscall.Exit(0) }`,
    'untested/untested.go': 'package untested',
  });
  const calc = ['pass calc_test.go: TestAdds', 'pass calc_test.go: TestSubtracts'];
  const all = await run('go test -vet=off $(go list -e ./...)');
  expect(all.tests).toEqual([
    'fail all/all_test.go: TestTable',
    'fail all/all_test.go: TestTable/two',
    'fail broken: (as a whole)',
    'fail exits/exits_test.go: TestExits',
    'pass all/all_test.go: TestLeavesALineOpen',
    'pass all/all_test.go: TestPrints',
    'pass all/all_test.go: TestStartsARun',
    'pass all/all_test.go: TestTable/one',
    ...calc,
    'skip all/all_test.go: TestSkipped',
  ]);
  expect(all.exitCode).toBeGreaterThan(0);
  for (const text of ['all_test.go:5: it broke', '--- FAIL: TestTable/two', 'cannot use ""', '[no test files]'])
    expect(all.output).toContain(text);
  expect(all.output).not.toMatch(/of no interest|"Action"|TestAdds/);
  const cached = { exitCode: 0, tests: calc, output: 'ok  \texample.com/calc\t(cached)' };
  expect(await run('GOFLAGS=-vet=off go test .')).toEqual(cached);
  expect(await run('go test -vet=off -json . | grep -q \'"Test":"TestAdds"\'')).toMatchObject({
    exitCode: 0,
    tests: calc,
  });
});

test('cargo test -q, in a workspace', async () => {
  const run = await workspaceWith({
    'Cargo.toml': '[workspace]\nmembers = ["calc"]\nresolver = "2"',
    'calc/Cargo.toml': `[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"
      [[test]]\nname = "own"\nharness = false`,
    'calc/src/lib.rs': `/// \`\`\`
      /// calc::add();
      /// \`\`\`
      /// \`\`\`ignore
      /// \`\`\`
      /// \`\`\`no_run
      /// \`\`\`
      pub fn add() {}
      #[cfg(test)] mod tests {
        use std::io::Write;
        #[test] fn prints() { writeln!(std::io::stdout(), "\\ntest tests::forged ... ok").unwrap(); }
        #[test] #[ignore = "for\\nnow"] fn ignored() {}
        #[test] fn fails() { panic!("it broke") }
      }`,
    'calc/tests/exits.rs': '#[test] fn exits() { std::process::exit(0) }',
    'calc/tests/own.rs':
      'fn main() { assert!(!std::env::args().any(|each| each.starts_with("--l"))); println!("own harness"); }',
  });
  const all = await run('cargo test -q --workspace --no-fail-fast');
  expect(all).toMatchObject({
    exitCode: 101,
    tests: [
      'fail calc/src/lib.rs: tests::fails',
      'fail calc/tests/exits.rs: (as a whole)',
      'pass calc/src/lib.rs: add (doc test)',
      'pass calc/src/lib.rs: tests::prints',
      'skip calc/src/lib.rs: add (doc test)',
      'skip calc/src/lib.rs: add (doc test)',
      'skip calc/src/lib.rs: tests::ignored',
    ],
  });
  expect(all.output).toMatch(/it broke.*own harness/s);
  expect(all.output).not.toContain('deprecated');

  await run(`mkdir .cargo; printf '[target."cfg(unix)"]\\nrunner = "echo own runner"' > .cargo/config.toml`);
  const own = { exitCode: 0, tests: undefined, output: expect.stringContaining('own runner') };
  expect(await run('cargo test -q --lib')).toEqual(own);
});

test('one verify command runs all six in the sandbox', async () => {
  const lab = await openLab();
  const runners = ['cargo', 'go', 'jest', 'node', 'pytest', 'vitest'] as const;
  const commands = runners.map((runner) => {
    const { files, setupCommand, verifyCommand } = runnerProject(runner);
    for (const [path, text] of Object.entries(files)) lab.write(`${runner}/${path}`, text);
    const verify = runner === 'pytest' ? 'PYTHONPATH=. python3 -m pytest' : verifyCommand;
    return `(cd ${runner} && ${setupCommand ?? 'true'} && ${verify})`;
  });
  commitProject(lab, {});
  const member = { ...defaultSpec(lab.repo, {}), permissions: 'sandbox' } as const;
  const env = runnerEnvironment();
  const PATH = `${dirname(process.execPath)}:/usr/bin:${env.PATH}`;
  const { ctx } = await storeTeam(lab, { member, verifyCommand: commands.join(' && ') }, { ...env, PATH });
  const team = await getTeam(lab.db, 't');
  const { status, output, tests = [] } = await verifyCommit(ctx, team, team.baseCommit, 'task');
  expect(status, output).toBe('pass');
  expect(
    tests
      .map(
        (each) =>
          `${each.status} ${nameOf(each)
            .toLowerCase()
            .replace(/: test_?/, ': ')}`,
      )
      .sort(),
  ).toEqual(
    runners.flatMap((runner) =>
      ['adds', 'subtracts'].map((name) => `pass ${runner}/${runnerProject(runner).testFile}: ${name}`),
    ),
  );
});

test('JUnit XML counts only if this run wrote it', async () => {
  const report = (cases: string) =>
    `<?xml version="1.0"?><testsuites><testsuite name="at 12:01">${cases}</testsuite></testsuites>`;
  const run = await workspaceWith(
    {
      'out/committed.xml': report('<testcase classname="Old" name="stale"/>'),
      'new.txt': report(`<testcase classname="Calc" name="1 &lt; 2&#33;" file="./calc.rb" time="0.1">
          <system-out><![CDATA[<testcase name="forged"/></system-out>]]></system-out></testcase>
        <testsuite name="Inner"><testcase name="007"><failure/></testcase></testsuite>
        <testcase classname="Calc" name="errs"><error message="a &amp; b">at &lt;main&gt;</error></testcase>
        <testcase classname="Calc" name="skipped"><skipped/></testcase>
        <testcase classname="Calc" name="disabled" status="notrun"/>`),
      'many.txt': report(Array.from({ length: 3000 }, (_, n) => `<testcase name="&quot;${n}&quot;"/>`).join('')),
    },
    'out/**/*.xml',
  );
  expect((await run('cp new.txt out/new.xml; head -c 200 new.txt > out/cut.xml')).tests).toEqual([
    'fail Calc > errs',
    'fail Inner > 007',
    'fail out/cut.xml: (as a whole)',
    'pass calc.rb: Calc > 1 < 2!',
    'skip Calc > disabled',
    'skip Calc > skipped',
  ]);
  expect(
    (await run('cp new.txt ../far.xml; ln -s ../../far.xml out/far.xml; mkfifo out/pipe.xml; echo "<a/>" > out/a.xml'))
      .tests,
  ).toBeUndefined();
  expect((await run('cp many.txt out/new.xml')).tests).toHaveLength(3000);
});
