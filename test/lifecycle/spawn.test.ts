import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { Observer } from '../../src/agents/observe/observer.ts';
import { getAgent, listAgents } from '../../src/store/agents.ts';
import { processTable, USES_PS } from '../../src/system/process-table.ts';
import { identify, isAlive } from '../../src/system/processes.ts';
import { eventually } from '../support/lab.ts';
import { printAndExit } from '../support/last-words.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { heard, openShell, sessions } from './helpers.ts';

const failure = (status, text) => ({ status, stderr: expect.stringContaining(text) });

test('an agent is spawned once, stopped, resumed, started afresh and removed', async () => {
  const lab = await openQuickLab();
  await Promise.all([1, 2].map(() => lab.apart.spawn('w10', '--prompt', 'SAY:first words')));
  await heard(lab, 'first words');
  const first = await lab.reaches('w10', 'idle', 1);
  expect(lab.model.requests).toHaveLength(1);

  for (const name of ['w1', '']) expect(await lab.run('stop', name)).toMatchObject({ status: 2 });
  expect(await lab.run('rm', 'w10')).toMatchObject(failure(3, 'is running'));
  expect(isAlive(first.placement.process)).toBe(true);

  await lab.apart.ok('stop', 'w10');
  expect(isAlive(first.placement.process)).toBe(false);
  expect(await lab.apart.ok('peek', 'w10')).toContain('● first words');
  expect(await lab.json('spawn', 'w10')).toMatchObject({ generation: 2, conversation: first.conversation });
  expect(await lab.screen('w10')).toContain('● first words');
  expect(lab.model.requests).toHaveLength(1);

  await lab.apart.ok('restart', 'w10', '--fresh');
  expect((await lab.reaches('w10', 'idle', 3)).conversation).not.toBe(first.conversation);
  await eventually(() => expect(lab.model.requests).toHaveLength(2));

  await lab.ok('stop', 'w10');
  await lab.apart.ok('rm', 'w10');
  expect(await listAgents(lab.db)).toEqual([]);
  await lab.spawn('w10');
  const replayed = await lab.drover(['send', 'w10', 'hi'], { env: { DROVER_AGENT: 'w10', DROVER_GENERATION: '3' } });
  expect(replayed).toMatchObject(failure(3, 'generation 4 has replaced'));
});

test('a launch that fails says why, and is not tried again', async () => {
  const lab = await openQuickLab({ timings: { quiet: '1m' } });
  const generic = (name, ...command) => lab.run('spawn', name, '--provider', 'generic', '--', ...command);
  const died = await generic('bad', 'sh', '-c', printAndExit('no such model: gpt-9', 42));
  expect(died).toMatchObject(failure(1, 'status 42'));
  expect(died.stderr).toContain('no such model: gpt-9');
  expect(await generic('gone', 'no-such-program')).toMatchObject(failure(127, 'is not on PATH'));
  expect(await lab.run('spawn', 'api', '--provider', 'scripted', '--cwd', 'gone')).toMatchObject(
    failure(2, 'no folder'),
  );
  expect(await lab.run('spawn', 'My.Agent')).toMatchObject(failure(2, 'not a valid agent name'));
  expect(await listAgents(lab.db)).toMatchObject([{ name: 'bad', wanted: 'stopped', state: 'exited', generation: 1 }]);
  expect(await generic('mute', 'sh', '-c', 'exit 3')).toMatchObject(failure(1, 'Its screen is empty'));
});

test('a program that dies during a look has ended, and is not taken to be up in an unknown state', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.spawn('api');
  class Interrupted extends Observer {
    environmentOf({ placement }) {
      process.kill(placement.process.pid, 'SIGKILL');
      while (isAlive(placement.process));
      return {};
    }
  }
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  const agent = await getAgent(lab.db, 'api');
  expect(await new Interrupted(ctx).look(agent)).toMatchObject({ kind: 'ended' });
});

test('a session that was restored under the same name is not the agent, and is left alone', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  await openShell(lab, 'other');
  await lab.spawn('api');
  lab.tmux('kill-session', '-t', '=api');
  const shell = await openShell(lab, 'api');
  await lab.reaches('api', 'lost');
  await lab.ok('send', 'api', 'touch marker');
  await lab.ok('restore', 'api');
  await heard(lab, 'touch marker');
  expect(sessions(lab)).toEqual(['api', 'api+1', 'other']);
  expect((await lab.run('spawn', 'other', '--provider', 'scripted')).stderr).toContain('exists and is not drover');
  await lab.ok('stop', 'api');
  expect((await lab.run('peek', 'api')).stdout).not.toContain('ready>');
  expect(sessions(lab)).toEqual(['api', 'other']);
  expect(shell.screen()).toBe('ready>');
});

