import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { eventually, openLab } from '../support/lab.ts';

/** Puts a disk of 2 MB at `path`. False where this user may not mount one. */
function mountDisk(path: string): boolean {
  mkdirSync(path, { recursive: true });
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=2m', 'tmpfs', path]).status !== 0) return false;
  onTestFinished(() => void execFileSync('umount', ['--lazy', path]));
  return true;
}

test('a full disk spends no restart, and its agents come back once there is room', async ({ skip }) => {
  const lab = await openLab({ timings: { restartDelays: ['0s'] } });
  const [work, own] = [join(lab.dir, 'work'), join(lab.home.dir, 'agents')];
  if (!mountDisk(work) || !mountDisk(own)) skip('it takes the right to mount a tmpfs');
  const fill = (disk: string) => spawnSync('dd', ['if=/dev/zero', `of=${disk}/filler`, 'bs=64k', 'count=64']);
  const alerts = async () => (await lab.journal()).filter(({ alert }) => alert).map(({ event }) => event);
  await lab.spawn('a', '--cwd', work, '--provider', 'generic', '--', 'sh', '-c', 'echo up > log.$$ && exec cat');

  // The program's own disk.
  fill(work);
  await lab.kill('a');
  await eventually(async () => expect(await alerts()).not.toEqual([]));
  expect(await alerts()).toEqual(['disk-full']);
  rmSync(join(work, 'filler'));
  await lab.reaches('a', 'idle', 2);

  // drover's, where it writes each launch.
  fill(own);
  expect(await lab.run('restart', 'a')).toMatchObject({ status: 1, stderr: expect.stringContaining('disk is full') });
  rmSync(join(own, 'filler'));
  await lab.reaches('a', 'idle', 3);

  // With the budget of one restart spent, a full disk still opens no breaker.
  await lab.kill('a');
  await lab.reaches('a', 'idle', 4);
  fill(own);
  await lab.kill('a');
  await eventually(async () => expect(await alerts()).toEqual(['disk-full', 'disk-full', 'disk-full']));
  rmSync(join(own, 'filler'));
  await lab.reaches('a', 'idle', 5);
  expect((await getAgent(lab.db, 'a')).history).toMatchObject({ restarts: [expect.any(Number)] });

  fill(own);
  await lab.ok('stop', 'a');
});
