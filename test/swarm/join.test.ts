import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ENTRY } from '../../src/system/shim.ts';
import { openLab } from '../support/lab.ts';

test('a join that was killed can be run again, but never over files or a worker that was there', async () => {
  const lab = await openLab();
  const setup = 'if [ -f "$HOME/kill" ]; then kill -9 "$(cat "$HOME/kill")"; fi';
  await lab.swarm('- [ ] stuck: Never ends\n  HANG', '--agents', '1', '--no-leader', '--setup-cmd', setup);
  const worktree = join(lab.home.dir, 'swarm/t/worktrees/docs');
  const JOIN = ['swarm', 'join', 't', '--as', 'docs'];
  const killed = spawnSync('sh', ['-c', 'echo $$ > "$HOME/kill"; exec "$@"', 'sh', process.execPath, ENTRY, ...JOIN], {
    env: lab.env,
  });
  expect([killed.signal, existsSync(worktree)]).toEqual(['SIGKILL', true]);
  rmSync(join(lab.env.HOME, 'kill'));

  const mine = lab.write(join(worktree, 'mine'), 'work');
  expect([(await lab.run(...JOIN)).status, readFileSync(mine, 'utf8')]).toEqual([3, 'work']);
  rmSync(mine);
  expect(await lab.json(...JOIN)).toMatchObject({ agent: 't-docs', cwd: worktree });

  await lab.ok('stop', 't-docs');
  await lab.ok('rm', 't-docs');
  expect([(await lab.run(...JOIN)).status, existsSync(worktree)]).toEqual([3, true]);
});
