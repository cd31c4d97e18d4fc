import type { Team } from '../../../store/schema.ts';
import { git } from '../../../system/git.ts';

/** A commit whose message makes GitHub close an issue, once it is on the default branch. */
export interface Closer {
  commit: string;
  /** Such as "Fixes #7". */
  words: string;
  issue: string;
}

const CLOSES =
  /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s*(?:(?:[\w.-]+\/[\w.-]+)?#|GH-|https?:\/\/\S+\/issues\/)(\d+)/gi;

/** Those in `head` and in none of `known`. Only where the tasks are issues is it drover's to say which are closed. */
export async function closersIn({ repo, source }: Team, head: string, known: readonly string[]): Promise<Closer[]> {
  if (source.kind !== 'issues') return [];
  const range = [head, ...known.map((each) => `^${each}`)];
  const log = await git(repo, ['log', '-z', '--no-show-signature', '--format=%H %B', ...range, '--']);
  return log.split('\0').flatMap((entry) =>
    [...entry.matchAll(CLOSES)].map(([words, issue = '']) => ({
      commit: entry.slice(0, entry.indexOf(' ')),
      words: words.replace(/\s+/g, ' '),
      issue,
    })),
  );
}
