// @module-tag rare
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { changeSettings } from '../../src/store/teams.ts';
import { installInputs } from '../../src/swarm/gates/runs/install-inputs.ts';
import { verifyCommit } from '../../src/swarm/gates/runs/verify.ts';
import { findProgram } from '../../src/system/environment.ts';
import { openLab } from '../support/lab.ts';
import { scratch } from '../support/scratch.ts';
import { storeTeam } from '../support/stored-team.ts';

const json = JSON.stringify;
const manifest = (fields) => ({ 'package.json': json(fields) });
const LIB = { 'lib/package.json': '{}', 'lib/a.js': '' };

// What is read beside package.json, or null for the whole source.
test.each([
  ['npm ci', { 'package-lock.json': '', '.npmrc': 'fund=false', 'a.txt': '' }, ['.npmrc', 'package-lock.json']],
  ['pnpm install --frozen-lockfile', { 'pnpm-lock.yaml': '', 'fix.patch': '' }, ['fix.patch', 'pnpm-lock.yaml']],
  ['yarn', { ...LIB, ...manifest({ workspaces: ['lib'], dependencies: { a: '~1.0.0' } }) }, ['lib/package.json']],
  ['npm install', { ...LIB, ...manifest({ dependencies: { a: 'file:lib/' } }) }, ['lib/a.js', 'lib/package.json']],
  ['npm ci', { ...LIB, ...manifest({ overrides: { a: { b: './lib' } } }) }, ['lib/a.js', 'lib/package.json']],
  ['npm ci', { ...LIB, 'lib/package.json': json({ bin: { a: './a.js' } }) }, ['lib/a.js', 'lib/package.json']],
  ['npm ci', manifest({ scripts: { prepare: 'tsc' } }), null],
  ['npm ci', { 'package.json': '{"scripts": {"\\u0070ostinstall": "tsc"}}' }, null],
  ['npm ci', { 'lib/package.json': json({ scripts: { install: 'make' } }) }, null],
  ['npm ci', { 'binding.gyp': '' }, null],
  ['npm ci', { '.npmrc': 'node-options=--require ./src/a.js' }, null],
  ['npm ci', manifest({ dependencies: { a: 'file:../outside' } }), null],
  ['npm ci', manifest({ dependencies: { a: 'file:.' } }), null],
  ['npm ci', { 'package.json': '{' }, null],
  ['pnpm install', { '.pnpmfile.cjs': '' }, null],
  ...['npm ci && npm run build', 'npm ci\nmake', 'npm install ./lib', 'make', 'pip install .', './set-up'].map(
    (command) => [command, {}, null],
  ),
])('the inputs of %j with %j', async (command, files, inputs) => {
  const repo = scratch();
  const git = (...args) => execFileSync('git', args, { cwd: repo, encoding: 'utf8', stdio: 'pipe' }).trim();
  for (const [file, text] of Object.entries({ ...manifest({}), 'src/a.js': '', ...files })) {
    mkdirSync(dirname(join(repo, file)), { recursive: true });
    writeFileSync(join(repo, file), text);
  }
  git('init');
  git('add', '--force', '.');
  const paths = (await installInputs(repo, git('write-tree'), command))?.map((entry) => entry.split('\t')[1]);
  expect(paths?.sort() ?? null).toEqual(inputs && [...inputs, 'package.json'].sort());
});

/** A project that real npm installs from a tarball. `after` is a script that runs after each install. */
async function openProject(dependency = {}, after = '') {
  const lab = await openLab();
  const log = lab.write('../installs', '');
  lab.write('../bin/npm', `#!/bin/sh\nprintf . >> ${log}\n${findProgram('npm')} "$@" || exit\n${after}\n`, 0o755);
  const { ctx } = await storeTeam(lab, { workers: 0 }, { PATH: `${lab.dir}/bin:${lab.env.PATH}` });
  const pack = (version) => {
    lab.write('../package/package.json', json({ name: 'dep', version: `${version}.0.0`, ...dependency }));
    lab.write('../package/value', `${version}`);
    execFileSync('tar', ['-czf', join(lab.repo, 'dep.tgz'), '-C', lab.dir, 'package']);
  };
  pack(1);
  lab.write('package.json', json({ dependencies: { dep: 'file:dep.tgz' } }));
  lab.write('.gitignore', 'node_modules\n');
  const setupCommand = 'npm install --no-package-lock --offline --no-audit';
  return {
    pack,
    installs: () => lab.read(log).length,
    /** Commits the source as `text`, and returns what `command` prints there. */
    async run(text, command) {
      lab.write('source', text);
      lab.git('add', '.');
      lab.git('commit', '--quiet', '-m', text);
      const team = await changeSettings(lab.db, 't', { setupCommand });
      return (await verifyCommit(ctx, team, lab.git('rev-parse', 'HEAD'), 'task', { command })).output;
    },
  };
}

test('an install is reused until its inputs change, without anything that a run has written', async () => {
  const { run, pack, installs } = await openProject();
  const vandal =
    'cat node_modules/dep/value; ls -d built node_modules/.cache 2>/dev/null; echo 9 > node_modules/dep/value; touch built node_modules/.cache';
  expect([await run('a', vandal), await run('b', vandal), await run('c', vandal), installs()]).toEqual([...'111', 1]);
  pack(2);
  expect([await run('d', vandal), await run('e', vandal), installs()]).toEqual([...'22', 2]);
});

test.each([
  [
    "a dependency's script reads the source",
    { scripts: { postinstall: 'cp "$INIT_CWD/source" ../made' } },
    '',
    'node_modules/made',
  ],
  ['it writes outside node_modules', {}, 'cp source made', 'made'],
])('an install is not reused if %s', async (_, dependency, after, made) => {
  const { run } = await openProject(dependency, after);
  expect([await run('a', `cat ${made}`), await run('b', `cat ${made}`)]).toEqual(['a', 'b']);
});
