import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { readScreen } from '../../src/reports/live.ts';
import { getAgent, listAgents } from '../../src/store/agents.ts';
import { findLease } from '../../src/store/hosts.ts';
import { getTask } from '../../src/store/tasks.ts';
import { findTeam, getTeam } from '../../src/store/teams.ts';
import { findByVariable, isAlive } from '../../src/system/processes.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import { eventually } from '../support/lab.ts';
import { commit, finish, gate, workers } from '../support/workers.ts';
import { openCluster } from './cluster.ts';
import { PASSWORD } from './postgres.ts';

test("an agent on another host is spawned, read, answered, stopped and restarted, with that host's own secrets", async () => {
  const { db, addHost, dump } = await openCluster();
  const a = await addHost('a', keywordScript, {}, { API_TOKEN: 'secret-of-a' });
  const b = await addHost('b', keywordScript, { host: { ssh: 'me@box', maxAgents: 1 } }, { API_TOKEN: 'secret-of-b' });
  await b.join();
  const fails = async (status: number, why: string, ...args: string[]) =>
    expect(await a.run(args)).toMatchObject({ status, stderr: expect.stringContaining(why) });
  const reaches = (state: string) => eventually(async () => expect((await getAgent(db, 'api')).state).toBe(state));
  const spawn = ['spawn', 'api', '--host', 'b', '--provider', 'scripted'];

  symlinkSync(b.dir, join(b.repo, 'out'));
  await Promise.all([
    fails(2, 'no host named "z"', 'spawn', 'api', '--host', 'z'),
    fails(3, 'generic is not offered', 'spawn', 'api', '--host', 'b', '--provider', 'generic', '--', 'sh'),
    fails(3, 'not in an offered repository', ...spawn, '--cwd', join(b.dir, 'home')),
    fails(3, 'not in an offered repository', ...spawn, '--cwd', join(b.repo, 'out')),
  ]);
  for (const { repo } of [a, b]) mkdirSync(join(repo, 'server'));
  const spawned = await a.run([...spawn, '--json'], { cwd: join(a.repo, 'server') });
  expect(JSON.parse(spawned.stdout), spawned.stderr).toMatchObject({ host: 'b', cwd: join(b.repo, 'server') });
  await fails(3, '1 agents at most', 'spawn', 'more', ...spawn.slice(2));
  await fails(3, 'belongs to an agent on host b', 'spawn', 'api', '--provider', 'scripted', '--detach');
  expect((await a.json('hosts')).hosts).toMatchObject([{ name: 'b', up: true, agents: 1, programs: ['scripted'] }]);

  await a.ok('send', 'api', 'RUN:printenv API_TOKEN DROVER_DATABASE_URL > seen', '--wait', '1m');
  await reaches('blocked');
  expect(await a.ok('peek', 'api')).toContain('printenv');
  expect(await a.json('explain', 'api')).toMatchObject({ state: 'blocked', screen: { state: 'blocked' } });
  await fails(2, 'is not a choice', 'answer', 'api', 'Perhaps');
  await a.ok('answer', 'api', 'Yes');
  await eventually(() => expect(b.git('grep', '--untracked', '-h', '', 'server/seen')).toBe('secret-of-b'));
  expect(await a.ok('attach', 'api')).toMatch(/^ssh -t -- me@box 'tmux .*attach-session -t %\d+'\n$/);
  expect(await a.ok('report', '--full')).toContain('api');
  const viewer = await openContext(a.env);
  const screen = await readScreen(viewer, 'api').finally(() => viewer.close());
  expect(screen?.lines.join(), 'what top and web show').toContain('printenv');

  const following = b.run(['log', '--follow']);
  await a.ok('restart', 'api');
  const { placement, generation } = await getAgent(db, 'api');
  expect([generation, isAlive(placement?.process ?? null)]).toEqual([2, true]);
  expect(await dump()).not.toMatch(new RegExp(`secret-of|${PASSWORD}`));

  // A host that is cut off restarts nothing. What is asked of it is refused, but a stop is kept for it.
  await b.ok('spawn', 'crasher', '--provider', 'scripted', '--detach');
  const crasher = (await getAgent(db, 'crasher')).placement?.process.pid as number;
  b.cutOff();
  process.kill(crasher, 'SIGKILL');
  await eventually(async () => expect((await findLease(db, 'b'))?.live).toBe(false));
  expect((await a.json('status', 'api')).agents).toMatchObject([{ state: 'unknown', reason: 'host b is silent' }]);
  await fails(1, 'has been silent', 'answer', 'api', 'Yes');
  await fails(4, 'may still be running', 'stop', 'api');
  expect(isAlive(placement?.process ?? null)).toBe(true);
  expect(await following).toMatchObject({ status: 1, stderr: expect.stringContaining('cannot use the database') });
  expect(findByVariable('DROVER_AGENT=crasher')).toEqual([]);
  b.reconnect();
  await eventually(async () => expect(await getAgent(db, 'crasher')).toMatchObject({ generation: 2, state: 'idle' }));
  await reaches('stopped');
  expect(isAlive(placement?.process ?? null)).toBe(false);
  await a.ok('rm', 'api');
  expect(existsSync(join(b.dir, 'state/agents/api'))).toBe(false);
});

