import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { git } from '../../src/system/git.ts';
import { run } from '../../src/system/run.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const dir = mkdtempSync(join(tmpdir(), 'drover-package-'));
const origin = join(dir, 'origin');
let tarball = '';

/** The caller's npm settings stay, but not what `npm run` adds, which would lend the checkout's tools. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_)|npm_config_\w*prefix$|NODE_(ENV|PATH)$|DROVER_|TMUX)/.test(name),
    ),
  ),
  PATH: process.env.PATH?.split(delimiter)
    .filter((folder) => !folder.endsWith('node_modules/.bin'))
    .join(delimiter),
  DROVER_HOME: join(dir, 'state'),
  npm_config_prefix: join(dir, 'unused-prefix'),
  npm_config_audit: 'false',
  npm_config_prefer_offline: 'true',
};

async function ok(cwd: string, program: string, ...args: string[]) {
  const { status, stdout, stderr } = await run(program, args, { cwd, env, interruptible: true });
  expect(status, `${program} ${args.join(' ')}\n${stderr}${stdout}`).toBe(0);
  return stdout;
}

const emptyFolder = () => mkdtempSync(join(dir, 'a folder '));

async function freshClone() {
  const clone = emptyFolder();
  await git(dir, ['clone', '--quiet', origin, clone]);
  return clone;
}

/** Each returns the installed command. */
const INSTALLS = {
  async globally(cwd: string, ...args: string[]) {
    const prefix = emptyFolder();
    await ok(cwd, 'npm', 'install', '--global', '--prefix', prefix, ...args);
    return join(prefix, 'bin/drover');
  },
  async 'into a project'(cwd: string, ...args: string[]) {
    writeFileSync(join(cwd, 'package.json'), '{ "private": true }');
    await ok(cwd, 'npm', 'install', ...args);
    return join(cwd, 'node_modules/.bin/drover');
  },
};

async function expectDemo(cwd: string, ...command: [string, ...string[]]) {
  expect(JSON.parse(await ok(cwd, ...command, '--json'))).toMatchObject({ ok: true });
}

// The origin holds the working tree, so that a change is tested before it is committed.
beforeAll(async () => {
  mkdirSync(origin);
  const files = (await git(ROOT, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'])).split('\0');
  for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(origin, file));
  await git(origin, ['init', '--quiet']);
  await git(origin, ['add', '--all']);
  const identity = ['-c', 'user.name=drover test', '-c', 'user.email=test@localhost', '-c', 'commit.gpgSign=false'];
  await git(origin, [...identity, 'commit', '--quiet', '--message=Snapshot']);
  const clone = await freshClone();
  symlinkSync(join(ROOT, 'node_modules'), join(clone, 'node_modules'));
  const [{ filename }] = JSON.parse(await ok(clone, 'npm', 'pack', '--json', '--pack-destination', dir));
  tarball = join(dir, filename);
  rmSync(clone, { recursive: true });
}, 600_000);

afterAll(() => rmSync(dir, { recursive: true, force: true }), 120_000);

test('the tarball holds the bundle, the page, the manual and the licences of what is bundled', async () => {
  const folder = emptyFolder();
  await ok(folder, 'tar', '-xzf', tarball);
  const unpacked = join(folder, 'package');
  expect(readdirSync(unpacked).sort()).toEqual([
    'CHANGELOG.md',
    'LICENSE',
    'README.md',
    'dist',
    'docs',
    'package.json',
  ]);
  expect(readdirSync(join(unpacked, 'dist/web'))).toEqual(expect.arrayContaining(['main.js', 'main.css']));
  const notices = readFileSync(join(unpacked, 'dist/LICENSES.txt'), 'utf8');
  for (const name of ['commander', 'kysely', 'ink', 'preact', 'micromark'])
    expect(notices).toMatch(new RegExp(`^${name} \\d.*\\n\\n[^]{0,200}Copyright`, 'm'));
  expect(notices).not.toMatch(/^(vitest|esbuild) \d|\bundefined\b/m);
});

describe.concurrent('the demo passes', () => {
  for (const [where, install] of Object.entries(INSTALLS)) {
    test.for([
      ['the tarball', () => [tarball]],
      ['the tarball with --ignore-scripts', () => [tarball, '--ignore-scripts']],
      ['a git URL', () => [`git+${pathToFileURL(origin)}`]],
    ] as const)(`installed ${where} from %s`, async ([, source]) => {
      await expectDemo(emptyFolder(), await install(emptyFolder(), ...source()), 'demo');
    });
  }

  test('after `npm install -g .` in a fresh clone', async () => {
    await expectDemo(emptyFolder(), await INSTALLS.globally(await freshClone(), '.'), 'demo');
  });

  test('as `npm run demo` in a fresh clone', async () => {
    await expectDemo(await freshClone(), 'npm', 'run', '--silent', 'demo', '--');
  });
});
