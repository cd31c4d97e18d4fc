import type { Team } from '../../store/schema.ts';
import { gitList, tryGit } from '../../system/git.ts';
import { teamRef } from './layout.ts';

/** Fewer refs than this slow nothing down. */
const TOLERATED_REFS = 20;

/**
 * Deletes the refs that held a commit on its way into the accepted work, which now holds it. Each task leaves two, and
 * every fetch reads them all. Those at the accepted work itself stay, as do those at the tip of a worker's branch.
 */
export async function dropPassedRefs({ repo, name, accepted }: Team): Promise<void> {
  const attempts = teamRef(name, 'attempt-');
  const patterns = [`${attempts}*`, teamRef(name, `kept/${'?'.repeat(accepted.length)}`)];
  const list = async (...args: string[]): Promise<{ ref: string; commit: string }[]> => {
    const lines = await gitList(repo, ['for-each-ref', '--format=%(refname) %(objectname)', ...args]);
    return lines.map((line) => line.split(' ')).map(([ref = '', commit = '']) => ({ ref, commit }));
  };
  const all = await list(...patterns);
  const isHeld = all.some(({ ref, commit }) => ref.startsWith(attempts) && commit === accepted);
  if (all.length <= TOLERATED_REFS || !isHeld) return;
  const needed = new Set([accepted, ...(await list(`refs/heads/${name}-*`)).map(({ commit }) => commit)]);
  const passed = (await list(`--merged=${accepted}`, ...patterns)).filter(
    ({ ref, commit }) => !needed.has(commit) && (ref.startsWith(attempts) || ref.endsWith(commit)),
  );
  // It fails, and is left for the next time, if a ref has moved or another git has a lock.
  await tryGit(repo, ['update-ref', '--stdin'], {
    input: passed.map(({ ref, commit }) => `delete ${ref} ${commit}\n`).join(''),
  });
}
