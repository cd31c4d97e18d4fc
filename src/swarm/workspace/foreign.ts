import type { Task, Team } from '../../store/schema.ts';
import { contains, git, gitList, tryGit } from '../../system/git.ts';
import { mergeBase } from '../../system/git-recall.ts';
import { joinHistories, mergeTrees } from './merge.ts';
import { withIndex } from './scratch-index.ts';

// A foreign commit is one that is not the team's: a newer base, or what someone has pushed to the pull request.

/** What the team's work is measured against: the commit that it started from, with the foreign ones brought in since. */
export function currentBase({ baseCommit, settings }: Team): string {
  return settings.base ?? baseCommit;
}

/** The commit from which a task's own work leads to `head`. If it brings in a commit, that is git's own merge of it. */
export async function startOfWork(team: Team, { terms }: Pick<Task, 'terms'>, head: string): Promise<string> {
  const fork = await forkPoint(team.repo, team.accepted, head);
  const merging = terms?.brings && (await contains(team.repo, head, terms.brings.commit)) && terms.brings.merge;
  return merging ? (await mergeAnyway(team.repo, fork, merging)).commit : fork;
}

export async function forkPoint(repo: string, onto: string, commit: string): Promise<string> {
  return (await mergeBase(repo, onto, commit)) ?? onto;
}

/**
 * Merges two commits in the object store, whatever conflicts. Those keep their markers or, with `favour`, go that side's
 * way. The same arguments always give the same commit, which no ref names.
 */
export async function mergeAnyway(
  repo: string,
  ours: string,
  theirs: string,
  favour?: 'ours' | 'theirs',
): Promise<{ commit: string; conflicts: string[] }> {
  if (await contains(repo, ours, theirs)) return { commit: ours, conflicts: [] };
  if (await contains(repo, theirs, ours)) return { commit: theirs, conflicts: [] };
  const { tree, conflicts } = await mergeTrees(repo, ours, theirs);
  const files = favour && conflicts ? await resolve(repo, tree, conflicts, { ours, theirs }, favour) : tree;
  return { commit: await joinHistories(repo, ours, [theirs], 'As git merges it', files), conflicts: conflicts ?? [] };
}

/** Hunk by hunk, so that what the other side changed elsewhere in a file is kept. A file with no hunks is taken whole. */
function resolve(
  repo: string,
  tree: string,
  conflicts: readonly string[],
  sides: { ours: string; theirs: string },
  favour: 'ours' | 'theirs',
): Promise<string> {
  const hunk = new RegExp(
    `^<{7,} ${sides.ours}.*\\r?\\n([^]*?)^={7,}\\r?\\n([^]*?)^>{7,} ${sides.theirs}.*\\r?\\n`,
    'gm',
  );
  return withIndex({ dir: repo, enclosure: null }, 'empty', async (options) => {
    const entries: string[] = [];
    for (const path of conflicts) {
      const [whole = ''] = await gitList(repo, ['--literal-pathspecs', 'ls-tree', '-z', sides[favour], '--', path]);
      const marked = (await tryGit(repo, ['cat-file', 'blob', `${tree}:${path}`])).stdout;
      const input = marked.replace(hunk, favour === 'ours' ? '$1' : '$2');
      // Output is read as UTF-8, which would spoil any other text.
      if (input !== marked && !marked.includes('\ufffd')) {
        const object = await git(repo, ['hash-object', '-w', '--stdin'], { input });
        entries.push(`${whole.startsWith('100755') ? '100755' : '100644'} ${object}\t${path}`);
      } else entries.push(/^1/.test(whole) ? whole : `0 ${'0'.repeat(tree.length)}\t${path}`);
    }
    await git(repo, ['read-tree', tree], options);
    await git(repo, ['update-index', '-z', '--index-info'], { ...options, input: `${entries.join('\0')}\0` });
    return git(repo, ['write-tree'], options);
  });
}
