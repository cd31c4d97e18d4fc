import { redactorFor } from '../../store/redaction.ts';
import { revertedCommits } from '../../store/reverts.ts';
import type { Db, Team } from '../../store/schema.ts';
import type { Replacement } from '../../store/tables/teams.ts';
import { listTasks } from '../../store/tasks.ts';
import { contains, git, gitList, resolveCommit } from '../../system/git.ts';
import { listSome, oneLine, plainText } from '../../system/text.ts';
import { currentBase } from '../workspace/foreign.ts';
import { withOriginals } from '../workspace/signing.ts';

// An amend, a reset or a rebase takes commits off the base, and the team's work may still be built on them. That is
// mended by landing a copy of the work (`rebase.ts`). Where that will not do, a merge would bring back what was removed.

/** The base branch in one place: the person's own, or the remote's as it was fetched. */
export interface Side {
  /** What a person calls it. */
  from: string;
  ref: string;
  commit: string;
}

export interface RemovedCommit {
  id: string;
  subject: string;
  /** The files in which it changes something that the base no longer does. None if only its message lost a secret. */
  files: string[];
}

export interface Rewritten {
  /** The work's commits that were on the base, and no longer are. */
  dropped: string[];
  /** The newest of them, which lead to the rest. */
  tips: string[];
  removed: RemovedCommit[];
  /** Those whose message the base no longer has, and holds no known secret. */
  reworded: Reworded[];
  /** A rebased copy of the work can land, so that none of them comes back. */
  rebases: boolean;
}

const INTACT: Rewritten = { dropped: [], tips: [], removed: [], reworded: [], rebases: false };

interface Patch {
  id: string;
  subject: string;
  /** For each file: `+LINE` or `-LINE` for what it gains or loses, or just its name if no line differs. */
  changes: Map<string, string[]>;
}

export interface Reworded {
  id: string;
  /** Redacted. */
  subject: string;
  /** The words that were taken out hold something that the redactor knows as a secret. */
  secret: boolean;
}

/** `joined` is the side's tip with the originals of its signed copies. */
export async function findRewritten(db: Db, team: Team, side: Side, joined: string, work: string): Promise<Rewritten> {
  const { repo } = team;
  const base = side.commit;
  const former = await Promise.all((await formerTips(team, side, work)).map((tip) => withOriginals(team, tip)));
  if (former.length === 0) return INTACT;
  const gone = new Set(await listCommits(repo, [...former, `^${joined}`]));
  const dropped = (await listCommits(repo, [work, `^${joined}`])).filter((id) => gone.has(id));
  if (dropped.length === 0) return INTACT;
  const parents = new Set((await listCommits(repo, dropped, '--no-walk', '--parents')).flatMap(parentsIn));
  const tips = dropped.filter((id) => !parents.has(id));
  const newer = await listCommits(repo, [base, ...tips.map((tip) => `^${tip}`)]);
  const removed = await findRemoved(repo, base, tips, new Set(dropped), newer);
  const others = dropped.filter((id) => !removed.some((commit) => commit.id === id));
  const reworded = await findReworded(db, team, others, newer);
  removed.push(...reworded.flatMap(({ id, subject, secret }) => (secret ? { id, subject, files: [] } : [])));
  const rebases = await mayRebase(db, team, { dropped, removed }, joined, work);
  return { dropped, tips, removed, reworded: reworded.filter(({ secret }) => !secret), rebases };
}

/**
 * Not if someone else's commit stands on a dropped one, since that must keep its id. And whether the work is still wanted
 * without what the team started from, or without a commit of its own, is for the person to say.
 */
