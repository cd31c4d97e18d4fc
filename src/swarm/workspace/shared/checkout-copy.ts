import type { Context } from '../../../agents/context.ts';
import { aboutTeam, readJournal, record } from '../../../store/journal.ts';
import type { JournalEntry, Team } from '../../../store/schema.ts';
import { DroverError, messageOf } from '../../../system/errors.ts';
import { git, gitList, resolveCommit } from '../../../system/git.ts';
import { shellQuote } from '../../../system/shell.ts';
import { listSome, plural } from '../../../system/text.ts';
import { archiveStamp, teamRef } from '../layout.ts';
import { commitTree } from '../merge.ts';
import { listOverlooked } from '../overlooked.ts';
import { writeTrees } from '../write-tree.ts';
import { copyIgnored, findGoneIgnored, ignoredCopyDir } from './ignored-copy.ts';

// Workers that share the owner's checkout can erase what the owner had not committed, so it is copied first.

const ERASED = 'checkout-erased';

/** The command that brings a file back as it was at `create`. */
export function restoreCommand(team: Team): string {
  return `git -C ${shellQuote(team.repo)} restore --ignore-skip-worktree-bits --source=${copyRef(team)} -- FILE`;
}

/**
 * Commits the files, on top of the index, under a ref of the team's, and copies the ignored ones. The checkout and its
 * index stay as they are. Returns warnings.
 */
export async function copyCheckout(ctx: Context, team: Team): Promise<string[]> {
  const { repo } = team;
  const baseCommit = await git(repo, ['rev-parse', 'HEAD']);
  const keep = (ref: string, commit: string): Promise<string> =>
    git(repo, ['update-ref', '--create-reflog', ref, commit]);
  const place = { dir: repo, enclosure: null };
  // Submodules go in as plain files: git would run what their config names, and an agent may have written that.
  const { files, staged, leftOut } = await writeTrees(place, () => true, await listOverlooked(place)).catch(
    (error: unknown) => {
      throw new DroverError(
        'failed',
        `the uncommitted files in ${repo} could not be saved, and workers could erase them: ${messageOf(error)}`,
        'Put that right, or use --isolation worktree.',
      );
    },
  );
  const stash = await gitList(repo, ['stash', 'list', '--no-show-signature', '--format=%H']);
  for (const [index, commit] of stash.entries()) await keep(`${copyRef(team)}-stash-${index}`, commit);
  const { count, warnings } = copyIgnored(ctx.home, team, leftOut);
  if (count > 0) {
    const text = `your checkout's ignored files are saved: ${plural(count, 'file')} in ${ignoredCopyDir(ctx.home, team)}`;
    await record(ctx.db, aboutTeam(team), { event: 'checkout-saved', text });
  }
  const base = await git(repo, ['rev-parse', `${baseCommit}^{tree}`]);
  if (files === base && (staged ?? base) === base) return warnings;
  const index = await commitTree(repo, staged ?? base, [baseCommit], `The index before team ${team.name}`);
  await keep(copyRef(team), await commitTree(repo, files, [index], `The checkout before team ${team.name}`));
  const text = `your checkout's uncommitted files are saved. To get one back: ${restoreCommand(team)}`;
  await record(ctx.db, aboutTeam(team), { event: 'checkout-saved', text });
  return warnings;
}

/** Alerts, once for each, to the files whose uncommitted content at `create` is gone. */
export async function noteErased(ctx: Context, team: Team): Promise<void> {
  const journal = await readJournal(ctx.db, { team: team.name, since: team.createdAt });
  const told = new Set(journal.flatMap(({ event, detail }) => (event === ERASED ? (detail?.files as string[]) : [])));
  const alert = async (gone: string[], what: string, remedy: string): Promise<void> => {
    const files = gone.filter((file) => !told.has(file));
    if (files.length === 0) return;
    const text = `${what}: ${listSome(files)}. ${remedy}`;
    await record(ctx.db, aboutTeam(team), { event: ERASED, text, alert: true, detail: { files } });
  };
  await alert(
    await findErased(team),
    'changes that you had not committed at create are gone from',
    `If you did not undo them yourself: ${restoreCommand(team)}`,
  );
  const { saved, unsaved } = findGoneIgnored(ctx.home, team);
  const copyBack = `cp -RPn ${shellQuote(`${ignoredCopyDir(ctx.home, team)}/.`)} ${shellQuote(team.repo)}`;
  await alert(saved, 'ignored files that you had at create are gone', `To get back all that are missing: ${copyBack}`);
  await alert(unsaved, 'ignored files that could not be saved at create are gone', 'drover has no copy of them.');
}

/** The report's lines on what `noteErased` found. */
export function erasedWarnings(journal: readonly JournalEntry[]): string[] {
  return journal.flatMap(({ event, text }) => (event === ERASED ? `In your checkout, ${text}` : []));
}

/** The files that were edited or new at `create`, and are now as the base has them or gone. */
async function findErased(team: Team): Promise<string[]> {
  const copy = await resolveCommit(team.repo, copyRef(team));
  if (copy === null) return [];
  const list = (...args: string[]): Promise<string[]> => gitList(team.repo, args);
  const diff = ['diff', '--name-only', '-z', '--no-renames', '--ignore-submodules=dirty', `${copy}~2`];
  // A folder stands for all that is in it. Only submodules and untracked folders are listed as one.
  const present = new Set([
    ...(await list(...diff, '--')),
    ...(await listOverlooked({ dir: team.repo, enclosure: null })),
    ...(await list('ls-files', '-z', '--others', '--directory')).map((path) => path.replace(/\/$/, '')),
    ...(await list('ls-files', '-z', '--stage')).flatMap((entry) => /^160000 [^\t]+\t(.*)/s.exec(entry)?.[1] ?? []),
  ]);
  return (await list(...diff, '--diff-filter=AM', copy, '--')).filter(
    (file) => !file.split('/').some((_, end, parts) => present.has(parts.slice(0, end + 1).join('/'))),
  );
}

/** Each `resume` makes copies of its own, and the earlier ones stay. */
function copyRef({ name, settings: { resumedAt } }: Team): string {
  return teamRef(name, resumedAt ? `checkout-${archiveStamp(resumedAt)}` : 'checkout');
}
