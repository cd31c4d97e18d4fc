import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { waitFor } from '../../system/clock.ts';
import { stampOf, writeWhole } from '../../system/files.ts';
import { copyCommits, type GitPlace, git, resolveCommit, tryGit } from '../../system/git.ts';
import { enclose, type Policy } from '../../system/sandbox/enclose.ts';
import { shellQuote } from '../../system/shell.ts';

// Keeps the owner's current branch and its twin in a sandbox's private git folder at the same commit.

export interface Mirror {
  /** The agent or team whose private folder it is. */
  name: string;
  /** The owner's checkout, and its real git folders. */
  root: string;
  gitDir: string;
  commonDir: string;
  /** Holds the private git folder, as `git`, and what was last agreed, which no sandbox sees. */
  dir: string;
}

/** `ref` is a branch's full name, or `HEAD` on no branch. `commit` is null before the first. */
interface Head {
  ref: string;
  commit: string | null;
}

/** Where both sides last were, and the private folder's branches and stash then, as "commit name". */
interface Agreed extends Head {
  seen: string[];
}

const LOCK_WAIT_MS = 30_000;
const STASH = 'refs/stash';
/** Most entries are popped again soon, as is the one that lint-staged makes for each commit. */
const STASH_PATIENCE_MS = 120_000;

export async function readHead(place: GitPlace): Promise<Head> {
  const ref = (await tryGit(place, ['symbolic-ref', '--quiet', 'HEAD'])).stdout.trim() || 'HEAD';
  return { ref, commit: await resolveCommit(place, ref) };
}

export function saveAgreed(dir: string, agreed: Agreed): void {
  writeWhole(join(dir, 'agreed.json'), JSON.stringify(agreed));
}

function readAgreed(dir: string): Agreed {
  return JSON.parse(readFileSync(join(dir, 'agreed.json'), 'utf8'));
}

/** A text that changes when either side may have moved. It runs no git, so it can be asked often. */
export function mirrorStamp({ gitDir, commonDir, dir }: Mirror): string {
  const { ref } = readAgreed(dir);
  const own = ['HEAD', 'logs/HEAD', 'refs/heads', STASH, ref].map((name) => join(dir, 'git', name));
  const real = [join(gitDir, 'HEAD'), join(commonDir, ref), join(commonDir, 'reftable')];
  return [...own, ...real].map(stampOf).join();
}

/**
 * Moves the owner's branch to the sandbox's new commits, or the sandbox's to the owner's. What the sandbox put on any
 * other branch or in its stash is kept under a ref of drover's. Returns what a person should be told, if anything.
 */
export async function syncMirror(mirror: Mirror, policy: Policy): Promise<string | null> {
  const lock = await takeLock(mirror.dir);
  try {
    const { root, dir } = mirror;
    const inside = { dir: root, enclosure: enclose(policy) };
    const agreed = readAgreed(dir);
    const seen = await listRefs(inside);
    const moved = seen.filter((line) => !agreed.seen.includes(line)).map((line) => line.split(' '));
    for (const [commit = '', ref = ''] of moved)
      if (ref !== agreed.ref) await keep(mirror, inside, commit, ref.replace(/^refs\/(heads\/)?/, ''));

    const [own, real] = [await resolveCommit(inside, agreed.ref), await readHead(root)];
    let problem: string | null = null;
    if (own !== null && own !== agreed.commit && own !== real.commit) {
      await copyCommits(root, inside, [own]);
      const related = real.commit === null || (await tryGit(root, ['merge-base', own, real.commit])).status === 0;
      if (related && real.ref === agreed.ref && real.commit === agreed.commit) {
        await publish(root, inside, real, own);
        real.commit = own;
      } else {
        const ref = await keep(mirror, inside, own, own.slice(0, 12));
        problem = `its commit could not go on the checkout's branch, which had moved. It is kept as ${ref}, and its files are in the checkout.`;
      }
    }
    if (real.commit !== null && (real.commit !== own || real.ref !== agreed.ref))
      await follow(inside, agreed, own, real);
    saveAgreed(dir, { ...real, seen: [...seen, `${real.commit} ${real.ref}`] });
    return problem;
  } finally {
    lock.close();
  }
}

