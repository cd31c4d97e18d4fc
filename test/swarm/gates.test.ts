// @module-tag rare
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { removeAgent } from '../../src/agents/lifecycle/lifecycle.ts';
import { pendingMessages } from '../../src/store/messages.ts';
import { getTask } from '../../src/store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../src/store/teams.ts';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { verifyAttempt } from '../../src/swarm/gates/accept.ts';
import { verifyBase } from '../../src/swarm/gates/baseline.ts';
import { finishTask } from '../../src/swarm/gates/done.ts';
import { finishRelease } from '../../src/swarm/tasks/release.ts';
import { attachWatchdog } from '../../src/swarm/team/watching.ts';
import { eventually, openLab } from '../support/lab.ts';
import { stepTeam } from '../support/stored-team.ts';

/** Worker 1 has the task a, and a second worker, if it is asked for, has b. Verify fails on a file named `bad`. */
async function openTeam({ workers = 1, ...settings } = {}) {
  const lab = await openLab();
  const team = await stepTeam(lab, ['a', 'b'].slice(0, workers), {
    workers,
    verify: 'each',
    verifyCommand: '! ls bad',
    ...settings,
  });
  await team.begin();
  const { ctx } = team;
  const attempt = async (id) => (await team.attempts()).find(({ task }) => task === id);
  return {
    ...team,
    attempt,
    stored: () => getTeam(lab.db, 't'),
    submit(id, files) {
      team.commit(id === 'a' ? 1 : 2, files);
      return finishTask(ctx, { id }, {});
    },
    /** The watchdog's step, and the task after it. */
    async judge(id) {
      await verifyAttempt(ctx, await attempt(id));
      return getTask(lab.db, 't', id);
    },
    async checkBase() {
      await updateTeam(lab.db, 't', { baseline: null });
      await verifyBase(ctx, await getTeam(lab.db, 't'));
    },
    /** From now on the set-up runs `script` in the lab's folder. */
    setUp: (script) => changeSettings(lab.db, 't', { setupCommand: `cd ${lab.dir}; ${script}` }),
  };
}

test('only the watchdog accepts work, and a conflict that arose meanwhile goes back to the worker', async () => {
  const { lab, submit, judge, stored } = await openTeam({ workers: 2, verify: 'end' });
  expect(await submit('a', { file: 'a' })).toMatchObject({ status: 'verifying' });
  expect(await submit('b', { file: 'b' })).toMatchObject({ status: 'verifying' });
  expect((await stored()).accepted).toBe(lab.git('rev-parse', 'main'));
  expect([(await judge('a')).status, (await judge('b')).status]).toEqual(['done', 'in_progress']);
  await expect(submit('b', { more: '' })).rejects.toThrow('conflicts with work that is already accepted, in: file');
  const { sentBack } = await lab.json('report');
  expect(sentBack).toMatchObject(Array(2).fill({ task: 'b', agent: 't-agent-2', gate: 'merge' }));
});

const NOT_BOTH = 'if test -f left -a -f right; then echo they clash; exit 1; fi';

test('of two tasks that fail only together the second goes back, and what each gate saw is stored', async () => {
  const { lab, submit, judge } = await openTeam({ workers: 2, verifyCommand: NOT_BOTH });
  await submit('a', { left: '' });
  await submit('b', { right: '' });
  expect([(await judge('a')).status, (await judge('b')).status]).toEqual(['done', 'in_progress']);
  expect((await pendingMessages(lab.db, 't-agent-2')).at(-1)?.text).toMatch(/not accepted.*they clash/s);
  const first = ['change', 'measure', 'merge'].map((gate) => ({ gate, kind: 'pass' }));
  expect((await lab.journal()).flatMap(({ detail }) => detail?.gates ?? [])).toMatchObject([
    ...[
      ...first,
      { gate: 'tests', kind: 'pass', evidence: { command: NOT_BOTH, exitCode: 0 } },
      { gate: 'old-tests', kind: 'pass' },
    ],
    ...[...first, { gate: 'tests', kind: 'reject', evidence: { exitCode: 1, output: 'they clash' } }],
  ]);
});

test('with --verify end, that pair is accepted and the report says fail', async () => {
  const { ctx, submit, judge } = await openTeam({ workers: 2, verifyCommand: NOT_BOTH, verify: 'end' });
  await submit('a', { left: '' });
  await submit('b', { right: '' });
  expect([(await judge('a')).status, (await judge('b')).status]).toEqual(['done', 'done']);
  expect(await finalizeTeam(ctx, 't')).toMatchObject({ ok: false, verify_status: 'fail' });
});

