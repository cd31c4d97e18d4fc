import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Environment } from '../../providers/provider.ts';
import { isDirectory, isInside, makeFolderOnce, readIfExists, removeFolder, writeWhole } from '../../system/files.ts';
import { git } from '../../system/git.ts';
import type { Home } from '../../system/home.ts';
import { HAS_MOUNTS } from '../../system/sandbox/enclose.ts';
import type { Rule } from '../../system/sandbox/rules.ts';
import { cleanCopy } from './git-config.ts';
import { type Mirror, readHead, saveAgreed } from './mirror.ts';

// A commit renames files in the git folder itself, so mounts cannot allow that and keep the other refs, the config and
// the objects safe. A sandbox in the owner's checkout therefore sees a private git folder in the place of the real one.

/** Shown read-only from the real git folder. */
const BORROWED = ['hooks', 'info', 'modules', 'git-crypt'];
/** Where the private folder shows the real objects. */
const OBJECTS = 'borrowed-objects';
/** What a commit or a merge writes in the real git folder, where there is no private one. */
const WRITTEN = 'index HEAD ORIG_HEAD COMMIT_EDITMSG MERGE_HEAD MERGE_MSG MERGE_MODE AUTO_MERGE logs/HEAD'.split(' ');

export interface CheckoutAccess {
  rules: Rule[];
  mirror: Mirror | null;
}

/** What lets a sandbox commit to the checkout's current branch. All who give the same `folder` share one git folder. */
export async function openCheckout(
  home: Pick<Home, 'dir'>,
  root: string,
  owner: { name: string; folder: string },
  env: Environment,
): Promise<CheckoutAccess> {
  const asked = ['rev-parse', '--absolute-git-dir', '--git-common-dir', '--git-path', 'hooks'];
  const [gitDir = '', commonDir = '', hooks = ''] = (await git(root, asked, { env }))
    .split('\n')
    .map((path) => resolve(root, path));
  const rules: Rule[] = [{ access: 'protect', path: join(root, '.git') }];
  if (isInside(root, hooks) && !isInside(commonDir, hooks))
    rules.push({ access: 'protect', path: hooks, placeholder: 'folder' });
  if (!HAS_MOUNTS) {
    const { ref } = await readHead(root);
    const shared = ['objects', 'lfs', ref, `logs/${ref}`].map((name) => join(commonDir, name));
    const paths = [...shared, ...WRITTEN.map((name) => join(gitDir, name))];
    return {
      rules: [...rules, ...paths.map((path): Rule => ({ access: 'write', path, lockable: true }))],
      mirror: null,
    };
  }

  const dir = join(owner.folder, `checkout-${createHash('sha256').update(gitDir).digest('hex').slice(0, 8)}`);
  const mirror = { name: owner.name, root, gitDir, commonDir, dir };
  await makePrivateFolder(mirror);
  const borrow = (name: string, from: string): Rule => ({ access: 'read', path: join(gitDir, name), from });
  return {
    mirror,
    rules: [
      ...rules,
      { access: 'write', path: gitDir, from: join(dir, 'git') },
      borrow('config', cleanCopy(home, privateConfig(mirror))),
      borrow(OBJECTS, join(commonDir, 'objects')),
      ...BORROWED.map((name) => borrow(name, join(name === 'modules' ? gitDir : commonDir, name))),
      { access: 'write', path: join(gitDir, 'lfs'), from: join(commonDir, 'lfs') },
    ],
  };
}

/** The owner's config for a folder that stands alone, keeps its refs in plain files, and cannot write to a submodule's. */
function privateConfig({ gitDir, commonDir }: Mirror): string {
  const own = [join(commonDir, 'config'), join(gitDir, 'config.worktree')].map((path) => readIfExists(path) ?? '');
  const text = own.join('\n').replace(/^\s*refStorage\s*=.*$/gim, '');
  const noRecursion = '[submodule]\n\trecurse = false\n[fetch]\n\trecurseSubmodules = false\n';
  return `${text}\n[core]\n\tbare = false\n\tlogAllRefUpdates = true\n[gc]\n\tauto = 0\n${noRecursion}`;
}

async function makePrivateFolder(mirror: Mirror): Promise<void> {
  const { root, gitDir, commonDir, dir } = mirror;
  // An agent may have emptied it. Its commits were carried out as it made them.
  if (isDirectory(dir) && !existsSync(join(dir, 'git/objects/info/alternates'))) await removeFolder(dir);
  const head = await readHead(root);
  const format = '--format=%(objectname) %(refname)';
  const refs = await git(root, ['for-each-ref', format, 'refs/heads', 'refs/tags', 'refs/remotes']);
  makeFolderOnce(dir, (draft) => {
    const own = join(draft, 'git');
    mkdirSync(join(own, 'refs/heads'), { recursive: true });
    writeWhole(join(own, 'HEAD'), head.ref === 'HEAD' ? `${head.commit}\n` : `ref: ${head.ref}\n`);
    writeWhole(join(own, 'packed-refs'), refs && `${refs}\n`);
    writeWhole(join(own, 'objects/info/alternates'), `../${OBJECTS}\n`);
    for (const name of readdirSync(gitDir).filter((each) => /^(index$|sharedindex\.)/.test(each)))
      cpSync(join(gitDir, name), join(own, name), { preserveTimestamps: true });
    if (existsSync(join(commonDir, 'shallow'))) cpSync(join(commonDir, 'shallow'), join(own, 'shallow'));
    saveAgreed(draft, { ...head, seen: refs.split('\n').filter((line) => line.includes(' refs/heads/')) });
  });
}
