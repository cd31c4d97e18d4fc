import QuickLRU from 'quick-lru';
import { git } from './git.ts';

/** An option, or a commit's whole id with what may follow it, such as `^{tree}`. */
const IS_FIXED = /^(-|[0-9a-f]{40})/;

/** Kept briefly, since a fetch can deepen a shallow history. */
const answers = new QuickLRU<string, string>({ maxSize: 20, maxAge: 10_000 });

/** `git` for a question that several gates ask in turn. If it names commits only by their ids, git is asked once. */
export async function recallGit(repo: string, args: readonly string[]): Promise<string> {
  const key = JSON.stringify([repo, args]);
  const answer = answers.get(key) ?? (await git(repo, args));
  if (!answers.has(key) && args.slice(1).every((arg) => IS_FIXED.test(arg))) answers.set(key, answer);
  return answer;
}

/** The best common ancestor of two commits. Null if they have none, or git cannot tell. */
export function mergeBase(repo: string, one: string, other: string): Promise<string | null> {
  return recallGit(repo, ['merge-base', one, other]).catch(() => null);
}
