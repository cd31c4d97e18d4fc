import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { shellLine } from '../../src/system/shell.ts';
import { openLab } from '../support/lab.ts';
import { asOwner, commitProject } from '../support/projects.ts';
import { storeTeam } from '../support/stored-team.ts';

test('on a disk that fills during the merge, the checkout is as it was, and the merge works once there is room', async () => {
  const lab = await openLab();
  commitProject(lab, { a: 'old\n', b: 'old\n' });
  const team = await storeTeam(lab);
  await team.accept('a', 1, { a: 'new\n', b: 'new\n'.repeat(50_000), c: 'new\n' });
  await lab.ok('swarm', 'finalize', 't');
  const merge = shellLine([
    process.execPath,
    resolve('dist/drover.js'),
    'swarm',
    'merge-worktrees',
    't',
    '--no-delete',
  ]);
  // The disk is a mount over the checkout, which only this script sees.
  const script = lab.write(
    '../script',
    `cp -a repo copy; mount -t tmpfs -o size=4m tmpfs repo; cp -a copy/. repo; cd repo
    for free in 0 100 212 1000; do
      cat /dev/zero > .git/filler 2> /dev/null || truncate -s -\${free}K .git/filler
      status=0; ${merge} > ../said 2>&1 || status=$?
      echo $status $(head -n 1 ../said | cut -d ' ' -f 1-4) $(cat a) $(git --no-optional-locks status --short) $(ls .git | grep -E 'lock|drover')
    done`,
  );
  expect(asOwner(lab, `unshare --map-root-user --mount sh -e ${script}`, lab.dir).split('\n')).toEqual([
    ...Array(3).fill('1 drover: nothing was merged: old'),
    '0 Merged 1 commit into new',
  ]);
});
