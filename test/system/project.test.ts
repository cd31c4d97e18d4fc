import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { detectSetupCommand, detectVerifyCommand, findSetupFolder } from '../../src/system/project.ts';
import { scratch } from '../support/scratch.ts';

function project(files: Record<string, string>) {
  const dir = scratch();
  mkdirSync(join(dir, 'web'));
  for (const [name, text] of Object.entries(files))
    writeFileSync(join(dir, name), text, { mode: text === '#!' ? 0o755 : 0o644 });
  if ('.gitignore' in files) execFileSync('git', ['init', '--quiet', dir]);
  return dir;
}

const NEEDS = '{"devDependencies":{"vitest":"4"}}';

test.for<[Record<string, string>, string | null]>([
  [{ 'pom.xml': '' }, 'mvn test --batch-mode'],
  [{ 'pom.xml': '', mvnw: '#!', 'package.json': '{}' }, './mvnw test --batch-mode'],
  [{ 'pom.xml': '', 'build.gradle': '', gradlew: '#!' }, './gradlew test --no-daemon'],
  [{ 'settings.gradle.kts': '', gradlew: '' }, 'sh gradlew test --no-daemon'],
  [{ 'build.gradle.kts': '' }, 'gradle test --no-daemon'],
  [{ 'App.fsproj': '' }, 'dotnet test'],
  [{ 'App.csproj': '', 'My App.sln': '' }, "dotnet test 'My App.sln'"],
  [{ Justfile: '@test *args: build\n  true' }, 'just test'],
  [{ justfile: 'test := "x"\ntest-one:\ntest name:\n' }, null],
  [{ justfile: 'test:', Makefile: 'test:' }, 'make test'],
  [{ 'package.json': '{"scripts":{"test":"x"},"packageManager":"pnpm@9.0.0"}' }, 'pnpm test'],
  [{ 'package.json': '{"scripts":{"test":"x"}}', 'bun.lock': '' }, 'bun run test'],
])('%j is verified with %s', ([files, command]) => {
  expect(detectVerifyCommand(project(files))).toBe(command);
});

test.for<[Record<string, string>, string | null]>([
  [{ 'package.json': NEEDS, 'package-lock.json': '' }, 'npm ci'],
  [{ 'package.json': NEEDS }, 'npm install --no-package-lock'],
  [{ 'package.json': NEEDS, 'yarn.lock': '', '.gitignore': 'yarn.lock' }, 'yarn install --no-lockfile'],
  [{ 'package.json': '{}', 'pnpm-workspace.yaml': '' }, 'pnpm install --no-lockfile'],
  [{ 'package.json': '{"dependencies":{}}' }, null],
  [{ Gemfile: '' }, 'bundle install'],
])('%j is set up with %s', ([files, command]) => {
  expect(detectSetupCommand(project(files))).toBe(command);
});

test.for<[Record<string, string>, string]>([
  [{ 'package-lock.json': '' }, ''],
  [{ 'package.json': '{"workspaces":["web"]}' }, ''],
  [{ 'package.json': NEEDS }, 'web'],
  [{ 'package-lock.json': '', 'web/yarn.lock': '' }, 'web'],
])('beside %j, a package with dependencies is set up in "%s"', ([files, folder]) => {
  expect(findSetupFolder(project({ ...files, 'web/package.json': NEEDS }), ['web', ''])).toBe(folder);
});

test("a package is tested with its workspace's package manager", () => {
  const dir = project({ 'pnpm-lock.yaml': '', 'web/package.json': '{"scripts":{"test":"x"}}' });
  expect(detectVerifyCommand(join(dir, 'web'))).toBe('pnpm test');
});

test.for<[string, Record<string, string>, string, string | null]>([
  ['uv.lock', { uv: '#!', pytest: '#!' }, 'uv run pytest', 'uv sync --frozen'],
  ['uv.lock', {}, 'uv run pytest', 'uv sync --frozen'],
  ['uv.lock', { pytest: '#!' }, 'pytest', null],
  ['poetry.lock', { poetry: '#!', pytest: '#!' }, 'poetry run pytest', 'poetry install'],
  ['poetry.lock', { uv: '#!', pytest: '#!' }, 'pytest', null],
])('with %s, and %j on PATH, Python is verified with %s', ([lockfile, programs, verify, setup]) => {
  const dir = project({ 'pyproject.toml': '', [lockfile]: '' });
  vi.stubEnv('PATH', project(programs));
  onTestFinished(() => void vi.unstubAllEnvs());
  expect([detectVerifyCommand(dir), detectSetupCommand(dir)]).toEqual([verify, setup]);
});
