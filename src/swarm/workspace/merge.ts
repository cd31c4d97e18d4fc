import { type GitPlace, git, gitError, gitList, tryGit } from '../../system/git.ts';
import { mergeBase } from '../../system/git-recall.ts';

/** drover's own commits must not fail for want of a configured name, or wait for a signing key. */
const AUTHOR = {
  GIT_AUTHOR_NAME: 'drover',
  GIT_AUTHOR_EMAIL: 'drover@localhost',
  GIT_COMMITTER_NAME: 'drover',
  GIT_COMMITTER_EMAIL: 'drover@localhost',
};

export type Trial = { commit: string; conflicts: null } | { commit: null; conflicts: string[] };

/** Merges two commits, given by their ids, in the object store alone: no checkout, index or branch is touched. */
export async function trialMerge(repo: string, ours: string, theirs: string, message: string): Promise<Trial> {
  const base = await mergeBase(repo, ours, theirs);
  if (base === theirs) return { commit: ours, conflicts: null };
  if (base === ours) return { commit: theirs, conflicts: null };
  const { tree, conflicts } = await mergeTrees(repo, ours, theirs);
  if (conflicts) return { commit: null, conflicts };
  return { commit: await commitTree(repo, tree, [ours, theirs], message), conflicts: null };
}

/** A commit with the files of `onto`, changed as from `from` to `to`. Its history means nothing. */
export async function applyChange(repo: string, onto: string, from: string, to: string): Promise<Trial> {
  // Before git 2.40, merge-tree cannot be told the merge base, so both sides are made its children.
  const side = (commit: string): Promise<string> => commitTree(repo, `${commit}^{tree}`, [from], 'Trial');
  const { tree, conflicts } = await mergeTrees(repo, ...(await Promise.all([side(onto), side(to)])));
  return conflicts ? { commit: null, conflicts } : { commit: await commitTree(repo, tree, [], 'Trial'), conflicts };
}

/** The files as git would merge them, with markers where they conflict. */
export async function mergeTrees(
  repo: string,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] | null }> {
  const output = ['--name-only', '--no-messages', '-z'];
  const args = ['merge-tree', '--write-tree', '--allow-unrelated-histories', ...output, ours, theirs];
  const result = await tryGit(repo, ['-c', 'merge.conflictStyle=merge', ...args]);
  const [tree, ...files] = result.stdout.split('\0').filter(Boolean);
  if (!tree || (result.status !== 0 && result.status !== 1)) throw gitError(args, result);
  return { tree, conflicts: result.status === 1 ? files : null };
}

export function commitTree(repo: GitPlace, tree: string, parents: readonly string[], message: string): Promise<string> {
  const args = ['commit-tree', '--no-gpg-sign', tree, ...parents.flatMap((parent) => ['-p', parent])];
  return git(repo, args, { env: AUTHOR, input: `${message}\n` });
}

/** A commit with the files of `first`, or `files`, and the history of all. The same arguments always give the same commit. */
export async function joinHistories(
  repo: string,
  first: string,
  others: readonly string[],
  message: string,
  files?: string,
): Promise<string> {
  if (others.length === 0) return first;
  const summary = await git(repo, ['log', '-1', '--no-show-signature', '--format=%T %ct', first, '--']);
  const [tree, time] = summary.split(' ');
  const maker = `${AUTHOR.GIT_AUTHOR_NAME} <${AUTHOR.GIT_AUTHOR_EMAIL}> ${time} +0000`;
  const parents = [first, ...others.toSorted()].map((parent) => `parent ${parent}\n`).join('');
  const input = `tree ${files ?? tree}\n${parents}author ${maker}\ncommitter ${maker}\n\n${message}\n`;
  return git(repo, ['hash-object', '-t', 'commit', '-w', '--stdin'], { input });
}

/** The commits in `head` that are not in `base`, oldest first, without merges. */
export async function commitsBetween(
  repo: string,
  base: string,
  head: string,
  paths: readonly string[] = [],
): Promise<string[]> {
  const list = ['--literal-pathspecs', 'rev-list', '--reverse', '--no-merges', '--full-history'];
  return gitList(repo, [...list, head, `^${base}`, '--', ...paths]);
}

/** The id and subject of each commit in `head` and not in `base`, without merges and drover's own snapshots. */
export async function workersCommits(repo: string, base: string, head: string): Promise<string[]> {
  const log = ['log', '--no-merges', '--no-show-signature', '--format=%ae %h %s', head, `^${base}`, '--'];
  const lines = (await gitList(repo, log)).filter((line) => !line.startsWith(`${AUTHOR.GIT_AUTHOR_EMAIL} `));
  return lines.map((line) => line.slice(line.indexOf(' ') + 1));
}

/** For a merge made in a worker's name, where git has been given no name at all. */
export async function fallbackAuthor(dir: GitPlace): Promise<Record<string, string>> {
  return (await tryGit(dir, ['var', 'GIT_COMMITTER_IDENT'])).status === 0 ? {} : AUTHOR;
}