async function mayRebase(
  db: Db,
  team: Team,
  { dropped, removed }: Pick<Rewritten, 'dropped' | 'removed'>,
  joined: string,
  work: string,
): Promise<boolean> {
  const { repo, baseCommit, settings } = team;
  for (const { commit } of settings.broughtIn ?? []) {
    if (dropped.includes(commit) || !(await contains(repo, work, commit))) continue;
    if ((await listCommits(repo, [commit, `^${joined}`])).some((id) => dropped.includes(id))) return false;
  }
  const came = new Set(await listCommits(repo, [currentBase(team), `^${baseCommit}`]));
  const own = new Set([
    ...(await listTasks(db, team.name)).flatMap(({ commits }) => commits),
    ...revertedCommits(team),
  ]);
  if (removed.some(({ id }) => !came.has(id) || own.has(id))) return false;
  // The person may have picked or squashed a task's commits by hand, and what is taken out with those is the task.
  const ids = removed.map(({ id }) => id);
  const standing =
    ids.length > 0 ? (await listCommits(repo, [work, `^${baseCommit}`])).filter((id) => own.has(id)) : [];
  const [lost, made] = [await readPatches(repo, ids), await readPatches(repo, standing)];
  return !lost.some((patch) => made.some((each) => repeats(patch, each)));
}

/** Whether `patch` does all that `other` does to some file. Lines that `other` deletes count only where it adds none. */
function repeats(patch: Patch, other: Patch): boolean {
  return [...other.changes].some(([file, changes]) => {
    const added = changes.filter((change) => change.startsWith('+'));
    const wanted = added.length > 0 ? added : changes;
    return wanted.length > 0 && wanted.every((change) => patch.changes.get(file)?.includes(change));
  });
}

/** The replacements that `work` has taken in, so that its files are no longer those of the commits that they replace. */
export async function replacementsIn({ repo, settings }: Team, work: string): Promise<Replacement[]> {
  const found: Replacement[] = [];
  for (const each of settings.replaced ?? []) if (await contains(repo, work, each.by)) found.push(each);
  return found;
}

/** The `tips` whose files the work still has. */
export async function notReplacedIn(team: Team, work: string, tips: readonly string[]): Promise<string[]> {
  const known = tips.length > 0 ? await replacementsIn(team, work) : [];
  return tips.filter((tip) => !known.some(({ commit }) => commit === tip));
}

export function describeRemoved({ id, subject, files }: RemovedCommit): string {
  return `${id.slice(0, 10)} "${oneLine(subject, 80)}" (${files.length > 0 ? listSome(files) : 'a secret in its message'})`;
}

/** Where the base has stood since the team began, as far as it no longer leads there. */
async function formerTips(team: Team, { from, ref, commit: base }: Side, work: string): Promise<string[]> {
  const { repo, baseBranch, baseCommit, createdAt, settings } = team;
  // The branch is gone, or this host stands in for the person's.
  if (baseBranch === null || (await resolveCommit(repo, ref)) !== base) return [];
  const format = ['--no-show-signature', '--date=unix', '--format=%H %gd'];
  const log = [...(await git(repo, ['log', '--walk-reflogs', ...format, ref, '--'])).matchAll(/^(\w+) .*\{(\d+)\}$/gm)];
  // Whoever removes a key may also empty the reflog.
  const brought = settings.broughtIn?.flatMap((each) =>
    each.from === from && each.host === team.host ? each.commit : [],
  );
  const known = [...(from === baseBranch ? [baseCommit] : []), ...(brought ?? [])];
  const gone = new Set(await listCommits(repo, [...known, ...log.map(([, id = '']) => id), `^${base}`]));
  const tips = new Set(known.filter((id) => gone.has(id)));
  for (const [index, [, id = '', time]] of log.entries()) {
    if (!gone.has(id) || Number(time) < Math.floor(createdAt / 1000)) continue;
    // Whoever undoes a whole merge, and then asks for the same work again, wants it back.
    const undone = log[index - 1]?.[1] === log[index + 1]?.[1];
    if (!undone || !(await hadAllWork(team, id, work))) tips.add(id);
  }
  return [...tips];
}

/** Whether `tip` had the whole work as it is, or as it was when a person then took a task out. */
async function hadAllWork(team: Team, tip: string, work: string): Promise<boolean> {
  const joined = await withOriginals(team, tip);
  const has = (commit: string): Promise<boolean> => contains(team.repo, joined, commit);
  for (const { revert } of team.settings.reverted ?? [])
    if (revert && (await has(`${revert}^`)) && !(await has(revert))) return true;
  return has(work);
}

