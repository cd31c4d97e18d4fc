import { posix } from 'node:path';
import { orNull } from '../../../system/errors.ts';
import { isInside } from '../../../system/files.ts';
import { git, gitList } from '../../../system/git.ts';

// Only a plain install of Node packages is known to read less than the whole source, and to write only node_modules.
// Any other set-up may build the project or start a service, so it runs every time.

const PLAIN_INSTALL =
  /^(npm (ci|install|i)|(pnpm|bun) (install|i)|yarn( install)?)( +--(?!global)[a-z-]+| +--(omit|include|loglevel)=\w+)*$/;

/** The files that a package manager reads. */
const SETTINGS = /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|\.?bunfig\.toml)$/;
const MANIFEST = /(^|\/)package\.json$/;
const OTHER_INPUTS =
  /(^|\/)(node_modules|\.yarn|patches)\/|lock\.(json|yaml)$|shrinkwrap\.json$|\.(lockb?|patch|diff|tgz|tar(\.gz)?)$|(^|\/)\.(nvmrc|node-version|tool-versions)$|mise\.toml$/;

/** With these files, settings and scripts, it runs the project's own code or copies it. That may read anything. */
const CODE_FILES = /(^|\/)(binding\.gyp|\.pnpmfile\.[cm]?js|package\.(yaml|json5))$/;
const CODE_SETTINGS =
  /node-?options|script-?shell|yarn-?path|plugins|pnpmfile|scanner|inject|\b(file|link):|^\s*git\s*=/im;
const OWN_SCRIPTS = /^((pre|post)?(install|prepare|dependencies)|prepublish|pnpm:devPreinstall)$/;

/** A dependency that is a path. */
const LOCAL = /^(?:(?:git\+)?file:|link:|portal:|exec:|(?=\.|~?\/))(.*)/s;
const DEPENDENCIES = /[dD]ependencies$|^(overrides|resolutions|pnpm)$/;
const [LINK, SUBMODULE] = ['120000', '160000'];

/** The entries of the commit's tree that decide what `command` installs. Null if the whole source may. */
export async function installInputs(repo: string, commit: string, command: string): Promise<string[] | null> {
  if (!PLAIN_INSTALL.test(command)) return null;
  const files = (await gitList(repo, ['ls-tree', '-z', '-r', commit])).map((entry) => {
    const [, mode = '', id = '', path = ''] = /^(\d+) \w+ (\w+)\t(.*)/s.exec(entry) ?? [];
    return { entry, mode, id, path };
  });
  const isRead = (path: string): boolean => [MANIFEST, SETTINGS, OTHER_INPUTS].some((kind) => kind.test(path));
  const isPackage = (local: string): boolean =>
    files.some(({ path, mode }) => mode !== LINK && (path === local || path === posix.join(local, 'package.json')));
  const named: string[] = [];
  for (const { mode, id, path } of files) {
    if (mode === SUBMODULE || CODE_FILES.test(path) || (mode === LINK && isRead(path))) return null;
    if (SETTINGS.test(path) && CODE_SETTINGS.test(await git(repo, ['cat-file', 'blob', id]))) return null;
    if (!MANIFEST.test(path)) continue;
    const text = await git(repo, ['cat-file', 'blob', id]);
    const manifest: Record<string, unknown> | null = orNull(() => JSON.parse(text.trim()));
    if (!manifest || manifest.dependenciesMeta) return null;
    if (Object.keys(manifest.scripts ?? {}).some((name) => OWN_SCRIPTS.test(name))) return null;
    const beside = (file: string): string => posix.join(posix.dirname(path), file).replace(/\/$/, '');
    const specs = Object.entries(manifest).flatMap(([field, value]) =>
      DEPENDENCIES.test(field) ? textsIn(value) : [],
    );
    const locals = specs.flatMap((spec) => LOCAL.exec(spec)?.[1] ?? []);
    if (locals.some((local) => local.startsWith('/') || beside(local) === '.' || !isPackage(beside(local))))
      return null;
    // A workspace's commands are linked only if they exist.
    const commands = path === 'package.json' ? [] : textsIn([manifest.bin, Object(manifest.directories).bin]);
    named.push(...[...locals, ...commands].map(beside));
  }
  return files
    .filter(({ mode, path }) => mode === LINK || isRead(path) || named.some((each) => isInside(each, path)))
    .map(({ entry }) => entry);
}

function textsIn(value: unknown): string[] {
  return typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(textsIn);
}
