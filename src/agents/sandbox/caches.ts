import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { Environment } from '../../providers/provider.ts';
import { inHome } from '../../providers/shared/files.ts';
import { makeFolderOnce } from '../../system/files.ts';
import type { Home } from '../../system/home.ts';
import { HAS_MOUNTS } from '../../system/sandbox/enclose.ts';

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
export function cacheDir(home: Pick<Home, 'dir'>, repo: string, user: 'agents' | 'verify'): string {
  return join(home.dir, 'cache', createHash('sha256').update(repo).digest('hex').slice(0, 12), user);
}

export function cacheEnvironment(dir: string, env: Environment): Environment {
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
export function prepareCache(dir: string, env: Environment): void {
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
