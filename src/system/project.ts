import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findProgram } from './environment.ts';
import { orNull } from './errors.ts';
import { isDirectory, readIfExists } from './files.ts';
import { shellQuote } from './shell.ts';

/** Lockfile, package manager, and the command that installs exactly what is locked. */
const NODE_MANAGERS = [
  ['pnpm-lock.yaml', 'pnpm', 'pnpm install --frozen-lockfile'],
  ['yarn.lock', 'yarn', 'yarn install --frozen-lockfile'],
  ['bun.lock', 'bun', 'bun install --frozen-lockfile'],
  ['bun.lockb', 'bun', 'bun install --frozen-lockfile'],
  ['package-lock.json', 'npm', 'npm ci'],
  ['npm-shrinkwrap.json', 'npm', 'npm ci'],
] as const;

const OTHER_SETUPS = [
  ['uv.lock', 'uv sync --frozen'],
  ['poetry.lock', 'poetry install'],
  ['Gemfile.lock', 'bundle install'],
  ['mix.lock', 'mix deps.get'],
] as const;

const PYTHON_MANAGERS = ['uv', 'poetry'];

export const LOCKFILES: readonly string[] = [...NODE_MANAGERS, ...OTHER_SETUPS].map(([name]) => name);

type NodeManager = (typeof NODE_MANAGERS)[number][1];

/** For a project with no lockfile. These write none. */
const UNLOCKED_INSTALLS: Record<NodeManager, string> = {
  npm: 'npm install --no-package-lock',
  pnpm: 'pnpm install --no-lockfile',
  yarn: 'yarn install --no-lockfile',
  bun: 'bun install --no-save',
};

interface Manifest {
  scripts?: { test?: unknown };
  packageManager?: unknown;
  [field: string]: unknown;
}

/** The command that runs the tests of the project in `dir`; null when it has none. */
export function detectVerifyCommand(dir: string): string | null {
  const has = (...names: string[]): boolean => names.some((name) => existsSync(join(dir, name)));
  if (has('Cargo.toml')) return 'cargo test --workspace --no-fail-fast';
  if (has('package.json')) {
    const script = readManifest(dir).scripts?.test;
    // `npm init` writes a script that only fails.
    if (typeof script !== 'string' || script === '' || script.includes('no test specified')) return buildToolTests(dir);
    return nodeManager(dir) === 'bun' ? 'bun run test' : `${nodeManager(dir)} test`;
  }
  if (has('pyproject.toml', 'pytest.ini', 'setup.cfg')) {
    const manager = PYTHON_MANAGERS.find((name) => has(`${name}.lock`) && !isUnusedLockfile(`${name}.lock`));
    return manager ? `${manager} run pytest` : 'pytest';
  }
  if (has('go.mod')) return 'go test ./...';
  if (has('mix.exs')) return 'mix test';
  if (holds(dir, 'Makefile', /^test\s*:(?!=)/m)) return 'make test';
  return holds(dir, 'Gemfile', /rspec/) ? 'bundle exec rspec' : buildToolTests(dir);
}

/** The command that readies a fresh checkout, judged by its lockfile or else its dependencies; null when none is needed. */
export function detectSetupCommand(dir: string): string | null {
  const has = (name: string): boolean => existsSync(join(dir, name)) && !isUnusedLockfile(name);
  const locked = lockedInstall(dir);
  if (locked !== null) return locked;
  const manifest = readManifest(dir);
  const needs = (field: string): boolean => Object.keys(manifest[field] ?? {}).length > 0;
  if (
    ['dependencies', 'devDependencies', 'optionalDependencies', 'workspaces'].some(needs) ||
    has('pnpm-workspace.yaml')
  ) {
    // Since version 2, Yarn cannot do without one.
    const modernYarn = /^yarn@(?!1\.)/.test(String(manifest.packageManager));
    return modernYarn ? 'yarn install --no-immutable' : UNLOCKED_INSTALLS[nodeManager(dir)];
  }
  if (has('uv.lock')) return 'uv sync';
  if (has('poetry.lock')) return 'poetry install';
  if (has('Gemfile')) return 'bundle install';
  return has('mix.exs') ? 'mix deps.get' : null;
}

