import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { handIn } from '../support/hand-in.ts';
import { eventually, openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { stepTeam } from '../support/stored-team.ts';

/** Puts a disk of 2 MB at `path`. False where this user may not mount one. */
function mountDisk(path: string): boolean {
  mkdirSync(path, { recursive: true });
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=2m', 'tmpfs', path]).status !== 0) return false;
  onTestFinished(() => void execFileSync('umount', ['--lazy', path]));
  return true;
}

const fill = (disk: string) => spawnSync('dd', ['if=/dev/zero', `of=${disk}/filler`, 'bs=64k', 'count=64']);

test('a full disk spends no restart, and its agents come back once there is room', { tags: 'long' }, async ({
  skip,
}) => {
  const lab = await openQuickLab({ timings: { restartDelays: ['0s'] } });
  const [work, own] = [join(lab.dir, 'work'), join(lab.home.dir, 'agents')];
  if (!mountDisk(work) || !mountDisk(own)) skip('it takes the right to mount a tmpfs');
  const alerts = async () => (await lab.journal()).filter(({ alert }) => alert).map(({ event }) => event);
  const launched = (generation: number) =>
    eventually(async () =>
      expect(await getAgent(lab.db, 'a')).toMatchObject({ pending: null, placement: { generation } }),
    );
  await lab.spawn('a', '--cwd', work, '--provider', 'generic', '--', 'sh', '-c', 'echo up > log.$$ && exec cat');

  // The program's own disk.
  fill(work);
  await lab.kill('a');
  await eventually(async () => expect(await alerts()).not.toEqual([]));
  expect(await alerts()).toEqual(['disk-full']);
  rmSync(join(work, 'filler'));
  await launched(2);

  // drover's, where it writes each launch.
  fill(own);
  expect(await lab.run('restart', 'a')).toMatchObject({ status: 1, stderr: expect.stringContaining('disk is full') });
  rmSync(join(own, 'filler'));
  await launched(3);

  // With the budget of one restart spent, a full disk still opens no breaker.
  await lab.kill('a');
  await launched(4);
  fill(own);
  await lab.kill('a');
  await eventually(async () => expect(await alerts()).toEqual(['disk-full', 'disk-full', 'disk-full']));
  rmSync(join(own, 'filler'));
  await launched(5);
  expect((await getAgent(lab.db, 'a')).history).toMatchObject({ restarts: [expect.any(Number)] });

  fill(own);
  await lab.ok('stop', 'a');
});

test('a worker whose clone cannot be readied on a full disk is not stopped', { tags: 'long' }, async ({ skip }) => {
  const lab = await openLab();
  const disk = join(lab.home.dir, 'swarm');
  if (!mountDisk(disk)) skip('it takes the right to mount a tmpfs');
  const team = await stepTeam(lab, ['one']);
  await team.begin();
  team.commit(1, { one: '1' });
  await handIn(lab, 'one');
  team.shell(1, 'echo left > over');
  await team.task('two', { status: 'open' });
  await team.claim();

  fill(disk);
  await expect(team.start()).rejects.toThrow(/space/i);
  rmSync(join(disk, 'filler'));
  await team.start();
  expect(await team.attempts()).toMatchObject([{ task: 'two', agent: 't-agent-1', phase: 'working' }]);
});

test('the watchdog outlives a full disk under its own store and log', { tags: 'long' }, async ({ skip }) => {
  const lab = await openQuickLab();
  const env = { DROVER_HOME: join(lab.dir, 'small') };
  if (!mountDisk(env.DROVER_HOME)) skip('it takes the right to mount a tmpfs');
  const status = async () => JSON.parse((await lab.drover(['status', '--json'], { env })).stdout);
  await lab.drover(['spawn', 'a', '--detach', '--provider', 'generic', '--', 'cat'], { env });
  await eventually(async () => expect((await status()).watchdog.running).toBe(true));
  const { watchdog, agents } = await status();

  fill(env.DROVER_HOME);
  process.kill(agents[0].pid, 'SIGKILL');
  expect(await lab.apart.drover(['doctor'], { env })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('is full'),
  });
  rmSync(join(env.DROVER_HOME, 'filler'));
  const back = { watchdog: { pid: watchdog.pid }, agents: [{ state: 'idle', generation: 2 }] };
  await eventually(async () => expect(await status()).toMatchObject(back));
});