test('a hand-in outlives its removed worker: it is accepted, or goes back to the pool with its work saved', async () => {
  const { lab, ctx, submit, judge, stop, attempt, attempts, stored } = await openTeam({ workers: 2 });
  await submit('a', { good: '' });
  await submit('b', { bad: 'mine' });
  await stop();
  for (const name of ['t-agent-1', 't-agent-2']) await removeAgent(ctx, name);
  expect(await judge('a')).toMatchObject({ status: 'done', assignee: 't-agent-1' });
  expect(await judge('b')).toMatchObject({ status: 'open', reason: expect.stringContaining('t-agent-2 was removed') });
  await finishRelease(ctx, await stored(), await attempt('b'));
  expect(lab.git('show', `${(await getTask(lab.db, 't', 'b')).saved}:bad`)).toBe('mine');
  expect(await attempts()).toEqual([]);
});

test.each([
  ['once', 'test -e tried || { touch tried; false; }', 'pass'],
  ['for a while', 'test -e mended', 'not_run'],
])('a set-up that fails %s on the base leaves each task verified, and the base unblamed', async (_, script, first) => {
  const { lab, ctx, setUp, checkBase, stored, submit, judge, accept } = await openTeam();
  await setUp(script);
  await checkBase();
  expect((await stored()).baseline).toBe(first);
  lab.write('../mended', '');
  await submit('a', { bad: '' });
  expect((await judge('a')).status).toBe('in_progress');
  await accept('c', 1, { bad: 'worse' });
  const report = await finalizeTeam(ctx, 't');
  expect([report.verify_status, report.attention.join()]).toEqual(['fail', expect.not.stringContaining('on the base')]);
});

test('a base that turns out to fail only when a task does costs that task nothing', async () => {
  const { lab, submit, judge, stored } = await openTeam({ verifyCommand: 'false' });
  await updateTeam(lab.db, 't', { baseline: 'not_run' });
  await submit('a', { a: '' });
  expect([(await judge('a')).status, (await stored()).baseline]).toEqual(['done', 'fail']);
});

test("a set-up that fails is the worker's fault only if it works on the base", async () => {
  const { lab, submit, judge, attempt, stored } = await openTeam();
  await changeSettings(lab.db, 't', { setupCommand: `test ! -e broken && test -e ${lab.dir}/online` });
  await submit('a', { broken: '' });
  await expect(judge('a')).rejects.toThrow('cannot be run on the base either');
  expect(await attempt('a')).toMatchObject({ phase: 'verifying', rejections: 0 });
  lab.write('../online', '');
  await judge('a');
  expect([await attempt('a'), await stored()]).toMatchObject([
    { phase: 'working', rejections: 1 },
    { baseline: 'pass' },
  ]);
});

test.runIf(process.platform === 'linux')('a sandbox that does not start is no failed verify', async () => {
  const { lab, submit, judge, attempt, checkBase, stored } = await openTeam();
  // In bubblewrap's place: it runs git as it is, and fails for the project's commands while `broken` exists.
  const broken = lab.write('../broken', '');
  const script = `case "$*" in *'exec 2>&1'*) test -e ${broken} && { echo 'bwrap: no namespace' >&2; exit 1; } ;; esac
    while [ "$1" != -- ]; do shift; done; shift; exec "$@"`;
  lab.write('../fake/bwrap', `#!/bin/sh\n${script}\n`, 0o755);
  vi.stubEnv('PATH', `${join(lab.dir, 'fake')}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  await submit('a', { a: '' });
  await changeSettings(lab.db, 't', { member: defaultSpec(lab.repo, { permissions: 'sandbox' }) });

  await expect(judge('a')).rejects.toThrow('the sandbox did not start');
  expect(await attempt('a')).toMatchObject({ phase: 'verifying', rejections: 0 });
  expect((await lab.journalled('gate-error')).detail.gates.at(-1)).toMatchObject({ gate: 'tests', kind: 'error' });
  await checkBase();
  expect((await stored()).baseline).toBe('not_run');
  rmSync(broken);
  expect((await judge('a')).status).toBe('done');
});

test.each(['the base', 'a task'])('a result for %s is dropped if --verify-cmd has changed meanwhile', async (what) => {
  const { lab, ctx, submit, judge, checkBase, stored, attempt } = await openTeam();
  const verifyCommand = `touch ${lab.dir}/begun; until test -f ${lab.dir}/go; do sleep 0.05; done`;
  await changeSettings(lab.db, 't', { verifyCommand });
  await submit('a', { a: '' });
  const running = what === 'a task' ? judge('a') : checkBase();
  await eventually(() => lab.read('../begun'));
  await attachWatchdog(ctx, 't', { verifyCommand: 'false', env: lab.env, socket: lab.env.DROVER_TMUX_SOCKET });
  // That started a tmux server for the team's log from this process, where the lab would not find it.
  lab.tmux('kill-server');
  lab.write('../go', '');
  await running;
  // It waits for the base's verify with the new command.
  await judge('a');
  expect([(await stored()).baseline, (await attempt('a'))?.phase]).toEqual([null, 'verifying']);
});