test("the agent gets its caller's environment and not the server's, and no secret is written where it shows", async () => {
  const lab = await openQuickLab();
  const canary = 'made-up-canary-5f1c';
  const old = { X: 'old', STALE: '1', CLAUDECODE: '1' };
  Object.assign(lab.env, old);
  await openShell(lab, 'other');
  for (const name of Object.keys(old)) delete lab.env[name];
  // ps cannot show a newline.
  const env = { X: `new 'a' $(b)${USES_PS ? ' ' : '\n'}c`, SOME_API_KEY: canary };
  expect(await lab.apart.drover(['spawn', 'api', '--provider', 'scripted'], { env })).toMatchObject({ status: 0 });

  for (const generation of [1, 2]) {
    const { placement } = await lab.reaches('api', 'idle', generation);
    const entries = processTable.environment(placement.process.pid);
    expect(entries).toEqual(expect.arrayContaining([`X=${env.X}`, `SOME_API_KEY=${canary}`]));
    expect(entries.filter((entry) => /^(STALE|CLAUDECODE)=/.test(entry))).toEqual([]);
    const commands = lab.tmux('list-panes', '-a', '-F', '#{pane_start_command}');
    expect([commands, ...processTable.argv(placement.process.pid)].join()).not.toContain(canary);
    if (generation === 1) await lab.kill('api');
  }
  // The store is read by another process: closing it here would drop this one's locks on it.
  const holders = spawnSync('grep', ['-rl', canary, lab.home.dir], { encoding: 'utf8' }).stdout.trimEnd().split('\n');
  expect(holders.map((path) => [basename(path), statSync(path).mode & 0o777]).sort()).toEqual([
    ['environment.json', 0o600],
    ['launch.sh', 0o600],
  ]);
});

test('stop escalates to KILL, ends a detached child, and spares a stranger', async () => {
  const lab = await openQuickLab();
  const stranger = await openShell(lab, 'api-2');
  lab.write('orphan.sh', `trap '' HUP TERM; echo $$ > orphan.pid; while :; do sleep 1; done`);
  const detach = `node -e "require('child_process').spawn('sh', ['orphan.sh'], { detached: true, stdio: 'ignore' }).unref()"`;
  await lab.spawn('api', '--permissions', 'all', '--prompt', `RUN:${detach}`, '--', '--ignore-signals');
  const orphan = await eventually(
    () => identify(Number(readFileSync(join(lab.repo, 'orphan.pid'), 'utf8'))) ?? expect.fail(),
  );
  const { placement } = await lab.reaches('api', 'idle');
  await lab.ok('stop', 'api');
  expect([isAlive(placement.process), isAlive(orphan)]).toEqual([false, false]);
  expect(stranger.screen()).toBe('ready>');
});

test('an agent that is stopped during its recovery stays stopped', async () => {
  const lab = await openQuickLab({ timings: { restartDelays: ['1s', '1s'] } });
  await Promise.all([lab.spawn('api'), lab.spawn('clock')]);
  await lab.kill('api');
  await eventually(async () =>
    expect(await getAgent(lab.db, 'api')).not.toMatchObject({ state: 'idle', generation: 1 }),
  );
  await lab.ok('stop', 'api');
  const { generation } = await lab.reaches('api', 'stopped');
  // Another agent's recovery, begun later, shows that the time for this one's has passed.
  await lab.kill('clock');
  await lab.reaches('clock', 'idle', 2);
  expect(await lab.status('api')).toMatchObject({ state: 'stopped', generation });
  expect(sessions(lab)).toEqual(['clock']);
});

test('restore --all also brings back an agent that is found lost while it runs', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  const closeLate = `[ -e ../again ] && tmux -S "$0" kill-session -t =late; touch ../again; echo up; exec cat`;
  await lab.spawn('late');
  await lab.spawn('first', '--provider', 'generic', '--', 'sh', '-c', closeLate, lab.env.DROVER_TMUX_SOCKET);
  lab.tmux('kill-session', '-t', '=first');
  await lab.ok('restore', '--all');
  expect(await lab.status('late')).toMatchObject({ generation: 2 });
});
