import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { git } from '../../src/system/git.ts';
import { withFullDisk } from './disk.ts';
import { type Stage, TEAM } from './stage.ts';

/** The owner merges with almost no room left, looks at the checkout, and merges again once there is room. */
export async function mergeOnFullDisk(stage: Stage, freePages: number): Promise<void> {
  const { repo, merges } = stage;
  if (merges.underWay) return;
  merges.underWay = true;
  const merge = () => stage.drover(['swarm', 'merge-worktrees', TEAM, '--no-delete']);
  try {
    await checkBase(stage);
    const first = await withFullDisk(join(repo, '.git/filler'), freePages, merge);
    const said = /nothing was merged|not yet finished or undone/.exec(first.stderr)?.[0] ?? 'stopped before merging';
    merges.outcomes.push(first.status === 0 ? 'merged' : said);
    const moved = (await tipOf(stage)) !== merges.base;
    // It may leave its merge for the next run only if it says so.
    if (first.status === 0) await checkWhole(stage, 'after a merge');
    else if (said !== 'not yet finished or undone') await checkWhole(stage, first.stderr, moved);
    const second = await merge();
    if (!second.stderr.includes('not yet finished or undone'))
      await checkWhole(stage, `at the next run: ${second.stderr}`);
  } finally {
    merges.base = await tipOf(stage);
    merges.underWay = false;
  }
}

/** Only the owner's merges may move the base. */
export async function checkBase(stage: Stage): Promise<void> {
  const tip = await tipOf(stage);
  if (tip !== stage.merges.base) stage.merges.strayCommits.push(tip);
}

function tipOf({ repo }: Stage): Promise<string> {
  return git(repo, ['rev-parse', 'main']);
}

async function checkWhole({ repo, merges }: Stage, when: string, moved = false): Promise<void> {
  const changed = await git(repo, ['--no-optional-locks', 'status', '--porcelain']);
  const locks = ['index.lock', 'HEAD.lock', 'refs/heads/main.lock'].filter((lock) =>
    existsSync(join(repo, '.git', lock)),
  );
  const wrong = [...locks, ...(moved ? ['main has moved'] : []), changed].filter(Boolean);
  if (wrong.length > 0) merges.halfDone.push(`${wrong.join(', ').slice(0, 60)}; ${when}`);
}
