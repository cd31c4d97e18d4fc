import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { advance } from '../../src/swarm/finish/advance/advance.ts';
import { openLab } from '../support/lab.ts';
import { asOwner, COMMIT_ALL, commitProject } from '../support/projects.ts';
import { storeTeam } from '../support/stored-team.ts';

/** A team whose work changes, adds and deletes files, and turns a file and a folder into each other. */
async function openMerge() {
  const lab = await openLab();
  commitProject(lab, { changed: 'old\n', gone: 'old\n', mine: 'old\n', file: 'old\n', 'folder/in/file': 'old\n' });
  const team = await storeTeam(lab, { workers: 0 });
  const from = lab.git('rev-parse', 'main');
  const to = asOwner(
    lab,
    `git switch -qd; git rm -rq gone file folder; mkdir file new; ln -s changed folder
    for name in changed file/inside 'new/é "x"' added; do echo new > "$name"; done; chmod +x added
    ${COMMIT_ALL}; git rev-parse HEAD; git switch -q main`,
  );
  await updateTeam(lab.db, 't', { accepted: to });
  return {
    lab,
    from,
    to,
    /** In a process of its own, which may be killed. */
    merge: () => lab.run('swarm', 'merge-worktrees', 't', '--force', '--no-delete', '--json'),
    mergeHere: (tell: (text: string) => void) => team.merge({ force: true, delete: false, tell }),
    state: () => [lab.git('rev-parse', 'main'), lab.git('status', '--short', '--ignored')],
    leftovers: () =>
      readdirSync(join(lab.repo, '.git'), { recursive: true }).filter((name) =>
        /\.lock$|^drover-merge[^/]*$/.test(`${name}`),
      ),
    /** Kills git and drover, once, when git has locked the branch or has moved it. */
    killWhen: (stage: 'prepared' | 'committed') =>
      lab.write(
        '.git/hooks/reference-transaction',
        `#!/bin/sh\n[ $1 = ${stage} ] && grep -q refs/heads/main || exit 0\nrm "$0"; kill -9 $(ps -o ppid= -p $PPID) $PPID`,
        0o755,
      ),
  };
}

test('a merge that is killed is undone or finished by the next, which says which and leaves no lock', {
  tags: 'long',
}, async () => {
  const { lab, from, to, merge, mergeHere, state, leftovers, killWhen } = await openMerge();
  const killedAndRecovered = async (recovered: string) => {
    expect((await merge()).status).toBeNull();
    const told = [];
    const merged = await mergeHere((text) => told.push(text));
    expect(told.join()).toContain(`was cut short, and is now ${recovered}`);
    expect([merged.recovered, state(), leftovers()]).toEqual([recovered, [to, ''], []]);
    lab.git('reset', '--quiet', '--hard', from);
  };
  // While the files are being written.
  const filter = lab.write(
    '../filter',
    `#!/bin/sh\n[ -e ../once ] || { touch ../once; kill -9 $(ps -o ppid= -p $1) $1; }; cat`,
    0o755,
  );
  lab.write('.git/info/attributes', 'changed filter=kill\n');
  lab.git('config', 'filter.kill.smudge', `${filter} $PPID`);
  await killedAndRecovered('undone');
  killWhen('prepared');
  await killedAndRecovered('undone');
  killWhen('committed');
  await killedAndRecovered('finished');
});

test("undoing spares what the owner has edited, staged or committed since, and another git's lock", async () => {
  const { lab, merge, state, leftovers, killWhen } = await openMerge();
  killWhen('prepared');
  expect((await merge()).status).toBeNull();
  asOwner(
    lab,
    `find .git -name '*.lock' -delete; echo committed > mine; git commit -qm Mine mine
    echo staged >> changed; git add changed; : > added; echo edited > mine; touch .git/index.lock`,
  );
  const mine = lab.git('rev-parse', 'main');
  expect(await merge()).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('not yet finished or undone'),
  });
  rmSync(join(lab.repo, '.git/index.lock'));

  expect(await merge()).toMatchObject({ status: 3, stderr: expect.stringMatching(/now undone.*uncommitted changes/s) });
  expect([state(), leftovers()]).toEqual([[mine, 'M  changed\n M mine\n?? added'], []]);
  expect(['changed', 'added', 'mine', 'folder/in/file'].map(lab.read)).toEqual([
    'new\nstaged\n',
    '',
    'edited\n',
    'old\n',
  ]);
  expect(existsSync(join(lab.repo, 'new'))).toBe(false);
});

