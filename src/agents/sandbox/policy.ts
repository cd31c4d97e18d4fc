import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Environment, Provider } from '../../providers/provider.ts';
import { inHome } from '../../providers/shared/files.ts';
import type { Grants, Workplace } from '../../store/schema.ts';
import { makeFolderOnce } from '../../system/files.ts';
import { gitDirs } from '../../system/git.ts';
import { configPath, type Home } from '../../system/home.ts';
import { layerOf } from '../../system/own-code/paths.ts';
import { HAS_MOUNTS, type Policy } from '../../system/sandbox/enclose.ts';
import type { Rule } from '../../system/sandbox/rules.ts';
import { ENTRY } from '../../system/shim.ts';
import type { Context } from '../context.ts';
import { gitEnvironment, gitSecretRules } from './git-config.ts';
import { configHome, isWithheld, keptSecrets, secretPaths } from './secrets.ts';

/** Whose sandbox it is: an agent's, or that of one run of a project's command. */
export interface Confinement {
  workplace: Workplace;
  grants: Grants | undefined;
  /** The environment that it would have outside. */
  env: Environment;
  /** A folder that becomes its temporary one. Whoever runs the sandbox empties it beforehand. */
  temp: string;
  cache: 'agents' | 'verify';
  /** The agent's program, which keeps its login, the rules that its launch asks for, and where it is installed. */
  program?: { provider: Provider; rules: readonly Rule[]; files: readonly string[] };
}

