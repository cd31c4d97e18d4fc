import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, openLab } from '../support/lab.ts';

test('with --worktree, neither the agent nor its set-up can write to the checkout, and its commits come out', async () => {
  const lab = await openLab();
  const stray = join(lab.repo, 'stray');
  const work = `RUN:touch ${stray}; echo b > b.txt && git add b.txt && git commit -qm B`;
  // drover would turn the checkout's path into the workspace's, so it is read from git.
  const setup = '! touch "$(cat .git/objects/info/alternates)/../../stray"';
  await lab.spawn('api', '--worktree', '--permissions', 'sandbox', '--setup-cmd', setup, '--prompt', work);
  await eventually(() => expect(lab.git('log', '-1', '--format=%s', 'api')).toBe('B'));
  expect(existsSync(stray)).toBe(false);

  const { cwd } = await lab.status('api');
  await lab.kill('api');
  expect((await lab.reaches('api', 'idle', 2)).spec).toMatchObject({ cwd, workplace: { kind: 'clone' } });
  expect(await lab.ok('stop', 'api')).toContain('merge api');
  lab.git('merge', 'api');
  expect(await lab.ok('rm', 'api')).toContain('and so is its workspace');
});
