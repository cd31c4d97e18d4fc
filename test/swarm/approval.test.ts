// @module-tag rare
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { permit } from '../../src/agents/permit.ts';
import { readHerd } from '../../src/reports/herd.ts';
import { getTask, updateTask } from '../../src/store/tasks.ts';
import { changeSettings, updateTeam } from '../../src/store/teams.ts';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { mergeWorktrees } from '../../src/swarm/finish/merge-worktrees.ts';
import { waitForSwarm } from '../../src/swarm/finish/wait.ts';
import { verifyAttempt } from '../../src/swarm/gates/accept.ts';
import { finishTask } from '../../src/swarm/gates/done.ts';
import { readSource } from '../../src/swarm/sources/index.ts';
import { addTask } from '../../src/swarm/team/edit-tasks.ts';
import { skipTask } from '../../src/swarm/team/planning.ts';
import { handIn } from '../support/hand-in.ts';
import { type Lab, openLab } from '../support/lab.ts';
import { addRemote } from '../support/scripted-gh.ts';
import { stepTeam, storeTeam } from '../support/stored-team.ts';

const expecting = (value: number) => `test "$(cat value)" = ${value}\n`;
const CHANGED = { value: '2', 'test.sh': expecting(2) };

/** A project whose one test wants `value` to be 1. */
async function project() {
  const lab = await openLab();
  lab.write('value', '1');
  lab.write('test.sh', expecting(1));
  lab.git('add', '-A');
  lab.git('commit', '--quiet', '-m', 'Start');
  return lab;
}

const merge = (ctx, force = false) => mergeWorktrees(ctx, 't', { delete: false, force, tell() {} });
const mailOf = async (lab: Lab) => (await lab.db.selectFrom('messages').select('text').execute()).at(-1)?.text;