/** Each entry of the stash, oldest first, and the branches, as "commit name". */
async function listRefs(inside: GitPlace): Promise<string[]> {
  const refs = await git(inside, ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', STASH]);
  const stash = refs.includes(STASH) ? (await reflog(inside, STASH, `%H ${STASH}`)).reverse() : [];
  return [...new Set([...stash, ...refs.split('\n')])].filter((line) => /^[0-9a-f]+ refs\/\S+$/.test(line));
}

/** Newest first. */
async function reflog(place: GitPlace, ref: string, format: string): Promise<string[]> {
  const log = await tryGit(place, ['reflog', 'show', '-n1000', '--no-show-signature', `--format=${format}`, ref, '--']);
  return log.stdout.split('\n');
}

/**
 * Returns a function that says what to tell the owner of entries left in the private stash. A stash takes the owner's
 * uncommitted changes too, and their `git stash list` does not show it. Each entry is told of once.
 */
export function watchStash({ dir, root }: Mirror): (ending: boolean) => string[] {
  const firstSeen = new Map<string, number>();
  return (ending) =>
    readAgreed(dir).seen.flatMap((line) => {
      const [commit = '', ref] = line.split(' ');
      const told = join(dir, `told-${commit}`);
      if (ref !== STASH || existsSync(told)) return [];
      const since = firstSeen.get(commit) ?? Date.now();
      firstSeen.set(commit, since);
      if (!ending && Date.now() - since < STASH_PATIENCE_MS) return [];
      writeWhole(told, '');
      return `changes from the checkout are in the sandbox's private stash, and may include yours. To get them back: git -C ${shellQuote(root)} stash apply ${commit.slice(0, 12)}`;
    });
}

/** Commit by commit, with the words of the sandbox's reflog, which say who made each. */
async function publish(root: string, inside: GitPlace, real: Head, tip: string): Promise<void> {
  const added = (await git(root, ['rev-list', tip, ...(real.commit ? [`^${real.commit}`] : []), '--'])).split('\n');
  const entries = (await reflog(inside, real.ref, '%H %gs')).map((line) => line.split(/ (.*)/));
  const steps = entries.filter(([commit = '']) => added.includes(commit)).reverse();
  if (steps.at(-1)?.[0] !== tip) steps.push(entries.find(([commit]) => commit === tip) ?? [tip]);
  await moveIndex(root, real.commit, tip);
  let from = real.commit ?? '';
  for (const [commit = '', why] of steps) {
    await git(root, ['update-ref', '-m', why || 'drover', real.ref, commit, from]);
    from = commit;
  }
}

/** The owner has committed or switched branch. An agent that is on a branch of its own is left there. */
async function follow(inside: GitPlace, agreed: Head, own: string | null, real: Head): Promise<void> {
  const onIt = (await readHead(inside)).ref === agreed.ref;
  if (!onIt && real.ref === 'HEAD') return;
  const commit = real.commit ?? '';
  if (onIt) await moveIndex(inside, own, commit);
  const expected = real.ref === agreed.ref ? [own ?? ''] : [];
  await git(inside, ['update-ref', '--no-deref', '-m', 'drover: follow the checkout', real.ref, commit, ...expected]);
  if (onIt && real.ref !== 'HEAD') await git(inside, ['symbolic-ref', 'HEAD', real.ref]);
}

/** Gives the index the files that differ between two commits. The checkout has them already, and all else stays staged. */
async function moveIndex(place: GitPlace, from: string | null, to: string): Promise<void> {
  const old = from ?? (await git(place, ['hash-object', '-t', 'tree', '/dev/null']));
  // Paths stay quoted, since one need not be UTF-8.
  const changes = await git(place, ['-c', 'core.quotePath=true', 'diff-tree', '-r', '--no-renames', old, to]);
  const entries = changes.replace(/^:\d+ (\d+) \w+ (\w+) \w+\t/gm, '$1 $2\t');
  if (entries !== '') await git(place, ['update-index', '--index-info'], { input: `${entries}\n` });
}

async function keep({ root, name }: Mirror, inside: GitPlace, commit: string, label: string): Promise<string> {
  const ref = `refs/drover/${name}/kept/${label.replaceAll('/', '-')}`;
  await copyCommits(root, inside, [commit]);
  await git(root, ['update-ref', '--create-reflog', ref, commit]);
  return ref;
}

/** A team's members each run a mirror of one folder. The kernel frees an abstract socket when its holder dies. */
async function takeLock(dir: string): Promise<Server> {
  const address = `\0drover-mirror-${createHash('sha256').update(dir).digest('hex').slice(0, 32)}`;
  const listen = (): Promise<Server | null> =>
    new Promise((resolve) => {
      const server = createServer((client) => client.destroy());
      server.once('error', () => resolve(null)).listen(address, () => resolve(server));
    });
  const lock = await waitFor(listen, LOCK_WAIT_MS, 20);
  if (lock === null) throw new Error('another process has been at it for too long');
  return lock;
}
