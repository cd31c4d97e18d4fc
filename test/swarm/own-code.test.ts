// @module-tag long
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { workspaceEnvironment } from '../../src/system/own-code/environment.ts';
import { movePaths } from '../../src/system/own-code/paths.ts';
import { type Lab, openLab } from '../support/lab.ts';
import { commitProject, verifierOf } from '../support/projects.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { scratch } from '../support/scratch.ts';
import { DONE, ending, workers } from '../support/workers.ts';

function link(lab: Lab, path: string, target: string) {
  mkdirSync(dirname(resolve(lab.repo, path)), { recursive: true });
  symlinkSync(target, resolve(lab.repo, path));
}

test('paths into the checkout are moved however they are written, and no others', () => {
  const home = scratch();
  const repo = join(home, 'my repo');
  mkdirSync(repo);
  symlinkSync(repo, join(home, 'alias'));
  const move = (text: string) => movePaths({ repo, root: '/w' }, text, home);
  expect(move(`${repo}:${repo}/bin/:/bin:${home}/alias/x`)).toBe('/w:/w/bin/:/bin:/w/x');
  expect(move(`-I${repo}/h --require=${repo}/a.js DB="sqlite:///${repo}/db"`)).toBe(
    '-I/w/h --require=/w/a.js DB="sqlite:////w/db"',
  );
  expect(move('cd ~/alias && $HOME/alias/test')).toBe('cd /w && /w/test');
  for (const other of [`${repo}2/x`, `/mnt${repo}`, `${repo}/../x`, 'https://example.test/x'])
    expect(move(other)).toBe(other);

  const owners = { HOME: home, CODEX_HOME: `${repo}/.codex`, OUT: `${repo}/out`, OWN: `${repo}/.state/bin` };
  const env = workspaceEnvironment({ repo, root: `${repo}/.state/w/1` }, { ...owners, CARGO_TARGET_DIR: '/shared' });
  expect(env).toEqual({
    ...owners,
    OUT: `${repo}/.state/w/1/out`,
    CARGO_TARGET_DIR: `${repo}/.state/w-env/1/cargo_target_dir`,
  });
});

test("links, variables, a copied .env and a copied build that lead into the checkout give verify the workers' code", async () => {
  const lab = await openLab();
  const says = (whose: string) => `#!/usr/bin/env node\nconsole.log('${whose}');\n`;
  const lib = join(lab.repo, 'packages/lib');
  commitProject(lab, {
    '.gitignore': 'node_modules/\n.env\nbuilt.js\n',
    '.worktreeinclude': 'node_modules/\n.env\nbuilt.js\n',
    'package.json': '{}',
    'packages/lib/index.js': says('owner'),
    'built.js': says('owner'),
    '.env': `LIB=${lib}\n`,
    '../sibling/index.js': says('sibling'),
  });
  link(lab, 'node_modules/@app/absolute', lib);
  link(lab, 'node_modules/sibling', '../../sibling');
  // What `npm link` makes.
  link(lab, '../global/modules/linked', lib);
  link(lab, '../global/bin/linked', '../modules/linked/index.js');
  link(lab, 'node_modules/through-global', '../../global/modules/linked');
  const global = join(lab.dir, 'global');
  Object.assign(lab.env, { PATH: `${global}/bin:${lib}:${lab.env.PATH}`, NODE_PATH: `${global}/modules`, MAIN: lib });

  const verify = await verifierOf(lab, { 'packages/lib/index.js': says('worker') });
  const ways = [
    ...['@app/absolute', 'through-global', 'linked', 'installed'].map((name) => `node -r ${name} -e ''`),
    'linked',
    'index.js',
    'node "$MAIN"',
    '. ./.env && node "$LIB"',
    `(cd ${lib} && node .)`,
    'if [ packages/lib/index.js -nt built.js ]; then cp packages/lib/index.js built.js; fi; node built.js',
  ];
  const output = await verify(
    [...ways, "node -r sibling -e ''"].join('\n'),
    `ln -s ${global}/modules/linked node_modules/installed`,
  );
  expect(output.split('\n')).toEqual([...ways.map(() => 'worker'), 'sibling']);
});

test('a project with no lockfile is set up, and a worker runs its own linked package and commits no lockfile', async () => {
  const work = `echo "module.exports = 'worker'" > packages/lib/index.js && node -p "require('lib') + require(process.env.LIB)" > seen && git add --all && git commit -qm Work`;
  const lab = await openQuickLab(workers({ Work: () => `${work} && ${DONE}` }));
  commitProject(lab, {
    '.gitignore': 'node_modules/\n',
    '.npmrc': 'offline=true\naudit=false\nupdate-notifier=false\n',
    'package.json': '{"workspaces":["packages/*"],"scripts":{"postinstall":"touch packages/lib/Gemfile.lock"}}',
    'packages/lib/package.json': '{"name":"lib","version":"1.0.0"}',
    'packages/lib/index.js': "module.exports = 'owner'",
  });
  Object.assign(lab.env, { LIB: join(lab.repo, 'packages/lib') });
  await lab.swarm('- [ ] Work', '--agents', '1', '--no-leader', '--allow', 'node');
  expect((await ending(lab)).report).toMatchObject({ ok: true, uncommitted: [] });
  expect(lab.git('show', 'refs/drover/t/result:seen')).toBe('workerworker');
  expect(lab.git('diff', '--name-only', 'main', 'refs/drover/t/result')).toBe('packages/lib/index.js\nseen');
});

test('create warns of committed files and links that name the checkout', async () => {
  const lab = await openQuickLab();
  link(lab, 'absolute', join(lab.repo, 'src'));
  link(lab, 'relative', 'src');
  commitProject(lab, { 'test.sh': `cd ${lab.repo}/src`, 'other.sh': `cd ${lab.repo}2`, 'README.md': lab.repo });
  const flags = ['--goal', 'x', '--provider', 'scripted', '--isolation', 'worktree', '--dry-run'];
  expect((await lab.run('swarm', 'create', ...flags)).stderr).toContain("the workers': test.sh, absolute\n");
});
