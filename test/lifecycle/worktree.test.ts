import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findAgent } from '../../src/store/agents.ts';
import { listSolos } from '../../src/swarm/solo/solo.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

const failure = (status, words) => ({ status, stderr: expect.stringContaining(words) });

test('an agent keeps its own workspace through restarts, and rm deletes it only once its work is merged', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  lab.write('.gitignore', '.env\nready\n');
  lab.write('.worktreeinclude', '.env\n');
  lab.write('app/a.txt', 'a\n');
  lab.git('add', '-A');
  lab.git('commit', '-m', 'App');
  lab.write('.env', 'A=1\n');
  const work = 'RUN:echo b > b.txt && git add b.txt && git commit -qm B && echo c > c.txt';
  await lab.spawn('api', '--worktree', '--cwd', 'app', '--setup-cmd', 'touch ready', '--permissions', 'all');
  const { cwd, worktree, conversation } = (await lab.json('status', 'api')).agents[0];
  const { path } = worktree;
  expect({ cwd, worktree }).toEqual({ cwd: join(path, 'app'), worktree: { path, branch: 'api', repo: lab.repo } });
  expect([lab.read(join(path, '.env')), lab.read(join(cwd, 'ready'))]).toEqual(['A=1\n', '']);
  await lab.ok('send', 'api', work);
  await eventually(() => expect(lab.git('log', '-1', '--format=%s', 'api')).toBe('B'));
  await lab.ok('wait', 'api', '--for', 'idle');
  expect(lab.git('status', '--porcelain')).toBe('');

  expect(await lab.json('restart', 'api')).toMatchObject({ cwd, conversation });
  expect(await lab.ok('stop', 'api')).toMatch(/is kept: it has uncommitted work: app\/c\.txt[\s\S]*merge api$/m);
  // A cell names its folder at every spawn.
  await lab.spawn('api', '--cwd', 'app');
  expect(await lab.json('stop', 'api')).toMatchObject({ cwd, conversation, worktree });

  expect(await lab.ok('rm', 'api')).toContain(`${path} is kept`);
  expect(listSolos(lab.home)).toMatchObject([{ name: 'api' }]);
  await lab.spawn('api', '--worktree');
  expect(await lab.json('stop', 'api')).toMatchObject({ cwd: path });
  lab.git('merge', 'api');
  expect((await lab.json('rm', 'api')).worktree).toMatchObject({ kept: 'it has uncommitted work: app/c.txt' });
  rmSync(join(cwd, 'c.txt'));
  expect((await lab.json('rm', 'api')).worktree).toEqual({ path, branch: null, kept: null, merge: null });
  await eventually(() => expectNothingLeft(lab));
  expect(lab.read('app/b.txt')).toBe('b\n');
});

test('a commit that the owner has only looked at is not merged, and a squashed one keeps its branch', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  const base = lab.git('branch', '--show-current');
  await lab.spawn('api', '--worktree');
  const { path } = (await lab.json('stop', 'api')).worktree;
  lab.write(join(path, 'b.txt'), 'b\n');
  lab.git('-C', path, 'add', 'b.txt');
  lab.git('-C', path, 'commit', '-m', 'B');
  await lab.ok('stop', 'api');
  for (const how of [['--detach', 'api'], ['api']]) {
    lab.git('switch', ...how);
    expect((await lab.json('rm', 'api')).worktree.kept).toContain('not merged');
  }
  lab.git('switch', base);
  lab.git('merge', '--squash', 'api');
  lab.git('commit', '-m', 'Squashed');
  expect((await lab.json('rm', 'api')).worktree).toMatchObject({ branch: 'api', kept: null });
  expect(existsSync(path)).toBe(false);
});

test('a spawn that is refused or fails leaves nothing', async () => {
  const lab = await openQuickLab();
  const spawn = (...args) => lab.run('spawn', 'api', '--provider', 'scripted', '--detach', '--worktree', ...args);
  const outside = join(lab.write('../outside/file', ''), '..');
  expect(await spawn('--cwd', outside)).toMatchObject(failure(2, 'is not a git repository'));
  lab.git('init', outside);
  expect(await spawn('--cwd', outside)).toMatchObject(failure(2, 'has no commit'));
  for (const branch of ['api', 'api/login']) {
    lab.git('branch', branch);
    expect(await spawn()).toMatchObject(failure(3, `the branch ${branch} already exists`));
    lab.git('branch', '-d', branch);
  }
  expect(await spawn('--host', 'far')).toMatchObject(failure(2, '--host'));
  expect(await lab.run('spawn', '--worktree')).toMatchObject(failure(2, 'needs a name'));
  expect(await spawn('--dry-run')).toMatchObject(failure(0, 'on the new branch api'));
  expect(await spawn('--setup-cmd', 'echo broken; false')).toMatchObject(failure(1, '| broken'));
  expect(await spawn('--provider', 'generic', '--', 'no-such-program')).toMatchObject({ status: 127 });
  expect(await spawn('--provider', 'generic', '--', 'false')).toMatchObject(failure(1, 'did not start'));
  expect(await findAgent(lab.db, 'api')).toBeNull();
  await eventually(() => expectNothingLeft(lab));
});

test('a spawn that was killed during set-up is no obstacle to the next', { tags: ['long'] }, async () => {
  const lab = await openQuickLab();
  const flags = ['--provider', 'scripted', '--detach', '--worktree'];
  await lab.apart.run('spawn', 'api', ...flags, '--setup-cmd', 'touch half; kill -9 $PPID');
  expect(listSolos(lab.home)[0]?.maker).toBeDefined();
  const { cwd } = await lab.json('spawn', 'api', ...flags);
  expect(readdirSync(cwd)).not.toContain('half');
});

function expectNothingLeft(lab) {
  expect(lab.git('for-each-ref', 'refs/drover', 'refs/heads/api')).toBe('');
  for (const folder of ['swarm', 'agents']) expect(readdirSync(join(lab.home.dir, folder))).toEqual([]);
}