/** Where to set up a project whose folder and parents, nearest first, are `folders` of `repo`. */
export function findSetupFolder(repo: string, folders: readonly string[]): string | undefined {
  const first = (matches: (dir: string) => boolean): string | undefined =>
    folders.find((each) => matches(join(repo, each)));
  // A package of a workspace has dependencies too, but they are installed from the top.
  return (
    first((dir) => lockedInstall(dir) !== null) ??
    first((dir) => readManifest(dir).workspaces !== undefined || existsSync(join(dir, 'pnpm-workspace.yaml'))) ??
    first((dir) => detectSetupCommand(dir) !== null)
  );
}

function lockedInstall(dir: string): string | null {
  const isKept = (lockfile: string): boolean =>
    existsSync(join(dir, lockfile)) && !isUnusedLockfile(lockfile) && !isIgnored(dir, lockfile);
  return [...NODE_MANAGERS, ...OTHER_SETUPS].find(([lockfile]) => isKept(lockfile))?.at(-1) ?? null;
}

/** Maven, Gradle, .NET and just. A wrapper comes first, since it brings the version that the project wants. */
function buildToolTests(dir: string): string | null {
  const names = isDirectory(dir) ? readdirSync(dir).sort() : [];
  const wrapper = (name: string): string | null => {
    if (!names.includes(name)) return null;
    return findProgram(`./${name}`, '', dir) === null ? `sh ${name}` : `./${name}`;
  };
  const maven = names.includes('pom.xml');
  const gradle = names.some((name) => /^(build|settings)\.gradle(\.kts)?$/.test(name));
  if (maven && (wrapper('mvnw') || !wrapper('gradlew'))) return `${wrapper('mvnw') ?? 'mvn'} test --batch-mode`;
  // A daemon would outlive the run, and serve the next from a workspace that is gone.
  if (gradle || wrapper('gradlew')) return `${wrapper('gradlew') ?? 'gradle'} test --no-daemon`;
  const builds = [/\.slnx?$/, /\.(cs|fs|vb)proj$/].flatMap((kind) => names.filter((name) => kind.test(name)));
  // With several to choose from, dotnet must be told which.
  if (builds[0]) return builds.length === 1 ? 'dotnet test' : `dotnet test ${shellQuote(builds[0])}`;
  const justfile = names.find((name) => /^\.?justfile$/i.test(name));
  // Its parameters must all be optional.
  const recipe = /^@?test(?: +(?:\*\$?[\w-]+|\+?\$?[\w-]+ *= *(?:"[^"]*"|'[^']*'|[\w-]+)))* *:(?!=)/m;
  return justfile && holds(dir, justfile, recipe) ? 'just test' : null;
}

/** Someone who has pytest, and not the tool that wrote this Python lockfile, has installed the project with pip. */
function isUnusedLockfile(lockfile: string): boolean {
  const manager = PYTHON_MANAGERS.find((name) => lockfile === `${name}.lock`);
  return manager !== undefined && findProgram(manager) === null && findProgram('pytest') !== null;
}

/** A package of a workspace uses that of the nearest folder above it which names one, within its repository. */
function nodeManager(dir: string): NodeManager {
  const locked = NODE_MANAGERS.find(([lockfile]) => existsSync(join(dir, lockfile)));
  const declared = NODE_MANAGERS.find(([, name]) => String(readManifest(dir).packageManager).startsWith(`${name}@`));
  const own = (locked ?? declared)?.[1] ?? (existsSync(join(dir, 'pnpm-workspace.yaml')) ? 'pnpm' : null);
  const above = resolve(dir, '..');
  return own ?? (existsSync(join(dir, '.git')) || above === resolve(dir) ? 'npm' : nodeManager(above));
}

function readManifest(dir: string): Manifest {
  return orNull(() => JSON.parse(readIfExists(join(dir, 'package.json'))?.trim() ?? '')) ?? {};
}

function holds(dir: string, name: string, pattern: RegExp): boolean {
  return pattern.test(readIfExists(join(dir, name)) ?? '');
}

/** Many libraries ignore their lockfile, and then a fresh checkout has none. */
function isIgnored(dir: string, name: string): boolean {
  return spawnSync('git', ['-C', dir, 'check-ignore', '--quiet', name]).status === 0;
}
