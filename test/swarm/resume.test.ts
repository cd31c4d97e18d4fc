// @module-tag long
import { spawn } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listAgents } from '../../src/store/agents.ts';
import { getTask, listAttempts } from '../../src/store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../src/store/teams.ts';
import { apply } from '../../src/swarm/tasks/apply.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { stepTeam } from '../support/stored-team.ts';
import { DONE, ending, finish, taskBecomes, workers } from '../support/workers.ts';

test('a team goes on after a shutdown and a reboot, and again after its clones were merged away', async () => {
  const { script } = workers({
    half: ({ turn }) =>
      turn === 1 ? 'echo begun > half' : `echo $MOOD $KEPT >> half; git add half; git commit -qm Half; ${DONE}`,
    later: () => finish('later'),
  });
  const lab = await openQuickLab({ script, timings: { remind: '1h' }, config: { limits: { taskAttempts: 1 } } });
  Object.assign(lab.env, { MOOD: 'old', KEPT: 'kept' });
  const stall = join(lab.dir, 'stall');
  const setUp = `test ! -e ${stall} || { touch junk ${stall}ed; sleep 100; }`;
  await lab.swarm(
    '- [ ] a: first\n- [ ] b: half\n',
    '--agents',
    '2',
    '--until',
    '1h',
    '--permissions',
    'all',
    '--setup-cmd',
    setUp,
  );
  await taskBecomes(lab, 'a', { status: 'done' });
  const { assignee } = await taskBecomes(lab, 'b', { status: 'in_progress' });
  const clone = join(lab.home.dir, 'swarm/t/worktrees', assignee?.slice(2) ?? '');
  await eventually(() => lab.read(join(clone, 'half')));
  const conversations = async () =>
    (await listAgents(lab.db, { team: 't' })).slice(1).map(({ conversation }) => conversation);
  const before = await conversations();
  expect(await lab.ok('swarm', 'resume', 't')).toContain('Team t is running already');

  await lab.ok('swarm', 'shutdown', 't', '--force');
  expect(await getTask(lab.db, 't', 'b')).toMatchObject({ status: 'open', attempts: 0 });
  expect(() => lab.tmux('list-sessions')).toThrow();
  await changeSettings(lab.db, 't', { until: Date.now() - 1 });
  Object.assign(lab.env, { MOOD: 'new' });
  delete lab.env.KEPT;
  const resumed = await lab.apart.run('swarm', 'resume', 't');
  expect(resumed).toMatchObject({ status: 0, stderr: expect.stringContaining('KEPT') });
  expect(resumed.stdout).toMatch(/^Team t is resumed.*\nIts --until time .* is lifted/);
  expect((await ending(lab)).status).toBe(0);
  expect(await conversations()).toEqual(before);
  expect(lab.tmux('list-sessions')).toContain('t-watchdog');
  const attempts = (await listAttempts(lab.db, 't')).filter(({ task }) => task === 'b');
  expect(attempts.map(({ agent }) => agent)).toEqual([assignee, assignee]);

  await lab.ok('swarm', 'shutdown', 't');
  await lab.ok('swarm', 'merge-worktrees', 't');
  expect([lab.read('half'), existsSync(clone)]).toEqual(['begun\nnew kept\n', false]);
  await lab.ok('task', 'add', 'later', '--team', 't');
  lab.write(stall, '');
  const killed = spawn(process.execPath, [ENTRY, 'swarm', 'resume', 't'], { env: lab.env, stdio: 'ignore' });
  await eventually(() => lab.read(`${stall}ed`));
  killed.kill('SIGKILL');
  rmSync(stall);
  expect(await lab.json('swarm', 'resume', 't', '--until', '2h')).toMatchObject({ resumed: true, left: ['3'] });
  expect((await ending(lab)).report).toMatchObject({ ok: true, uncommitted: [] });
  expect(await conversations()).toEqual(before);

  await lab.ok('swarm', 'archive', 't');
  expect(await lab.run('swarm', 'resume', 't')).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('archived'),
  });
});

test("an earlier release's shutdown, even one that was cut short, has used up no attempt", async () => {
  const lab = await openQuickLab({ config: { limits: { taskAttempts: 1 } } });
  const { ctx, begin, attempts } = await stepTeam(lab, ['a', 'b'], { workers: 2 });
  await begin();
  await updateTeam(lab.db, 't', { status: 'shutdown' });
  await changeSettings(lab.db, 't', { shutdown: { at: Date.now(), stopAt: 0 } });
  await apply(ctx, lab.db, (await attempts())[0], { kind: 'released', reason: 'the team was shut down' });
  expect((await getTask(lab.db, 't', 'a')).status).toBe('blocked');

  await lab.ok('swarm', 'resume', 't');
  expect((await attempts()).map(({ task, agent }) => [task, agent])).toEqual([
    ['a', 't-agent-1'],
    ['b', 't-agent-2'],
  ]);
  expect([(await getTask(lab.db, 't', 'a')).attempts, (await getTeam(lab.db, 't')).status]).toEqual([1, 'running']);
});