describe('a declared change to the tests', () => {
  async function declared(lab: Lab, settings: object, env = {}) {
    const team = await stepTeam(lab, ['a'], { verifyCommand: 'sh test.sh', ...settings }, env);
    await team.begin();
    team.commit(1, CHANGED);
    await finishTask(team.asWorker, { id: 'a' }, { summary: 'Now 2', changesTests: 'the value is now 2' });
    for (const attempt of await team.attempts()) await verifyAttempt(team.ctx, attempt);
    await team.stop();
    return team;
  }

  test('awaits approval everywhere, as no failure, and approving after shutdown makes it ok', async () => {
    const lab = await project();
    const gh = addRemote(lab);
    const { ctx, read } = await declared(lab, { verify: 'each', autoPr: true }, gh.env);
    const report = await finalizeTeam(ctx, 't');
    expect(report).toMatchObject({ ok: false, awaiting_approval: true, verify_status: 'pass' });
    expect(report.approvals).toMatchObject([{ task: 'a', by: 't-agent-1', files: ['test.sh'] }]);
    const [markdown, body] = [read('shared/finalize-report.md'), read('shared/pull-request.md')];
    for (const text of [markdown, body]) {
      expect(/^## .*/m.exec(text)?.[0]).toBe('## Awaiting approval');
      expect(text).toContain(`-${expecting(1)}+${expecting(2)}`);
      expect(text).toContain('t-agent-1 says: "Now 2"');
      expect(text).toContain('2 files, +2 -2');
    }
    expect(gh.creations()).toHaveLength(1);
    const waited = await lab.drover(['swarm', 'wait', 't']);
    expect(waited).toMatchObject({ status: 1, stdout: expect.stringContaining('awaiting approval of task a') });
    const { needs } = await readHerd({ ...ctx, context: async () => ctx });
    expect(needs).toMatchObject([{ title: 'Team t is awaiting approval', command: 'drover task approve a --team t' }]);
    for (const text of [markdown, body, waited.stdout, await lab.ok('swarm', 'status', 't'), await lab.ok('report')])
      expect(text).not.toMatch(/fail|ready|success|needs attention/i);
    await expect(merge(ctx)).rejects.toThrow('team t is awaiting approval');

    await updateTeam(lab.db, 't', { status: 'shutdown' });
    expect(await lab.json('task', 'approve', 'a')).toMatchObject({ team: 't', ok: true });
    expect(await waitForSwarm(ctx, 't', 0)).toMatchObject({ ok: true });
    expect(read('shared/finalize-report.md')).toMatch(/Ready for review.*a person approved that it changes/s);
    expect(readFileSync(join(lab.dir, 'gh/calls'), 'utf8')).toMatch(/^pr comment /m);
    expect(read('shared/pull-request.md')).not.toMatch(/awaiting/i);
    expect(await merge(ctx)).toMatchObject({ commits: 1, warnings: [] });
  });

  test('is found by a merge under --verify end, which --force passes with a warning', async () => {
    const { ctx } = await declared(await project(), { verify: 'end' });
    await expect(merge(ctx)).rejects.toThrow('awaiting approval');
    expect((await merge(ctx, true)).warnings).toEqual(['These tasks have not been approved: a.']);
  });

  test('needs none if the plan allowed it, and is not accepted at the end if nobody did', async () => {
    const lab = await project();
    const { ctx, read } = await declared(lab, { verify: 'end' });
    await updateTask(lab.db, 't', 'a', { declared: null });
    expect(await finalizeTeam(ctx, 't')).toMatchObject({
      ok: false,
      awaiting_approval: false,
      objection: { gate: 'old-tests' },
    });
    expect(read('shared/finalize-report.md')).toContain('The result is not accepted: the tests as they were');
    await expect(merge(ctx)).rejects.toThrow('did not pass the gates');
    await updateTask(lab.db, 't', 'a', { terms: { changesTests: 'it is to be 2' } });
    expect(await finalizeTeam(ctx, 't')).toMatchObject({ ok: true, approvals: [] });
    await updateTask(lab.db, 't', 'a', { terms: null });
    await changeSettings(lab.db, 't', { gatesOff: ['old-tests'] });
    expect((await finalizeTeam(ctx, 't')).summary).toContain('Gates turned off: old-tests.');
  });
});

test("an agent's skip needs a reason and approval, and the pull request's title leaves it out", async () => {
  const lab = await openLab();
  const gh = addRemote(lab);
  const { ctx, asWorker, accept, setWorkers, task } = await stepTeam(lab, ['a'], { autoPr: true }, gh.env);
  await accept('b', 2, { 'b.txt': 'b' });
  await task('c', { status: 'open' });
  await setWorkers({ wanted: 'running', state: 'idle' });
  await lab.db.updateTable('agents').set({ slot: 0 }).where('name', '=', 't-agent-1').execute();
  await expect(skipTask(asWorker, { id: 'a' })).rejects.toThrow('say why with --reason');
  await skipTask(asWorker, { id: 'a' }, 'too hard');
  await skipTask(ctx, { id: 'c' });
  const report = await finalizeTeam(ctx, 't');
  expect(report).toMatchObject({ ok: false, awaiting_approval: true });
  expect(report.attention).toEqual(['Awaiting approval: task a was given up by t-agent-1: "too hard"']);
  expect(gh.creations()).toEqual([expect.stringContaining('--title swarm t: Do b --body')]);

  expect((await lab.drover(['task', 'approve', 'a', 'b'])).stderr).toContain('task b needs no approval');
  expect((await getTask(lab.db, 't', 'a')).approval?.approvedAt).toBeNull();
  expect(await lab.json('task', 'approve', 'a')).toMatchObject({ ok: true });
});

test('no agent approves, allows a change to tests, turns a gate off, or finishes for a worker', async () => {
  const lab = await openLab();
  const member = { ...defaultSpec(lab.repo, {}), permissions: 'ask' as const };
  const { asWorker, setWorkers } = await stepTeam(lab, ['a'], { member });
  await setWorkers({ wanted: 'running' });
  await lab.db.updateTable('agents').set({ slot: 0 }).where('name', '=', 't-agent-3').execute();
  for (const [command, ...flags] of [
    ['task approve'],
    ['task add', 'changes-tests'],
    ['task done', 'no-changes'],
    ['swarm create', 'gate-off'],
    ['swarm attach-watchdog', 'gate-off'],
  ])
    await expect(permit(lab.db, { name: 't-agent-3', generation: 1 }, { command, flags })).rejects.toThrow(
      /person|may not/,
    );
  await expect(addTask(asWorker, 't', { title: 'x', verify: 'touch x' })).rejects.toThrow('is for a person');
  const file = lab.write('../plan.md', '- [ ] a: A\n  changes-tests: I say so\n  verify: true\n');
  const { tasks } = await readSource(asWorker, { kind: 'plan', file }, lab.repo, lab.env);
  expect(tasks[0]?.terms).toEqual({ verify: 'true' });
});

test.each([
  { settings: { watchdog: false, verifyCommand: 'false' }, ok: false, says: 'verify FAILED' },
  { settings: { watchdog: false }, ok: true, says: 'verify passed' },
  { settings: { watchdog: false, verifyCommand: null }, ok: true, says: 'nothing was verified' },
  { settings: { watchdog: false, verifyCommand: null, untested: undefined }, ok: false, says: 'no person chose' },
])('swarm wait with $settings says "$says"', async ({ settings, ok, says }) => {
  const { ctx, accept } = await storeTeam(await openLab(), settings);
  await accept('a', 1, { 'a.txt': 'a' });
  expect(await waitForSwarm(ctx, 't', 0)).toEqual({ ok, summary: expect.stringContaining(says) });
});

describe("a task's own check", () => {
  async function checked(verify: string, settings: object) {
    const lab = await project();
    const team = await stepTeam(lab, ['a'], { verifyCommand: null, ...settings });
    await updateTask(lab.db, 't', 'a', { terms: { verify } });
    await team.begin();
    return team;
  }

  test('holds for --no-changes and with no verify command, and its script cannot be bent', async () => {
    const { lab, commit } = await checked('sh test.sh && grep -q done notes', { verify: 'each' });
    expect((await handIn(lab, 'a', { noChanges: true })).status).toBe('in_progress');
    expect(await mailOf(lab)).toMatch(/its own check, `sh test.sh && grep -q done notes`, fails.*notes.*task block/s);
    commit(1, { ...CHANGED, notes: 'done' });
    expect((await handIn(lab, 'a')).status).toBe('in_progress');
    expect(await mailOf(lab)).toContain('passes only because test.sh was changed');
    expect(await handIn(lab, 'a', { changesTests: 'why' })).toMatchObject({
      status: 'done',
      approval: { approvedAt: null },
    });
  });

  test('is not passed by a test that is skipped, and quotes a failure that came early', async () => {
    const { lab, commit } = await checked('node --test --test-reporter=tap a.test.cjs', { verify: 'each' });
    const tests = (body: string) => ({ 'a.test.cjs': `const { test } = require('node:test');\n${body}\n` });
    commit(1, tests("test.skip('a', () => {});"));
    expect((await handIn(lab, 'a')).status).toBe('in_progress');
    expect(await mailOf(lab)).toContain('runs no test that is not skipped');
    commit(1, tests("test('a', () => { throw Error('the cause'); });\nfor (let n = 0; n < 40; n++) test('b' + n);"));
    expect((await handIn(lab, 'a')).status).toBe('in_progress');
    expect(await mailOf(lab)).toMatch(/not ok 1 - a.*the cause.*…/s);
  });

  test('runs on the result under --verify end', async () => {
    const { lab, ctx, commit } = await checked('test -f wanted', { verify: 'end' });
    commit(1, { other: '' });
    expect((await handIn(lab, 'a')).status).toBe('done');
    const { ok, summary } = await finalizeTeam(ctx, 't');
    expect([ok, summary]).toEqual([false, expect.stringContaining('the check of task a, `test -f wanted`, fails')]);
  });
});
