import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { aboutTeam, type NewEntry, readJournal, record } from '../../store/journal.ts';
import type { JournalEntry, Team } from '../../store/schema.ts';
import { atomically } from '../../store/transaction.ts';
import { orNull } from '../../system/errors.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { currentBranch, gitStatus, resolveCommit } from '../../system/git.ts';
import { listSome } from '../../system/text.ts';
import { sourceOf } from '../sources/index.ts';
import { workspaceOf } from '../workspace/index.ts';
import { privatePath, teamRef } from '../workspace/layout.ts';

// Without a sandbox nothing keeps a member out of the owner's checkout, so drover at least says when that changes.

const EVENT = 'checkout-changed';
const STATE = 'checkout.json';
const HEAD = 'HEAD';
const MAX_NAMED = 200;

interface CheckoutState {
  commit: string | null;
  branch: string | null;
  /** A size and time for each file that differs from the commit, and for each ignored `.env`. */
  files: Record<string, string>;
}

/** Remembers how the checkout stands, for a new team that has isolated workspaces and no sandbox. */
export async function startWatchingCheckout(ctx: Context, team: Team): Promise<void> {
  if (!workspaceOf(team).isolated || team.settings.member.permissions === 'sandbox') return;
  writeWhole(privatePath(ctx.home, team.name, STATE), JSON.stringify(await readCheckout(team)));
}

/** Journals the changes that are new. The first is an alert. Once the team has ended, the checkout is not looked at. */
export async function noteCheckoutChanges(ctx: Context, team: Team): Promise<void> {
  if (team.status !== 'running' || team.verdict !== null) return;
  const saved = readIfExists(privatePath(ctx.home, team.name, STATE));
  if (saved === null) return;
  const before: CheckoutState = JSON.parse(saved);
  const now = await readCheckout(team);
  const names = new Set([...Object.keys(before.files), ...Object.keys(now.files)]);
  // `merge-worktrees` may be run while the team is at work.
  const moved =
    now.commit !== before.commit && now.commit !== (await resolveCommit(team.repo, teamRef(team.name, 'result')));
  const changed = [
    ...(moved || now.branch !== before.branch ? [HEAD] : []),
    ...[...names].filter((name) => before.files[name] !== now.files[name]),
  ];
  if (changed.length === 0) return;
  await atomically(ctx.db, async (tx) => {
    const known = changesIn(await readJournal(tx, { team: team.name, since: team.createdAt }));
    const fresh = changed.filter((name) => !known.includes(name)).slice(0, Math.max(MAX_NAMED - known.length, 0));
    if (fresh.length === 0) return;
    const entry: NewEntry = { event: EVENT, text: describe(team, fresh), detail: { changed: fresh } };
    await record(tx, aboutTeam(team), { ...entry, alert: known.length === 0 });
  });
}

/** The report's line on all the changes that were seen, even those that have been undone. Null if there were none. */
export function checkoutWarning(team: Team, journal: readonly JournalEntry[]): string | null {
  const changed = changesIn(journal);
  return changed.length === 0 ? null : describe(team, changed);
}

function describe({ repo, name }: Team, changed: readonly string[]): string {
  return `Your checkout ${repo} changed while team ${name} was at work: ${listSome(changed)}. The team has no sandbox, and drover cannot tell who made the change.`;
}

function changesIn(journal: readonly JournalEntry[]): string[] {
  return journal.flatMap(({ event, detail }) => (event === EVENT ? (detail?.changed as string[]) : []));
}

async function readCheckout(team: Team): Promise<CheckoutState> {
  const { repo } = team;
  const paths = (await gitStatus(repo, '--untracked-files=all', '--ignored=matching'))
    .filter(({ state, path }) => state !== '!!' || /(^|[ /])\.env[^/]*$/.test(path))
    .map(({ path }) => path)
    .filter((path) => !sourceOf(team).tracker?.paths.test(path));
  const stamp = (path: string): string => {
    const file = orNull(() => lstatSync(join(repo, path)));
    return file ? `${file.size} ${file.mtimeMs}` : 'deleted';
  };
  return {
    commit: await resolveCommit(repo, HEAD),
    branch: await currentBranch(repo),
    files: Object.fromEntries(paths.map((path) => [path, stamp(path)])),
  };
}
