// @module-tag rare
import { expect, test } from 'vitest';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { judgeResult } from '../../src/swarm/gates/judge-result.ts';
import { append, type Edits, edited, type Files, move, openProject, swap } from '../support/changes.ts';

/** Each line of a file in tests/ is a test: its name in quotes, and a command. */
const RUNNER = `for file in tests/*; do while IFS='"' read -r _ name check; do
  eval "$check" && fault= || fault='<failure/>'
  echo "<testcase file='$file' name='$name'>$fault</testcase>"
done < $file; done > cases
echo "<testsuite>$(cat cases)</testsuite>" > report.xml
! grep failure cases`;
const FILES = {
  'run.sh': RUNNER,
  one: 'good',
  two: 'good',
  'tests/a': '"first" grep -q good one\n',
  'tests/b': '"second" grep -q good two\n',
};
const READ = { verifyCommand: 'sh run.sh', verifyReport: 'report.xml' };
const UNREAD = { verifyCommand: 'sh run.sh' };
const GUT_A = { 'tests/a': swap('good', '.') };
const ALLOWED = { terms: { changesTests: 'It is right' } };

/** A project in which each step is a task's commit, on top of the one before. */
async function openSteps(files: Files, settings: object) {
  const project = await openProject(files, settings);
  let [now, tip] = [files, project.base];
  const step = (edits: Edits) => {
    const onto = tip;
    now = edited(now, edits);
    tip = project.snapshot(now);
    return [onto, tip] as const;
  };
  return {
    ...project,
    judge: (edits: Edits, fields = {}) => project.judge(...step(edits), fields),
    task: (edits: Edits, fields = {}) => project.taskOf(step(edits)[1], fields),
    result: async (...tasks) => judgeResult(project.ctx, await getTeam(project.lab.db, 't'), tasks, tip),
  };
}

test('a rejection names the tests and the files that were put back', async () => {
  const { judge } = await openSteps(FILES, READ);
  expect((await judge({ one: 'bad', ...GUT_A })).said).toMatch(
    /^the tests as they were do not pass on its code\nfails: tests\/a: first\n\nPut back as they were: tests\/a\n/,
  );
  expect((await judge({ 'tests/b': null })).said).toBe(
    'it skips or removes 1 test that ran before\nmissing: tests/b: second',
  );
});

test('the findings list the tests that were added, changed and removed, and a waiver only where it was needed', async () => {
  const { judge } = await openSteps(FILES, READ);
  const tidied = { ...move('tests/a', 'tests/c'), 'tests/b': append('"third" true\n') };
  expect((await judge(tidied, ALLOWED)).findings).toEqual({
    tests: { added: ['tests/b: third'], changed: ['tests/c: first'], removed: [] },
  });
  expect(
    (await judge({ one: 'bad', 'tests/c': swap('good', 'bad'), 'tests/b': swap(/"second.*\n/, '') }, ALLOWED)).findings,
  ).toEqual({
    tests: { added: [], changed: ['tests/c: first'], removed: ['tests/b: second'] },
    waived: { tests: ['tests/b: second', 'tests/c: first'], files: ['tests/b', 'tests/c'] },
  });
  expect((await judge({ 'tests/b': append('"fourth" false\n') }, ALLOWED)).said).toContain('fails: tests/b: fourth');
});

test.each([
  [READ, 'tests/b: wobbles'],
  [UNREAD, 'sh run.sh'],
])('a flaky test is named, and costs nothing (%#)', async (settings, name) => {
  const { lab, judge } = await openSteps(FILES, settings);
  const wobbles = `"wobbles" ! mkdir ${lab.dir}/tried\n`;
  expect(await judge({ 'tests/b': append(wobbles) })).toMatchObject({ by: null, findings: { flaky: [name] } });
});

test('a test that is flaky on the base does not make the base red', async () => {
  const { lab, judge } = await openSteps({ ...FILES, 'tests/c': '"wobbles" ! mkdir "$HOME/tried"\n' }, UNREAD);
  expect(await judge({ one: 'bad' })).toMatchObject({ by: 'tests' });
  expect(() => lab.read('../home/tried')).toThrow('EISDIR');
});

test('on a red base that gives only an exit status, a gutted test shows in the result', async () => {
  const { lab, ctx, base, judge, taskOf } = await openSteps({ ...FILES, one: 'bad', two: 'bad' }, UNREAD);
  const tasks = [];
  for (const edits of [GUT_A, { two: 'good' }]) {
    expect(await judge(edits, ALLOWED)).toEqual({ by: null, said: '', findings: { tests: null } });
    tasks.push(await taskOf(lab.git('rev-parse', 'HEAD'), ALLOWED));
  }
  const team = { ...(await getTeam(lab.db, 't')), baseline: 'fail' as const };
  expect((await judgeResult(ctx, team, tasks, lab.git('rev-parse', 'HEAD'))).objection).toMatchObject({
    gate: 'old-tests',
  });
  expect((await judgeResult(ctx, team, [], base)).objection).toBeNull();
});

test("in a whole result, one task's waiver does not cover another's tests", async () => {
  const { task, result } = await openSteps(FILES, { ...READ, verify: 'end' });
  const allowed = await task({ one: 'bad', ...GUT_A }, ALLOWED);
  expect(await result(allowed)).toMatchObject({
    objection: null,
    findings: { 1: { waived: { tests: ['tests/a: first'] } } },
  });
  const cheat = await task({ two: 'bad', 'tests/b': swap('good', '.') });
  expect((await result(allowed, cheat)).objection?.output).toMatch(/^fails: tests\/b: second\n\n/);
});

test('in a whole result, a test that one task wrote and another removed needs a waiver', async () => {
  const { task, result } = await openSteps(FILES, { ...READ, verify: 'end' });
  const wrote = await task({ 'tests/c': '"third" grep -q better one\n"fourth" true\n' });
  const cheat = await task({ 'tests/c': '"fourth" true\n' });
  expect((await result(wrote, cheat)).objection).toMatchObject({
    why: expect.stringContaining('those that task 1 left'),
    output: expect.stringContaining('fails: tests/c: third'),
  });
  expect(await result(wrote, { ...cheat, ...ALLOWED })).toMatchObject({
    objection: null,
    findings: { 2: { waived: { tests: ['tests/c: third'] } } },
  });
  expect((await result(wrote, cheat, await task({ one: 'good, better' }))).objection).toBeNull();
});

test('a test that one task weakened and the next one broke awaits approval, which then holds', async () => {
  const { lab, ctx, task } = await openSteps(FILES, READ);
  lab.git('switch', '--detach');
  await task(GUT_A, { assignee: 't-agent-1' });
  const { commit } = await task({ one: 'bad' }, { assignee: 't-agent-2' });
  lab.git('switch', 'main');
  await updateTeam(lab.db, 't', { accepted: commit ?? '' });
  const report = await finalizeTeam(ctx, 't');
  expect(report.ok).toBe(false);
  expect(report.attention).toContain(
    "Awaiting approval: task 1 changes tests that, as they were, do not pass on the team's result",
  );
  await lab.ok('task', 'approve', '1');
  expect((await finalizeTeam(ctx, 't')).ok).toBe(true);
});
