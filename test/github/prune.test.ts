import { expect, test } from 'vitest';
import { openPullTeam } from '../support/github/pull-team.ts';

test("a pull request's branch is pruned only once GitHub says that it has ended", async () => {
  const { lab, pulls } = await openPullTeam();
  await lab.ok('swarm', 'pr', 't');
  await lab.ok('swarm', 'merge-worktrees', 't');
  await lab.ok('swarm', 'archive', 't');
  expect(await lab.ok('prune')).toContain(`its pull request is open: ${pulls[0].url}`);
  pulls[0].state = 'CLOSED';
  expect(await lab.ok('prune')).toContain('Removed the branch t-result on origin');
  expect(lab.git('ls-remote', 'origin', 't-result')).toBe('');
});
