import type { Environment } from '../../providers/provider.ts';
import type { Team } from '../../store/schema.ts';
import type { Replacement } from '../../store/tables/teams.ts';
import { DroverError } from '../../system/errors.ts';
import { git, gitList, sameFiles, tryGit, withoutRepository } from '../../system/git.ts';
import type { RunResult } from '../../system/run.ts';
import { oneLine } from '../../system/text.ts';
import { workspaceOf } from './index.ts';
import { teamRef } from './layout.ts';
import { commitsBetween, joinHistories, trialMerge } from './merge.ts';

// A signature changes a commit's id, so what reaches the base is a signed copy of each commit, with the same files,
// author and message. The ref `signed/ID` names the copy of the commit ID, and no commit is copied twice.

/** The trailer by which a squashed commit names the work that it stands for. Unlike its id, that outlasts an amend or a rebase. */
export const SQUASHES = 'Drover-Squashes';

/** Long enough for a person to type a passphrase or touch a key. */
const SIGNING_TIMEOUT_MS = 2 * 60_000;

/** Tries a signature while the person is still there, if the team will need one. Returns warnings. */
export async function checkSigning(team: Team, env: Environment): Promise<string[]> {
  if (!(await ownerSigns(team.repo, env))) return [];
  const { isolated } = workspaceOf(team);
  const workersSign = !isolated && team.settings.member.permissions !== 'sandbox';
  const unsigned = `commit.gpgsign is on, but workers in a sandbox have no key, so their commits on ${team.baseBranch} will be unsigned. With --isolation worktree, drover signs them when you merge.`;
  const warnings = isolated || workersSign ? [] : [unsigned];
  if (!isolated && !workersSign && !team.settings.autoPr) return warnings;
  const trial = await commitTreeSigned(team.repo, [`${team.baseCommit}^{tree}`], 'A trial signature\n', env);
  if (trial.status === 0) return warnings;
  const failure = `commit.gpgsign is on, and git could not sign: ${whyUnsigned(trial)}`;
  if (!workersSign && !team.settings.autoPr)
    return [`${failure}. The team can work, but merge-worktrees will need your key.`];
  throw new DroverError(
    'refused',
    failure,
    workersSign
      ? 'Workers that share your checkout sign each commit. Unlock the key for the night, or use --isolation worktree.'
      : 'The pull request is signed while you are away. Unlock the key for the night, or leave out --auto-pr.',
  );
}

/** `base`, with the history of the commits that it has as copies or squashed, so that a merge sees them as merged. */
export async function withOriginals(team: Team, base: string): Promise<string> {
  const copied = await listCopies(team, ['signed', 'rebased'], `--merged=${base}`);
  const originals = [...copied.keys(), ...(await squashedInto(team, base))];
  if (originals.length === 0) return base;
  const tips = (await git(team.repo, ['merge-base', '--independent', ...originals])).split('\n');
  return joinHistories(team.repo, base, tips, `The work of ${team.name} that is merged already`);
}

/** The work that `commit` has as a rebased copy, oldest first. */
export async function listRebased(team: Team, commit: string): Promise<Replacement[]> {
  const copies = await listCopies(team, ['rebased'], `--merged=${commit}`, '--sort=committerdate');
  return [...copies].map(([work, by]) => ({ commit: work, by }));
}

/** The team's commits that `merge-worktrees --squash` has put on `base`. */
export async function squashedInto({ repo, name, baseCommit }: Team, base: string): Promise<string[]> {
  const made = await gitList(repo, ['for-each-ref', '--format=%(objectname)', teamRef(name, 'squashed/')]);
  if (made.length === 0) return [];
  const log = ['log', '--no-show-signature', '--format=%B', '-F', `--grep=${SQUASHES}`, base, `^${baseCommit}`, '--'];
  const messages = await git(repo, log);
  return made.filter((commit) => messages.includes(`${SQUASHES}: ${commit}`));
}

/** Whether `base` has all the work of the team's `commit`: as itself, as signed copies or squashed. */
export async function isOnBase(team: Team, base: string, commit: string): Promise<boolean> {
  const joined = await withOriginals(team, base);
  if ((await commitsBetween(team.repo, joined, commit)).length > 0) return false;
  // What is left are merges, which may have changes of their own.
  const merged = (await trialMerge(team.repo, joined, commit, 'Trial')).commit;
  return merged !== null && sameFiles(team.repo, merged, base);
}

/**
 * What to put on `base` for the team's `commit`: the commit itself, or if the owner signs, a copy with the same files
 * in which all that `base` lacks is signed.
 */
