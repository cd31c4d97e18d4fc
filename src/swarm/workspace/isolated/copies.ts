import type { Task, Team } from '../../../store/schema.ts';
import { git, gitList } from '../../../system/git.ts';
import { listSome, oneLine } from '../../../system/text.ts';
import { AGAIN, refusal } from '../claim.ts';

interface Commit {
  id: string;
  /** Its author, their time and its subject, which a rebase and a cherry-pick keep. */
  identity: string;
  subject: string;
  /** In seconds. */
  writtenAt: number;
  /** It was committed later than it was written. */
  remade: boolean;
}

/** How far the clocks of two workers may differ, in seconds. */
const SKEW = 600;

/** Refuses a `head` that has rebased or cherry-picked commits which are accepted, so that they would appear twice. */
export async function refuseCopies(team: Team, { terms }: Task, head: string): Promise<void> {
  const { repo, accepted } = team;
  const brings = terms?.brings;
  const settled = [accepted, ...(brings ? [brings.merge] : [])];
  const added = await readCommits(repo, [head, '--not', ...settled]);
  if (added.length === 0) return;
  // An original was committed no earlier than its copy says that it was written. Other people's dates may be in any order.
  const earliest = added.reduce((least, { writtenAt }) => Math.min(least, writtenAt), Number.POSITIVE_INFINITY);
  const recent = brings ? [] : [`--max-age=${Math.max(earliest - SKEW, 0)}`];
  const originals = await readCommits(repo, [...recent, ...settled, `^${team.baseCommit}`]);
  const copies: Commit[] = [];
  for (const own of added) {
    for (const original of originals.filter(({ identity }) => identity === own.identity)) {
      // Two workers may commit in one second, and with the same words.
      if (!brings && !own.remade && (await patchOf(repo, own.id)) !== (await patchOf(repo, original.id))) continue;
      copies.push(own);
      break;
    }
  }
  if (copies.length === 0) return;
  const named = listSome(copies.map(({ id, subject }) => `${id.slice(0, 10)} "${oneLine(subject, 60)}"`));
  throw refusal(
    `your branch has copies of accepted commits, which would then appear twice: ${named}. Never rebase or cherry-pick those.`,
    brings
      ? `Run \`git reset --hard ${accepted}\` and \`git merge ${brings.merge}\`, resolve that again and commit.`
      : `Run \`drover task sync\`, then \`git reset --soft ${accepted}\`, and commit your own work afresh.`,
    `Then ${AGAIN}`,
  );
}

async function readCommits(repo: string, revisions: readonly string[]): Promise<Commit[]> {
  const format = '--format=%H%x00%ae%x00%at%x00%ct%x00%s';
  const lines = await gitList(repo, ['log', '--no-merges', '--no-show-signature', format, ...revisions, '--']);
  return lines.map((line) => {
    const [id = '', author, written, committed, subject = ''] = line.split('\0');
    const identity = `${author} ${written} ${subject}`;
    return { id, identity, subject, writtenAt: Number(written), remade: written !== committed };
  });
}

async function patchOf(repo: string, commit: string): Promise<string | undefined> {
  const input = `${await git(repo, ['diff-tree', '-p', '-U0', '--full-index', commit])}\n`;
  return (await git(repo, ['patch-id', '--stable'], { input })).split(' ')[0];
}