test("it leaves a checkout as git would, and yields to locks, hooks and edits that git's status hides", {
  tags: 'long',
}, async () => {
  const { lab, from, to, state, leftovers } = await openMerge();
  const team = await getTeam(lab.db, 't');
  const refused = async (obstacle: string, why: string, removal: string) => {
    asOwner(lab, obstacle);
    const before = [state(), leftovers(), lab.read('changed')];
    await expect(advance(team, 'main', from, to)).rejects.toMatchObject({
      kind: 'refused',
      message: expect.stringContaining(why),
    });
    expect([state(), leftovers(), lab.read('changed')]).toEqual(before);
    asOwner(lab, removal);
  };
  await refused('touch .git/index.lock', 'another git holds', 'rm .git/index.lock');
  await refused('touch .git/refs/heads/main.lock', 'did not move', 'rm .git/refs/heads/main.lock');
  await refused('echo added > .git/info/exclude; touch added', 'overwritten', 'rm added');
  const hide = 'git update-index --assume-unchanged changed; echo hidden > changed';
  await refused(hide, 'would not update', 'git update-index --no-assume-unchanged changed; git checkout changed');
  const hook = '.git/hooks/reference-transaction';
  await refused(`echo 'exit 1' > ${hook}; chmod +x ${hook}`, 'did not move', `rm ${hook}`);

  lab.write('.git/hooks/post-merge', '#!/bin/sh\ngit rev-parse ORIG_HEAD HEAD > ../merged', 0o755);
  lab.write('.git/info/attributes', 'changed filter=case\n');
  lab.write('.git/upper', '#!/bin/sh\ntr a-z A-Z', 0o755);
  asOwner(lab, "git config filter.case.smudge .git/upper; git config filter.case.clean 'tr A-Z a-z'");
  lab.git('sparse-checkout', 'set', '--no-cone', '/*', '!/file/');
  await advance(team, 'main', from, to);
  expect([state(), leftovers(), lab.git('diff-files', '--name-only')]).toEqual([[to, ''], [], '']);
  expect(readdirSync(lab.repo).sort()).toEqual(['.git', 'added', 'changed', 'folder', 'mine', 'new']);
  expect([lab.read('folder'), lab.read('../merged')]).toEqual(['NEW\n', `${from}\n${to}\n`]);
});

test('uncommitted work in other files outlasts a merge that is refused, undone or finished', async () => {
  const { lab, from, to, merge, mergeHere, killWhen } = await openMerge();
  const team = await getTeam(lab.db, 't');
  asOwner(
    lab,
    `echo staged > mine; echo only-staged > index-only; git add mine index-only; rm index-only
    echo edited > mine; echo intended > later; git add -N later`,
  );
  const work = () => [lab.git('status', '--short'), lab.git('diff'), lab.git('diff', '--cached')];
  const before = work();
  expect(before.join()).toMatch(/\+edited.*\+only-staged.*\+staged/s);

  // Each of these is in the index alone, where a file or a folder of the merge would displace it.
  for (const name of ['new', 'added/below', 'folder/mine']) {
    lab.git('update-index', '--add', '--cacheinfo', `100644,${lab.git('rev-parse', ':mine')},${name}`);
    await expect(advance(team, 'main', from, to)).rejects.toThrow(`uncommitted changes in ${name}, which`);
    lab.git('update-index', '--force-remove', name);
  }
  // By now the files and the index have been swapped.
  lab.write('.git/refs/heads/main.lock', '');
  await expect(advance(team, 'main', from, to)).rejects.toThrow('did not move');
  rmSync(join(lab.repo, '.git/refs/heads/main.lock'));
  expect(work()).toEqual(before);

  killWhen('prepared');
  expect((await merge()).status).toBeNull();
  asOwner(lab, "find .git -name '*.lock' -delete");
  expect(await mergeHere(() => {})).toMatchObject({ recovered: 'undone', commit: to });
  expect([lab.git('rev-parse', 'main'), work()]).toEqual([to, before]);
});

test('a conflict that `git stash pop` has left is named, whatever its file', async () => {
  const { lab, from, to } = await openMerge();
  const blob = lab.git('rev-parse', ':mine');
  asOwner(lab, `printf '100644 ${blob} %s\\tother\\n' 2 3 | git update-index --index-info`);
  await expect(advance(await getTeam(lab.db, 't'), 'main', from, to)).rejects.toMatchObject({
    kind: 'refused',
    message: expect.stringContaining('has conflicts in other'),
  });
});

test('a stash is advised only where it would bring everything back', async () => {
  const { lab, from, to } = await openMerge();
  const team = await getTeam(lab.db, 't');
  for (const [script, advised] of [
    ['echo staged > mine; git add mine', true],
    ['echo staged > mine; git add mine; echo edited > mine', false],
    ['touch later; git add -N later', false],
    [`git init -q lib; (cd lib; touch file; ${COMMIT_ALL}); git add lib`, false],
  ]) {
    asOwner(lab, `git reset -q --hard; echo edited > changed; ${script}`);
    const { hints } = await advance(team, 'main', from, to).catch((error) => error);
    expect([script, hints.join().includes('git stash')]).toEqual([script, advised]);
  }
});