/** Where other processes keep their sockets and temporary files. */
const SHARED_FOLDERS = ['/run', '/var/run', '/tmp', '/var/tmp', '/mnt/wslg'];
/** What is in them that programs need: the name service, and the programs themselves on NixOS. */
const SYSTEM_FILES = ['/etc/resolv.conf', '/run/current-system', '/run/opengl-driver'];
/** In a user namespace root's files seem to be nobody's, and ssh refuses to start if it includes one of those. */
const SSH_INCLUDES = '/etc/ssh/ssh_config.d';
/** Variables that name files which a tool must read, wherever they are. */
const NAMES_FILES =
  /^(PATH|VIRTUAL_ENV|CONDA_PREFIX|GIT_CONFIG_(GLOBAL|SYSTEM)|npm_config_userconfig|PIP_CONFIG_FILE|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** Of a program that drover knows nothing about, any key to a model's API may be the login. */
const ANY_LOGIN = [/_API_KEY$/, /^ANTHROPIC_AUTH_TOKEN$/];

/** Works a sandbox out, and makes the folders that it needs. It changes nothing of the owner's. */
export async function buildPolicy(ctx: Pick<Context, 'home' | 'providers'>, confinement: Confinement): Promise<Policy> {
  const { workplace, grants, env, temp, program } = confinement;
  const cache = cacheDir(ctx.home, workplace.repo, confinement.cache);
  prepareCache(cache, env);
  mkdirSync(temp, { recursive: true, mode: 0o700 });
  const all = (access: 'read' | 'write' | 'hide' | 'list' | 'protect', paths: readonly string[]): Rule[] =>
    paths.map((path) => ({ access, path }) as Rule);
  const tools = Object.entries(env).flatMap(([name, value]) => (NAMES_FILES.test(name) ? value.split(delimiter) : []));
  const others = [...ctx.providers.values()].filter(({ name }) => name !== program?.provider.name);
  const othersLogins = others.flatMap(({ sandbox }) => sandbox?.loginFiles(env) ?? []);
  const droverFiles = [dirname(ENTRY), dirname(realpathSync(process.execPath))];

  const rules: Rule[] = [
    ...all('read', [...SYSTEM_FILES, ...tools.filter(isAbsolute), ...droverFiles, ...(program?.files ?? [])]),
    ...all('hide', HAS_MOUNTS ? SHARED_FOLDERS : []),
    ...(HAS_MOUNTS ? ['/tmp', '/var/tmp'].map((path): Rule => ({ access: 'write', path, from: temp })) : []),
    ...all('list', [inHome(env), configHome(env)]),
    ...all('hide', [...secretPaths(env), ctx.home.dir, configPath(env), tmuxFolder(env)]),
    ...all('hide', [...keptSecrets(ctx.home), ...(HAS_MOUNTS ? [SSH_INCLUDES] : [])]),
    ...all('hide', othersLogins),
    ...all('read', [workplace.repo, ...(await gitDirs(workplace.repo)), ...(workplace.read ?? [])]),
    ...(await gitSecretRules(ctx.home, workplace.repo, env)),
    ...all('write', [cache, temp, ...(workplace.kind === 'reader' ? [] : [workplace.root])]),
    ...all('write', workplace.kind === 'clone' ? [layerOf(workplace.root)] : []),
    ...(program?.rules ?? []),
    ...all('protect', droverFiles),
    ...all('read', grants?.read ?? []),
    ...all('write', grants?.write ?? []),
  ];
  const withheld = withheldVariables(env, grants, program?.provider);
  // npm reads its variables in any case, and the owner's would compete with those that move the caches.
  const moved = cacheEnvironment(cache, env);
  const isMoved = (name: string): boolean => name.toLowerCase() in moved;
  return {
    rules,
    sockets: [...(workplace.kind === 'reader' ? [] : [workplace.root]), temp, ...(grants?.sockets ?? [])],
    env: {
      ...Object.fromEntries(Object.entries(env).filter(([name]) => !withheld.includes(name) && !isMoved(name))),
      ...moved,
      ...gitEnvironment(env),
      TMPDIR: HAS_MOUNTS ? '/tmp' : temp,
      // As root, tar gives files to their owners in the archive, which takes a privilege that a sandbox lacks.
      ...(process.getuid?.() === 0 && { TAR_OPTIONS: `--no-same-owner ${env.TAR_OPTIONS ?? ''}`.trim() }),
    },
  };
}

/** The names of the variables that the sandbox of this program, or of a project's command, goes without. */
export function withheldVariables(env: Environment, grants: Grants | undefined, provider?: Provider): string[] {
  const login = provider ? (provider.sandbox?.loginVariables(env) ?? ANY_LOGIN) : [];
  // A socket that is granted comes with the variable that names it, such as SSH_AUTH_SOCK or DOCKER_HOST.
  const isGranted = (name: string): boolean =>
    grants !== undefined &&
    (grants.env.includes(name) || grants.sockets.includes(env[name]?.replace(/^unix:(\/\/|path=)/, '') ?? ''));
  return Object.keys(env).filter(
    (name) => isWithheld(name) && !isGranted(name) && !login.some((each) => each.test(name)),
  );
}

function tmuxFolder(env: Environment): string {
  return join(env.TMUX_TMPDIR || '/tmp', `tmux-${process.getuid?.() ?? 0}`);
}

// What is in a cache runs later. So a sandbox writes to caches of drover's, and never to the owner's.

/** The variable that moves each tool's cache, and its folder. Most other tools follow XDG_CACHE_HOME. */
const FOLDERS = {
  XDG_CACHE_HOME: 'xdg',
  npm_config_cache: 'npm',
  // On Linux node-gyp follows XDG_CACHE_HOME, and npm warns of this variable.
  ...(process.platform === 'darwin' && { npm_config_devdir: 'node-gyp' }),
  COREPACK_HOME: 'corepack',
  PNPM_HOME: 'pnpm',
  YARN_CACHE_FOLDER: 'yarn',
  YARN_GLOBAL_FOLDER: 'yarn-global',
  BUN_INSTALL_CACHE_DIR: 'bun',
  DENO_DIR: 'deno',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  POETRY_CACHE_DIR: 'poetry',
  PRE_COMMIT_HOME: 'pre-commit',
  CARGO_HOME: 'cargo',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg/mod',
  GOCACHE: 'go-build',
  GRADLE_USER_HOME: 'gradle',
  MAVEN_USER_HOME: 'maven',
  NUGET_PACKAGES: 'nuget',
  NUGET_HTTP_CACHE_PATH: 'nuget-http',
  DOTNET_CLI_HOME: 'dotnet',
  GEM_HOME: 'gems',
  GEM_SPEC_CACHE: 'gem-specs',
  BUNDLE_USER_CACHE: 'bundler',
  HEX_HOME: 'hex',
  COMPOSER_CACHE_DIR: 'composer',
  CCACHE_DIR: 'ccache',
};

/** Browsers that tests need and that no set-up command downloads. The owner's copies are shown, read-only. */
const BROWSERS = ['ms-playwright', 'Cypress'];

/** One for each project. Verify has its own, so that nothing a worker leaves in a cache decides a verdict. */
function cacheDir(home: Pick<Home, 'dir'>, repo: string, user: 'agents' | 'verify'): string {
  return join(home.dir, 'cache', createHash('sha256').update(repo).digest('hex').slice(0, 12), user);
}

function cacheEnvironment(dir: string, env: Environment): Environment {
  const moved = Object.entries(FOLDERS).map(([name, folder]) => [name, join(dir, folder)]);
  const repository = `-Dmaven.repo.local=${join(dir, 'maven/repository')}`;
  const withOption = (name: string, option: string): string => [env[name], option].filter(Boolean).join(' ');
  return {
    ...Object.fromEntries(moved),
    MAVEN_OPTS: withOption('MAVEN_OPTS', repository),
    // Builds find a daemon through the cache that they share, and it would run in another worker's sandbox.
    GRADLE_OPTS: withOption('GRADLE_OPTS', '-Dorg.gradle.daemon=false'),
    // The owner's gems stay in sight. An empty last entry stands for Ruby's own folders.
    GEM_PATH: [env.GEM_HOME ?? join(dir, 'gems'), env.GEM_PATH ?? ''].join(delimiter),
    // No hard link can cross from the cache's mount to the workspace's, and uv would warn at each install.
    ...(HAS_MOUNTS && { UV_LINK_MODE: env.UV_LINK_MODE ?? 'copy' }),
  };
}

/** Some tools keep their registry settings beside their cache, so a new cache links to the owner's. */
function prepareCache(dir: string, env: Environment): void {
  const beside = (folder: string, owners: string, names: string[]): [string, string][] =>
    names.map((name) => [join(folder, name), join(owners, name)]);
  const links = [
    ...beside('cargo', env.CARGO_HOME || inHome(env, '.cargo'), ['config.toml', 'config', 'credentials.toml']),
    ...beside('gradle', env.GRADLE_USER_HOME || inHome(env, '.gradle'), ['gradle.properties', 'init.gradle', 'init.d']),
    ...beside('dotnet', env.DOTNET_CLI_HOME || inHome(env), ['.nuget/NuGet/NuGet.Config']),
    ...beside('hex', env.HEX_HOME || inHome(env, '.hex'), ['hex.config']),
    ...beside('xdg', env.XDG_CACHE_HOME || inHome(env, '.cache'), BROWSERS),
  ];
  makeFolderOnce(dir, (draft) => {
    for (const [link, target] of links.filter(([, target]) => existsSync(target))) {
      mkdirSync(dirname(join(draft, link)), { recursive: true });
      symlinkSync(target, join(draft, link));
    }
  });
}