test('a team leaves nothing when a host cannot join it, waits for its remote, and goes back to its first host', async () => {
  const { dir, db, addHost, journal } = await openCluster();
  const resumed = gate();
  const { script } = workers({
    one: async ({ turn }) => (turn === 1 ? commit('draft') : resumed.opened.then(() => finish('one'))),
  });
  const config = { timings: { tick: '1h', remind: '200ms' } };
  const [a, b] = [await addHost('a', script, config), await addHost('b', script, config)];
  await Promise.all([a.join(), b.join()]);
  writeFileSync(join(dir, 'plan.md'), '- [ ] one: one\n- [ ] two: two (after: one)\n');
  const create = ['swarm', 'create', '--plan', join(dir, 'plan.md'), '--name', 't', '--provider', 'scripted'];
  create.push(
    '--isolation',
    'worktree',
    '--agents',
    '1',
    '--hosts',
    'b',
    '--no-leader',
    '--verify',
    'end',
    '--verify-cmd',
    '',
  );
  create.push('--verify-cmd', '');

  const failed = await a.run([...create, '--setup-cmd', 'echo no room; false']);
  expect(failed).toMatchObject({ status: 1, stderr: expect.stringMatching(/on host b: the set-up.*no room/s) });
  expect([await findTeam(db, 't'), await listAgents(db), b.git('branch', '--list', 't-*')]).toEqual([null, [], '']);

  await a.ok(...create);
  await eventually(async () => expect(await a.ok('task', 'diff', 'one', '--team', 't')).toContain('+draft'));
  await a.ok('watchdog', 'stop');
  await eventually(async () => expect(await getTeam(db, 't')).toMatchObject({ host: 'b' }));
  await a.join();
  await eventually(async () => expect(await getTeam(db, 't')).toMatchObject({ host: 'a' }));

  const hook = join(dir, 'project.git/hooks/pre-receive');
  writeFileSync(hook, `#!/bin/sh\ntouch ${dir}/refused\nexit 1\n`, { mode: 0o755 });
  resumed.open();
  await eventually(() => expect(existsSync(join(dir, 'refused'))).toBe(true));
  await eventually(async () => expect(await a.ok('peek', 't-agent-1')).toContain('through the remote'));
  expect((await getTask(db, 't', 'one')).status).toBe('in_progress');
  writeFileSync(hook, '#!/bin/sh\n');
  expect((await a.run(['task', 'done', 'one', '--team', 't'])).status).toBe(3);
  await b.ok('task', 'done', 'one', '--team', 't');

  await a.ok('swarm', 'wait', 't', '--timeout', '3m');
  await a.ok('swarm', 'merge-worktrees', 't');
  expect(a.git('ls-files')).toBe('draft\none\ntwo');
  expect(await journal('finalized')).toMatchObject([{ host: 'a' }]);
  await a.ok('swarm', 'archive', 't');
  expect(await listAgents(db)).toEqual([]);
});
