import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readIfExists } from './files.ts';

/** Lockfile, package manager, and the command that installs exactly what is locked. */
const NODE_MANAGERS = [
  ['pnpm-lock.yaml', 'pnpm', 'pnpm install --frozen-lockfile'],
  ['yarn.lock', 'yarn', 'yarn install --frozen-lockfile'],
  ['bun.lock', 'bun run', 'bun install --frozen-lockfile'],
  ['bun.lockb', 'bun run', 'bun install --frozen-lockfile'],
  ['package-lock.json', 'npm', 'npm ci'],
  ['npm-shrinkwrap.json', 'npm', 'npm ci'],
] as const;

const OTHER_SETUPS = [
  ['uv.lock', 'uv sync --frozen'],
  ['poetry.lock', 'poetry install'],
  ['Gemfile.lock', 'bundle install'],
  ['mix.lock', 'mix deps.get'],
] as const;

/** The command that runs the tests of the project in `dir`; null when it has none. */
export function detectVerifyCommand(dir: string): string | null {
  const has = (...names: string[]): boolean => names.some((name) => existsSync(join(dir, name)));
  const holds = (name: string, pattern: RegExp): boolean => pattern.test(readIfExists(join(dir, name)) ?? '');
  if (has('Cargo.toml')) return 'cargo test --workspace --no-fail-fast';
  if (has('package.json')) {
    return hasTestScript(dir) ? `${NODE_MANAGERS.find(([lockfile]) => has(lockfile))?.[1] ?? 'npm'} test` : null;
  }
  if (has('pyproject.toml', 'pytest.ini', 'setup.cfg')) {
    return `${has('uv.lock') ? 'uv run ' : has('poetry.lock') ? 'poetry run ' : ''}pytest`;
  }
  if (has('go.mod')) return 'go test ./...';
  if (has('mix.exs')) return 'mix test';
  if (holds('Makefile', /^test\s*:(?!=)/m)) return 'make test';
  return holds('Gemfile', /rspec/) ? 'bundle exec rspec' : null;
}

/** The command that readies a fresh checkout, judged by its lockfile; null when none is needed. */
export function detectSetupCommand(dir: string): string | null {
  const found = [...NODE_MANAGERS, ...OTHER_SETUPS].find(([lockfile]) => existsSync(join(dir, lockfile)));
  return found?.at(-1) ?? null;
}

function hasTestScript(dir: string): boolean {
  try {
    const script: unknown = JSON.parse((readIfExists(join(dir, 'package.json')) ?? '').trim()).scripts?.test;
    // `npm init` writes a script that only fails.
    return typeof script === 'string' && script !== '' && !script.includes('no test specified');
  } catch {
    return false;
  }
}
