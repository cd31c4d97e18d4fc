import type { Team } from '../../store/schema.ts';
import { tryGit } from '../../system/git.ts';
import { type Ref, readRefs, unfinishedBranch } from './isolated/branches.ts';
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
  const list = async (...args: string[]): Promise<Ref[]> => [...(await readRefs(repo, args)).values()];
  const all = await list(...patterns);
  const isHeld = all.some(({ ref, commit }) => ref.startsWith(attempts) && commit === accepted);
  if (all.length <= TOLERATED_REFS || !isHeld) return;
  const needed = new Set([accepted, ...(await list(`refs/heads/${name}-*`)).map(({ commit }) => commit)]);
  const passed = (await list(`--merged=${accepted}`, ...patterns)).filter(
    ({ ref, commit }) => !needed.has(commit) && (ref.startsWith(attempts) || ref.endsWith(commit)),
  );
  await drop(repo, passed);
}

/** The same for an agent in no team, which leaves a ref at each commit. That at the tip of its branch holds the earlier ones. */
export async function dropPassedSoloRefs({ repo, name }: Team, agent: string): Promise<void> {
  const branches = [agent, unfinishedBranch({ agent, id: 0 })].map((branch) => `refs/heads/${branch}`);
  // Its repository may be gone.
  const tips = [...(await readRefs(repo, branches).catch(() => [])).values()].map(({ commit }) => commit);
  for (const tip of tips) {
    const kept = teamRef(name, `kept/${'?'.repeat(tip.length)}`);
    const behind = [...(await readRefs(repo, [`--merged=${tip}`, kept])).values()];
    const passed = behind.filter(({ commit }) => !tips.includes(commit));
    if (passed.length > 0 && behind.some(({ commit }) => commit === tip)) await drop(repo, passed);
  }
}

/** It fails, and is left for the next time, if a ref has moved or another git has a lock. */
async function drop(repo: string, refs: readonly Ref[]): Promise<void> {
  const input = refs.map(({ ref, commit }) => `delete ${ref} ${commit}\n`).join('');
  await tryGit(repo, ['update-ref', '--stdin'], { input });
}
