import { appendFileSync, cpSync, existsSync, lstatSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { withoutGitSecrets } from '../../../agents/sandbox/git-config.ts';
import type { Environment } from '../../../providers/provider.ts';
import type { Team } from '../../../store/schema.ts';
import { DroverError } from '../../../system/errors.ts';
import { isInside, removeFolder, writeWhole } from '../../../system/files.ts';
import { type Enclosed, git, gitError, runAt, tryGit, withoutRepository } from '../../../system/git.ts';
import { copyIgnored } from '../../../system/own-code/copy.ts';
import { removeTemp } from '../commands/sandbox.ts';
import { teamEnvironment } from '../layout.ts';
import { enter } from '../place.ts';
import { hasFolder } from '../repository.ts';
import { keepBorrowed } from './branches.ts';
import { checkOutSubmodules } from './submodules.ts';

/** What a clone gets of the owner's git folder, where it exists. git-crypt keeps its keys there. */
const COPIED = ['hooks', 'info/exclude', 'info/attributes', 'info/sparse-checkout', 'shallow', 'git-crypt'];

/** What git says of a file that is missing from LFS or cannot be decrypted, and of a name that it will not write. */
const BAD_CONTENT = /smudge filter \S+ failed|invalid path/;

/** The fault is in the commit, so trying again would not help. */
export class CannotCheckOut extends DroverError {
  constructor(why: string) {
    super('failed', `the project could not be checked out: ${why}`);
  }
}

interface Ref {
  name: string;
  id: string;
  /** What it leads to, which for an annotated tag is not `id`. */
  commit: string;
  /** Set for a symbolic ref, such as `origin/HEAD`. */
  target: string;
}

/** A key with no value is true. */
type Setting = [key: string, value: string | undefined];

/** Settings that describe one repository's own files, or would make a clone act on the owner's behalf. */
const NOT_COPIED =
  /^(core\.(bare|worktree|repositoryformatversion|fsmonitor|splitindex|sharedrepository)$|extensions\.(?!partialclone)|include(if)?\.|credential\.|maintenance\.|submodule\..+\.(url|active)$|remote\..+\.mirror$)/;

/** Nobody is there to unlock a key. drover signs the work when it is merged. */
const UNSIGNED: Setting[] = [
  ['commit.gpgsign', 'false'],
  ['tag.gpgsign', 'false'],
];

/**
 * Makes a repository at `root` that looks like the owner's and borrows its objects, and checks `commit` out in it: on
 * a new branch for a worker, or on none for verify.
 */
export async function makeClone(
  ctx: Context,
  team: Team,
  root: string,
  commit: string,
  branch: string | null,
): Promise<Enclosed> {
  const { repo } = team;
  const folder = team.settings.folders?.work;
  if (folder && !(await hasFolder(repo, commit, folder))) throw new CannotCheckOut(`it has no folder ${folder}`);
  const about = ['rev-parse', '--path-format=absolute', '--git-common-dir', '--git-dir', '--show-object-format'];
  const [layout, settings, refs] = await Promise.all([
    git(repo, about),
    cloneSettings(repo, withoutRepository(teamEnvironment(ctx.home, team.name))),
    listRefs(team),
  ]);
  const [common = '', own = '', format = ''] = layout.split('\n');

  const storage = settingOf(settings, 'lfs.storage');
  if (storage) settings.push(['lfs.storage', resolve(common, storage)]);

  // The folder is new and nothing has run in it, so until the checkout it is still safe to write to.
  const gitDir = join(root, '.git');
  mkdirSync(dirname(root), { recursive: true, mode: 0o700 });
  await git('/', ['init', '--quiet', '--template=', `--object-format=${format}`, root], {
    env: { GIT_DEFAULT_REF_FORMAT: 'files' },
  });
  writeWhole(join(gitDir, 'objects/info/alternates'), `${join(common, 'objects')}\n`);
  appendFileSync(join(gitDir, 'config'), configText(settings));
  mkdirSync(join(gitDir, 'hooks'), { recursive: true });
  for (const folder of new Set([common, own])) copyGitFiles(folder, gitDir);
  writeRefs(gitDir, refs);
  // A verify run is over long before git would prune anything.
  if (branch !== null) await secureRefs(ctx, team, gitDir, refs);
  for (const file of await includedFiles(repo)) await copyIgnored({ root, repo }, file);

  const place = await enter(ctx, team, root, branch === null ? 'verify' : 'agents');
  const how = branch === null ? ['--detach'] : ['--no-track', '-b', branch];
  const args = ['checkout', '--quiet', '--force', '--no-recurse-submodules', ...how, commit];
  const result = await tryGit(place, args);
  if (result.status !== 0 && BAD_CONTENT.test(result.stderr) && !/No space left/.test(result.stderr))
    throw new CannotCheckOut(result.stderr.trim());
  if (result.status !== 0) throw gitError(args, result);
  const problems = await checkOutSubmodules(ctx, team, place);
  if (problems.length > 0) throw new CannotCheckOut(problems.join('\n'));
  await copyGeneratedHooks(repo, place, settings);
  return place;
}

/** Removes a clone whatever it holds, even one that was only half made, or a linked worktree of an earlier release. */
export async function removeClone(ctx: Context, team: Team, root: string): Promise<void> {
  const linked = lstatSync(join(root, '.git'), { throwIfNoEntry: false })?.isFile();
  await removeFolder(root);
  // With the folder gone, this only makes the owner's repository forget it.
  if (linked) await tryGit(team.repo, ['worktree', 'remove', '--force', '--force', root]);
  await removeTemp(ctx, team, root);
}

/** The owner's branches, tags and remote-tracking refs, without the team's own branches. */
async function listRefs({ repo, name: team, baseBranch }: Team): Promise<Ref[]> {
  const format = '--format=%(refname) %(objectname) %(objecttype) %(*objectname) %(*objecttype) %(symref)';
  const listing = await git(repo, ['for-each-ref', format, 'refs/heads', 'refs/tags', 'refs/remotes']);
  return listing.split('\n').flatMap((line) => {
    const [name = '', id = '', type, peeled, peeledType, target = ''] = line.split(' ');
    const teams = name.startsWith(`refs/heads/${team}-`) && name !== `refs/heads/${baseBranch}`;
    return !teams && (peeledType || type) === 'commit' ? { name, id, commit: peeled || id, target } : [];
  });
}

function writeRefs(gitDir: string, refs: readonly Ref[]): void {
  const plain = refs.filter(({ target }) => target === '');
  writeFileSync(join(gitDir, 'packed-refs'), plain.map(({ id, name }) => `${id} ${name}\n`).join(''));
  for (const { name, target } of refs) if (target !== '') writeWhole(join(gitDir, name), `ref: ${target}\n`);
}

/** The owner may delete any of these refs and collect the garbage, and the clone must still have what they name. */
async function secureRefs(ctx: Context, team: Team, gitDir: string, refs: readonly Ref[]): Promise<void> {
  const commits = refs.map(({ commit }) => commit);
  await keepBorrowed(ctx.home, team, commits);
  const tags = refs.filter(({ id, commit }) => id !== commit).map(({ id }) => `${id}\n`);
  if (tags.length === 0) return;
  const input = tags.join('');
  const packing = ['pack-objects', '--quiet', join(gitDir, 'objects/pack/pack')];
  for (const pack of (await git(dirname(gitDir), packing, { input })).split('\n'))
    writeFileSync(join(gitDir, `objects/pack/pack-${pack}.keep`), '');
}

function copyGitFiles(from: string, to: string): void {
  for (const name of COPIED.filter((each) => existsSync(join(from, each)))) {
    const filter = (path: string): boolean => !path.endsWith('.sample');
    cpSync(realpathSync(join(from, name)), join(to, name), { recursive: true, verbatimSymlinks: true, filter });
  }
}

/** The ignored files of the owner's checkout, such as `.env`, that match a pattern in `.worktreeinclude`. */
async function includedFiles(repo: string): Promise<string[]> {
  if (!existsSync(join(repo, '.worktreeinclude'))) return [];
  const matching = await git(repo, ['ls-files', '-z', '--others', '--ignored', '--exclude-from=.worktreeinclude']);
  const ignored = await tryGit(repo, ['check-ignore', '-z', '--stdin'], { input: matching });
  return ignored.stdout.split('\0').filter(Boolean);
}

/** husky and its like point `core.hooksPath` at files that are ignored. Without them git would run no hook, silently. */
async function copyGeneratedHooks(repo: string, place: Enclosed, settings: readonly Setting[]): Promise<void> {
  const hooks = settingOf(settings, 'core.hookspath');
  if (!hooks || isAbsolute(hooks) || hooks.startsWith('~')) return;
  const untracked = await tryGit(repo, ['--literal-pathspecs', 'ls-files', '-z', '--others', '--', hooks]);
  const ignored = await tryGit(repo, ['check-ignore', '-z', '--stdin'], { input: untracked.stdout });
  const files = ignored.stdout.split('\0').filter(Boolean);
  const copy =
    'for file; do test -e "./$file" || { mkdir -p "$(dirname "./$file")" && cp -pP "$0/$file" "./$file"; }; done';
  if (files.length > 0) await runAt(place, copy, [repo, ...files]);
}

/** The settings that hold in `repo` and would not hold in a clone of it elsewhere, without their secrets. */
export async function cloneSettings(repo: string, env: Environment): Promise<Setting[]> {
  const here = await listSettings(repo, env);
  // A user's own config may include a file only for this folder or branch, such as one with their name at work.
  const conditional = here.some(({ setting: [key] }) => key.startsWith('includeif.'));
  const anywhere = new Set((conditional ? await listSettings('/', env) : here).map(({ origin }) => origin));
  const own = here.filter(({ scope, origin }) => scope === 'local' || scope === 'worktree' || !anywhere.has(origin));
  return [...own.flatMap(({ setting }) => forClone(repo, setting)), ...UNSIGNED];
}

/** The last value that a key is given. */
function settingOf(settings: readonly Setting[], key: string): string | undefined {
  return settings.findLast(([name]) => name === key)?.[1];
}

/** As the text of a config file. */
function configText(settings: readonly Setting[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = settings.map(([key, value]) => {
    const [, section, subsection, name] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/s.exec(key) ?? [];
    const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
    return `[${header}]\n\t${name}${value === undefined ? '' : ` = ${quoted(value)}`}\n`;
  });
  return lines.join('');
}

function forClone(repo: string, [key, value]: Setting): Setting[] {
  const name = `${key.split('.').at(-1)} =`;
  if (NOT_COPIED.test(key) || withoutGitSecrets(key) !== key || withoutGitSecrets(name) !== name) return [];
  if (value === undefined) return [[key, value]];
  // A relative path must still lead to the same place, but the project's own hooks are the clone's.
  if (key === 'core.hookspath' && isInside(repo, value)) return [[key, relative(repo, value)]];
  const local = !isAbsolute(value) && !/^~|:/.test(value);
  const outside = key === 'core.hookspath' && !isInside(repo, resolve(repo, value));
  const moved = local && (outside || /^remote\..+\.(push)?url$/.test(key));
  return [[key, moved ? resolve(repo, value) : withoutGitSecrets(value)]];
}

async function listSettings(
  dir: string,
  env: Environment,
): Promise<{ scope: string; origin: string; setting: Setting }[]> {
  const listing = await git(dir, ['config', '--list', '--show-scope', '--show-origin', '-z'], { env });
  return [...listing.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
    ([, scope = '', origin = '', key = '', value]) => ({ scope, origin, setting: [key, value] }),
  );
}
