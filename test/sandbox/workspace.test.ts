import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { spread as onHosts } from '../../src/swarm/workspace/spread.ts';
import { handIn } from '../support/hand-in.ts';
import { type Lab, openLab } from '../support/lab.ts';
import { addSubmodules, asOwner, COMMIT_ALL } from '../support/projects.ts';
import { stepTeam } from '../support/stored-team.ts';
import { ending, workers } from '../support/workers.ts';

async function confinedTeam(lab: Lab, ids: string[], settings = {}) {
  const team = await stepTeam(lab, ids, { member: defaultSpec(lab.repo, { permissions: 'sandbox' }), ...settings });
  await team.begin();
  return team;
}

test('nothing that a worker plants in its clone or its commits runs outside the sandbox', async () => {
  const lab = await openLab();
  const outside = join(lab.dir, 'outside');
  lab.write(join(outside, 'precious'), 'half');
  lab.write('.worktreeinclude', '.env\n');
  lab.write('.gitignore', '.env\n');
  lab.write('settings/.env', 'ignored');
  asOwner(lab, `git config core.hooksPath hooks; ${COMMIT_ALL}`);
  const { shell, park, begin, stop, worktree } = await confinedTeam(lab, ['a', 'b']);

  // It leaves a mark in the clone wherever it runs, and one outside if it can.
  const trap = `#!/bin/sh\necho "$0" >> "$(git rev-parse --git-dir)/ran"; touch ${outside}/escaped; exit 0\n`;
  const hooks = 'post-merge post-checkout post-index-change reference-transaction pre-auto-gc'.split(' ');
  shell(1, `rm -r settings; ln -s ${outside} settings; mkdir linked; echo 'half written' > linked/precious`);
  for (const hook of hooks) lab.write(join(worktree(1), 'hooks', hook), trap, 0o755);
  shell(1, 'git -c core.hooksPath=none add -A; git -c core.hooksPath=none commit -qm Hooks');
  shell(2, `rm -r settings; ln -s ${outside} linked; echo b > b`);
  for (const slot of [1, 2]) {
    const planted = join(worktree(slot), '.git/planted');
    for (const name of [...hooks, 'monitor']) lab.write(join(planted, name), trap, 0o755);
    lab.write(join(planted, 'filter'), trap.replace('exit 0', 'cat'), 0o755);
    shell(
      slot,
      `git config core.hooksPath ${planted}; git config core.fsmonitor ${planted}/monitor
      git config filter.x.clean ${planted}/filter; git config filter.x.smudge ${planted}/filter
      mkdir -p .git/info; echo '* filter=x' > .git/info/attributes`,
    );
  }

  await handIn(lab, 'a');
  expect((await lab.run('task', 'sync', 'b')).stderr).toContain('linked');
  expect(await lab.ok('task', 'diff', 'b')).toContain('+++ b/b');
  expect(lab.git('show', `${await park('b')}:b`)).toBe('b');
  for (const title of ['One', 'Two']) await lab.ok('task', 'add', title);
  await begin();
  const ran = lab.read(join(worktree(2), '.git/ran'));
  await stop();
  await lab.ok('swarm', 'shutdown', 't');
  expect((await lab.json('swarm', 'finalize', 't')).verify_status).toBe('pass');
  asOwner(lab, 'rm -r settings');
  expect((await lab.json('swarm', 'merge-worktrees', 't')).deleted.worktrees).toHaveLength(3);
  await lab.ok('swarm', 'archive', 't');

  for (const name of ['filter', 'post-checkout']) expect(ran).toContain(name);
  expect(readdirSync(outside)).toEqual(['precious']);
});

test('a repository that a worker has begun, with no commit yet, is saved', async () => {
  const lab = await openLab();
  const { shell, park } = await confinedTeam(lab, ['a'], { workers: 1 });
  shell(1, 'git init -q tool; echo begun > tool/file');
  expect(lab.git('show', `${await park('a')}:tool/file`)).toBe('begun');
});

test('LFS files are whole in every clone, and those that a worker adds reach the others and the owner', async () => {
  const lab = await openLab();
  asOwner(lab, `git lfs install; git lfs track '*.bin'; echo old > old.bin; ${COMMIT_ALL}`);
  const { shell, stop, worktree } = await confinedTeam(lab, ['a', 'b'], {
    verifyCommand: 'grep -x old old.bin && test $(wc -c < new.bin) = 300000',
  });
  shell(1, `grep -x old old.bin; head -c 300000 /dev/urandom > new.bin; ${COMMIT_ALL}`);
  const content = readFileSync(join(worktree(1), 'new.bin'));
  await handIn(lab, 'a');
  await lab.ok('task', 'sync', 'b');
  expect(readFileSync(join(worktree(2), 'new.bin')).equals(content)).toBe(true);
  await stop();
  await lab.ok('swarm', 'shutdown', 't');
  expect((await lab.json('swarm', 'finalize', 't')).verify_status).toBe('pass');
  await lab.ok('swarm', 'merge-worktrees', 't');
  expect([existsSync(worktree(1)), readFileSync(join(lab.repo, 'new.bin')).equals(content)]).toEqual([false, true]);
  expect(lab.git('show', 'main:new.bin')).toContain('oid sha256:');
});