/** The dropped commits, oldest first, with a change that none of the base's newer commits makes. */
async function findRemoved(
  repo: string,
  base: string,
  tips: string[],
  dropped: Set<string>,
  newer: string[],
): Promise<RemovedCommit[]> {
  // git itself knows a commit that was only reworded or moved, which spares reading all that a pull has brought.
  const unmatched = new Set<string>();
  for (const tip of tips) {
    for (const id of await listCommits(repo, [`${base}...${tip}`], '--reverse', '--right-only', '--cherry-pick'))
      if (dropped.has(id)) unmatched.add(id);
  }
  if (unmatched.size === 0) return [];
  const made = new Set((await readPatches(repo, newer)).flatMap(({ changes }) => [...changes].flat(2)));
  return (await readPatches(repo, [...unmatched])).flatMap(({ id, subject, changes }) => {
    const files = [...changes].flatMap(([file, own]) => (own.every((change) => made.has(change)) ? [] : file));
    return files.length > 0 ? { id, subject, files } : [];
  });
}

/** The patch of a merge is what it has beyond the merge that git would make. */
async function readPatches(repo: string, commits: readonly string[]): Promise<Patch[]> {
  if (commits.length === 0) return [];
  const raw = ['--no-show-signature', '--no-color', '--no-ext-diff', '--no-textconv', '--no-renames', '--no-prefix'];
  const whole = ['--root', '--remerge-diff', '--full-index', '--submodule=short', '--ignore-submodules=none'];
  const args = ['log', '--stdin', '--no-walk=unsorted', '--format=%x00%H %P%n%s', '--patch', '-U0', ...raw, ...whole];
  const text = await git(repo, args, { input: commits.join('\n') });
  return text
    .split(/^\0/m)
    .slice(1)
    .map((patch) => {
      const [head = '', ...files] = patch.split('\ndiff --git ');
      const [ids = '', subject = ''] = head.split('\n');
      const isMerge = parentsIn(ids).length > 1;
      return { id: ids.split(' ')[0] ?? '', subject, changes: new Map(files.map((diff) => readFile(diff, isMerge))) };
    });
}

function readFile(diff: string, isMerge: boolean): [string, string[]] {
  const [head = '', ...hunks] = diff.split('\n@@');
  // The first line is the file's name, twice.
  const names = head.split('\n')[0] ?? '';
  const file = names.slice(0, (names.length - 1) / 2);
  const binary = /^index \w+\.\.(\w+).*\nBinary files /m.exec(head)?.[1];
  if (binary) return [file, [/^0+$/.test(binary) ? file : `+${binary}`]];
  // Counted, so that a line which only moves or is indented is no change.
  const counts = new Map<string, number>();
  for (const line of hunks.flatMap((hunk) => hunk.split('\n').slice(1))) {
    const text = line.slice(1).trim();
    if (/^[-+]/.test(line) && text !== '') counts.set(text, (counts.get(text) ?? 0) + (line[0] === '+' ? 1 : -1));
  }
  const changes = [...counts].flatMap(([text, count]) => (count === 0 ? [] : `${count > 0 ? '+' : '-'}${text}`));
  // What a merge takes out is conflict markers, and the side that lost.
  if (isMerge) return [file, changes.filter((change) => change.startsWith('+'))];
  return [file, changes.length > 0 ? changes : [file]];
}

export function listCommits(repo: string, revisions: readonly string[], ...flags: string[]): Promise<string[]> {
  return gitList(repo, ['rev-list', ...flags, '--stdin'], { input: revisions.join('\n') });
}

/** For a line with a commit and then its parents. */
function parentsIn(line: string): string[] {
  return line.split(' ').slice(1).filter(Boolean);
}

// A commit that was replaced on the base comes back with the work that is built on it, and so does its old message.

/** The `dropped` commits whose message is in none of the base's `newer` ones. */
async function findReworded(db: Db, team: Team, dropped: string[], newer: string[]): Promise<Reworded[]> {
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