export async function signWork(team: Team, base: string, commit: string, env: Environment = {}): Promise<string> {
  const { repo } = team;
  const [signs, joined] = await Promise.all([ownerSigns(repo, env), withOriginals(team, base)]);
  if (!signs && joined === base) return commit;
  const copies = (await listCopies(team, ['signed'])).set(joined, base);
  // Other people's commits, which were brought in or which a worker merged from a remote, must keep their ids.
  const foreign = team.settings.broughtIn?.map((each) => each.commit) ?? [];
  const settled = ['--not', joined, team.baseCommit, ...foreign, `--exclude=*/${team.name}-*`, '--remotes'];
  const listing = await git(repo, ['rev-list', '--topo-order', '--reverse', '--parents', commit, ...settled, '--']);
  for (const [id = '', ...parents] of listing.split('\n').map((line) => line.split(' '))) {
    if (id === '' || copies.has(id)) continue;
    const moved = parents.map((parent) => copies.get(parent) ?? parent);
    if (moved.join() === parents.join() && (!signs || (await isSignedByOwner(team, id)))) continue;
    const copy = await copyCommit(repo, id, moved, signs, env);
    await git(repo, ['update-ref', teamRef(team.name, `signed/${id}`), copy]);
    copies.set(id, copy);
  }
  return copies.get(commit) ?? commit;
}

async function copyCommit(
  repo: string,
  id: string,
  parents: readonly string[],
  sign: boolean,
  env: Environment,
): Promise<string> {
  const format = ['--no-show-signature', '--encoding=UTF-8', '--date=raw', '--format=format:%an%x00%ae%x00%ad%x00%B'];
  const [name, email = '', date, message] = (await git(repo, ['log', '-1', ...format, id, '--'])).split('\0');
  // The committer is the owner, since a forge checks the key against that address.
  const author = { GIT_AUTHOR_NAME: name || 'drover', GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` };
  return commitAsOwner(repo, id, parents, message ?? '', sign, { ...env, ...author });
}

/** A new commit with the files of the commit `id`. */
export async function commitAsOwner(
  repo: string,
  id: string,
  parents: readonly string[],
  message: string,
  sign: boolean,
  env: Environment,
): Promise<string> {
  const words = [...(sign ? [] : ['--no-gpg-sign']), `${id}^{tree}`, ...parents.flatMap((parent) => ['-p', parent])];
  const result = await commitTreeSigned(repo, words, `${message}\n`, env);
  if (result.status === 0) return result.stdout.trim();
  throw new DroverError(
    'refused',
    `commit.gpgsign is on, and git could not sign the team's work: ${whyUnsigned(result)}`,
    'Unlock your key, and run this again.',
  );
}

function commitTreeSigned(repo: string, words: string[], message: string, env: Environment): Promise<RunResult> {
  const options = { env: withoutRepository(env), input: message, timeoutMs: SIGNING_TIMEOUT_MS };
  return tryGit(repo, ['-c', 'i18n.commitEncoding=UTF-8', 'commit-tree', '--gpg-sign', ...words], options);
}

function whyUnsigned({ timedOut, stderr }: RunResult): string {
  return timedOut ? 'the key was not unlocked in time' : oneLine(stderr, 300);
}

export async function ownerSigns(repo: string, env: Environment): Promise<boolean> {
  const setting = await tryGit(repo, ['config', '--type=bool', 'commit.gpgsign'], { env: withoutRepository(env) });
  return setting.stdout.trim() === 'true';
}

/** A worker in a sandbox has no key of the owner's, so a signature of its making is somebody else's. */
async function isSignedByOwner({ repo, settings }: Team, id: string): Promise<boolean> {
  if (settings.member.permissions === 'sandbox') return false;
  const [headers = ''] = (await git(repo, ['cat-file', 'commit', id])).split('\n\n');
  return /^gpgsig/m.test(headers);
}

/** Each commit that has a copy, with that copy. */
async function listCopies({ repo, name }: Team, kinds: string[], ...filter: string[]): Promise<Map<string, string>> {
  const format = '--format=%(refname:lstrip=-1) %(objectname)';
  const listing = await git(repo, [
    'for-each-ref',
    format,
    ...filter,
    ...kinds.map((kind) => teamRef(name, `${kind}/`)),
  ]);
  return new Map([...listing.matchAll(/^(\w+) (\w+)$/gm)].map(([, id = '', copy = '']) => [id, copy]));
}