test("an LFS object that is not what its name says stays out of the owner's store, and fails verify", async () => {
  const lab = await openLab();
  asOwner(lab, `git lfs install; git lfs track '*.bin'; ${COMMIT_ALL}`);
  const { shell } = await confinedTeam(lab, ['a']);
  shell(1, `echo new > new.bin; ${COMMIT_ALL}; for each in .git/lfs/objects/*/*/*; do echo bad > $each; done`);
  await handIn(lab, 'a');
  expect(asOwner(lab, 'find .git/lfs/objects -type f')).toBe('');
  expect(await lab.json('swarm', 'finalize', 't')).toMatchObject({ ok: false, verify_status: 'fail' });
});

test('an unlocked git-crypt repository is plain in the clones, and encrypted in the commits', async () => {
  const lab = await openLab();
  asOwner(
    lab,
    `git-crypt init; echo '*.key filter=git-crypt diff=git-crypt' > .gitattributes; echo one > a.key; ${COMMIT_ALL}`,
  );
  const { shell, stop } = await confinedTeam(lab, ['a'], { verifyCommand: 'grep -x one a.key && grep -x two a.key' });
  shell(1, `echo two >> a.key; ${COMMIT_ALL}`);
  await handIn(lab, 'a');
  await stop();
  expect((await lab.json('swarm', 'finalize', 't')).verify_status).toBe('pass');
  await lab.ok('swarm', 'merge-worktrees', 't');
  expect(lab.read('a.key')).toBe('one\ntwo\n');
  expect(lab.git('cat-file', 'blob', 'main:a.key')).toMatch(/^\0GITCRYPT/);
});

test("a private submodule is fetched with the owner's login, and never one that a worker names", async () => {
  const fetching = (url: string) =>
    `git update-index --add --cacheinfo 160000,$(git -C lib/deep rev-parse HEAD),extra; mkdir extra
    git config -f .gitmodules submodule.extra.path extra; git config -f .gitmodules submodule.extra.url ${url}
    git add .gitmodules; git commit -qm Extra; drover task done 2> .git/said || drover task block --reason "$(cat .git/said)"`;
  const lab = await openLab({ script: workers({ a: () => fetching(`${address}/other/.git`) }).script });
  const served: string[] = [];
  const server = createServer((request, response) => {
    const file = join(lab.dir, request.url?.split('?')[0] ?? '').replace(/\/(lib|deep)\/(?!\.git)/, '/$1/.git/');
    if (request.headers.authorization !== `Basic ${btoa('me:hunter2')}`)
      return void response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    served.push(file);
    response.writeHead(existsSync(file) ? 200 : 404).end(existsSync(file) ? readFileSync(file) : '');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const address = `http://127.0.0.1:${server.address().port}`;
  addSubmodules(lab);
  asOwner(
    lab,
    `git submodule --quiet deinit --all; rm -rf .git/modules; cp -R ../deep ../other; git remote add origin ${address}/repo
    git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),gone; mkdir gone
    git config -f .gitmodules submodule.gone.path gone; git config -f .gitmodules submodule.gone.url ../gone
    ${COMMIT_ALL}
    for each in lib deep other; do git -C ../$each update-server-info; done
    git config --global credential.helper store; echo ${address.replace('//', '//me:hunter2@')} > ~/.git-credentials`,
  );

  const flags = ['--agents', '1', '--no-leader', '--permissions', 'sandbox', '--verify', 'end'];
  await lab.swarm('- [ ] a', ...flags, '--verify-cmd', 'true');
  expect(lab.read(join(lab.home.dir, 'swarm/t/worktrees/agent-1/lib/deep/file'))).toBe('deep\n');
  expect((await lab.journalled('workspace-incomplete')).text).toContain('gone will be empty');
  expect((await ending(lab)).report.tasks[0].reason).toContain('the submodule extra could not be checked out');
  // Nor for verify, had it been accepted.
  await updateTeam(lab.db, 't', { accepted: lab.git('rev-parse', 't-agent-1') });
  expect((await lab.json('swarm', 'finalize', 't')).verify_status).toBe('fail');
  expect(lab.read(join(lab.home.dir, 'swarm/t/shared/verify.log'))).toContain('The submodule extra could not');
  expect(served.filter((file) => file.includes('/other/'))).toEqual([]);
});

test("LFS objects travel with a team's commits to another host", async () => {
  const lab = await openLab();
  asOwner(
    lab,
    `git lfs install --local; git lfs track '*.bin'; ${COMMIT_ALL}; git clone -q --bare . ../remote.git
    git remote add origin "file://${lab.dir}/remote.git"; git clone -q "file://${lab.dir}/remote.git" ../far`,
  );
  const spread = { clones: { [lab.home.host]: lab.repo }, preferred: lab.home.host };
  const { shell, ctx } = await confinedTeam(lab, ['a'], { spread });
  await onHosts.share(ctx, await getTeam(lab.db, 't'), lab.git('rev-parse', 'main'));
  const head = shell(1, `echo new > new.bin; ${COMMIT_ALL}; git rev-parse HEAD`);
  await handIn(lab, 'a');
  await onHosts.gather(ctx, { ...(await getTeam(lab.db, 't')), repo: join(lab.dir, 'far') }, { commit: head });
  expect(asOwner(lab, 'cat ../far/.git/lfs/objects/*/*/*')).toBe('new');
});
