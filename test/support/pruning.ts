import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { getTeam } from '../../src/store/teams.ts';
import { archiveSwarm } from '../../src/swarm/finish/archive.ts';
import type { Lab } from './lab.ts';
import { openQuickLab } from './quick-lab.ts';
import { storeTeam } from './stored-team.ts';

/** Every ref of a repository, each with its commit. */
export const refsOf = (lab: Lab, dir = lab.repo) =>
  lab.git('-C', dir, 'for-each-ref', '--format=%(refname) %(objectname)').split('\n');

/** The stored team "t", and what tests of `prune` do with it. */
export async function teamToPrune(settings: Parameters<typeof storeTeam>[1] = {}, before = (_lab: Lab) => {}) {
  const lab = await openQuickLab();
  before(lab);
  const team = await storeTeam(lab, { workers: 1, ...settings });
  let dir = '';
  return {
    ...team,
    lab,
    base: lab.git('branch', '--show-current'),
    /** As the merge gate does, it holds the accepted work under a ref. */
    async accept(id: string, slot: number, files: Record<string, string>) {
      const commit = await team.accept(id, slot, files);
      lab.git('update-ref', `refs/drover/t/attempt-${id}`, (await getTeam(lab.db, 't')).accepted);
      return commit;
    },
    archive: async () => (dir = await archiveSwarm(team.ctx, 't')),
    clone: (slot: number) => join(dir, `worktrees/agent-${slot}`),
    has: (path: string) => existsSync(join(dir, path)),
    names: (repo = lab.repo) => refsOf(lab, repo).map((line) => line.split(' ')[0]),
    /** A dry run, which must move no ref, and then a real one, which must say the same. */
    async prune() {
      const before = refsOf(lab);
      const dry = await lab.json('prune', '--dry-run');
      expect(refsOf(lab)).toEqual(before);
      const real = await lab.json('prune');
      expect(real).toEqual({ ...dry, dryRun: false });
      return real;
    },
    collectGarbage() {
      lab.git('reflog', 'expire', '--expire=now', '--all');
      lab.git('gc', '--quiet', '--prune=now');
    },
  };
}
