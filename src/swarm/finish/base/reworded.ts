import { redactorFor } from '../../../store/redaction.ts';
import type { Db, Team } from '../../../store/schema.ts';
import { gitList } from '../../../system/git.ts';
import { oneLine, plainText } from '../../../system/text.ts';

// A commit that was replaced on the base comes back with the work that is built on it, and so does its old message.

export interface Reworded {
  id: string;
  /** Redacted. */
  subject: string;
  /** The words that were taken out hold something that the redactor knows as a secret. */
  secret: boolean;
}

/** The `dropped` commits whose message is in none of the base's `newer` ones. */
export async function findReworded(db: Db, team: Team, dropped: string[], newer: string[]): Promise<Reworded[]> {
  const current = await readMessages(team.repo, newer);
  const isKept = (text: string): boolean => current.some(({ message }) => oneLine(message).includes(oneLine(text)));
  const lost = (await readMessages(team.repo, dropped)).filter(({ message }) => !isKept(message));
  if (lost.length === 0) return [];
  const redactor = await redactorFor(db, { team: team.name });
  const stillSaid = new Set(current.flatMap(({ message }) => wordsOf(message)));
  return lost.flatMap(({ id, parents, message }) => {
    const redacted = redactor.text(message);
    const harmless = new Set(wordsOf(redacted));
    const secret = wordsOf(message).some((word) => !harmless.has(word) && !stillSaid.has(word));
    // A rebase leaves merges out without anyone objecting to their words.
    const flattened = parents.includes(' ') && !current.some((commit) => commit.parents === parents);
    return secret || !flattened ? { id, subject: redacted.split('\n')[0] ?? '', secret } : [];
  });
}

export function describeReworded({ baseBranch }: Team, { id, subject }: Reworded): string {
  return `The work brings the old commit ${id.slice(0, 10)} "${oneLine(subject, 80)}" back into the history of ${baseBranch}, with the message that was since changed.`;
}

/** Redacted. */
export async function readSubjects(db: Db, team: Team, commits: string[]): Promise<{ id: string; subject: string }[]> {
  if (commits.length === 0) return [];
  const redactor = await redactorFor(db, { team: team.name });
  const messages = await readMessages(team.repo, commits);
  return messages.map(({ id, message }) => ({ id, subject: redactor.text(message).split('\n')[0] ?? '' }));
}

async function readMessages(
  repo: string,
  commits: string[],
): Promise<{ id: string; parents: string; message: string }[]> {
  if (commits.length === 0) return [];
  const args = ['log', '--stdin', '--no-walk=unsorted', '--no-show-signature', '-z', '--format=%H%n%P%n%B'];
  const records = await gitList(repo, args, { input: commits.join('\n') });
  return records.map((record) => {
    const [id = '', parents = '', ...lines] = record.split('\n');
    return { id, parents, message: lines.join('\n') };
  });
}

function wordsOf(text: string): string[] {
  return plainText(text).match(/[\p{L}\p{N}]+/gu) ?? [];
}
