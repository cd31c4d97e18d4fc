// @module-tag rare
import { expect, test } from 'vitest';
import { combineWork } from '../../src/swarm/finish/survey.ts';
import { readTeam } from '../../src/swarm/tasks/snapshot.ts';
import { failureOf } from '../support/failure.ts';
import { openLab } from '../support/lab.ts';
import { asOwner, COMMIT_ALL, commitProject } from '../support/projects.ts';
import { addRemote } from '../support/scripted-gh.ts';
import { storeTeam } from '../support/stored-team.ts';

const AMEND = 'git commit -qa --amend --no-edit';
/** Someone else's commit comes to lie under the owner's two. */
const pull = (script: string) =>
  `git switch -qC upstream main~2; ${script}; ${COMMIT_ALL}; git switch -q main; git pull -q --rebase . upstream`;

test('only a rewrite that loses a change counts as removing a commit', async () => {
  const lab = await openLab();
  commitProject(lab, { list: '1\n2\n3\n4\n5\n6\n', old: 'old\n' });
  asOwner(lab, `git rm -q old; echo 7 >> list; echo draft > notes; ${COMMIT_ALL}`);
  commitProject(lab, { 'my key': 'SECRET\n', 'key.der': '\0SECRET', config: 'a=1\ntoken=abc\n', notes: 'final\n' });
  const team = await storeTeam(lab, { workers: 1 });
  await team.accept('a', 1, { notes: 'final\nand more\n' });
  const snapshot = await readTeam(lab.db, 't');

  const cases: [string, string[]][] = [
    [`git rm -q 'my key'; ${AMEND}`, ['my key']],
    [`git rm -q key.der; ${AMEND}`, ['key.der']],
    [`echo a=1 > config; ${AMEND}`, ['config']],
    ['git reset -q --hard HEAD^', ['config', 'key.der', 'my key', 'notes']],
    [`git checkout -q HEAD~2 -- old; git reset -q --soft HEAD~2; ${COMMIT_ALL}`, ['notes', 'old', 'notes']],
    [`${pull('echo x > x')}; git rm -q 'my key'; ${AMEND}`, ['my key']],
    ['git commit -q --amend -m Reworded', []],
    [`echo b=2 >> config; ${AMEND}`, []],
    [pull('echo x > x'), []],
    [pull(String.raw`printf '1\n2\n3\nfour\n5\n6\n' > list; git mv list moved`), []],
  ];
  for (const [script, files] of cases) {
    asOwner(lab, `git reset -q --hard ${snapshot.team.baseCommit}; ${script}`);
    const { removed, conflicts, combined } = await combineWork(team.ctx, snapshot, {
      workers: [],
      saved: [],
      worktrees: [],
    });
    expect(
      removed.flatMap((commit) => commit.files),
      script,
    ).toEqual(files);
    if (files.length === 0)
      expect([conflicts, lab.git('diff', '--name-only', 'main', combined)]).toEqual([[], 'notes']);
  }
  expect(await team.finalize()).toMatchObject({ ok: true, attention: [] });
  expect(await team.merge()).toMatchObject({ commits: 1, kept: [] });
});

test('a key that was amended out is neither pushed nor merged, and the work can be copied without it', async () => {
  const lab = await openLab();
  const github = addRemote(lab);
  commitProject(lab, { key: 'SECRET\n', mine: 'mine\n' });
  // The owner amends while verify runs, which is the last moment before the push.
  const amend = `cd ${lab.repo}; test -e key || exit 0; git rm -q key; ${AMEND}; git reflog expire --expire=now --all`;
  const verifyCommand = `sh -e ${lab.write('../amend', amend)}`;
  const team = await storeTeam(lab, { workers: 1, autoPr: true, verifyCommand }, github.env);
  const named = `${lab.git('rev-parse', '--short=10', 'HEAD')} "The project" (key)`;
  await team.accept('a', 1, { a: 'a\n' });
  await team.accept('b', 1, { b: 'b\n' });

  const report = await team.finalize();
  expect(report).toMatchObject({
    ok: false,
    pr_url: null,
    attention: expect.arrayContaining([expect.stringContaining(named)]),
  });
  const refusal = await failureOf(team.merge({ force: true }));
  expect(refusal).toMatchObject({ status: 3, stderr: expect.stringContaining(named) });

  asOwner(lab, /git -C .* cherry-pick .*/.exec(refusal.stderr)?.[0] ?? '');
  expect(await team.merge()).toMatchObject({ commits: 0, kept: [] });
  expect([lab.git('ls-files'), lab.git('log', '--oneline', 'main', '--', 'key')]).toEqual(['a\nb\nmine', '']);
});

test('merged work that is amended out stays out, while a merge that was undone whole can be made again', async () => {
  const lab = await openLab();
  const team = await storeTeam(lab, { workers: 1 });
  await team.accept('a', 1, { a: 'a\n', key: 'SECRET\n' });
  await team.merge({ delete: false });
  lab.git('reset', '--quiet', '--hard', 'ORIG_HEAD');
  expect(await team.merge({ delete: false })).toMatchObject({ commits: 1 });

  asOwner(lab, `git rm -q key; ${AMEND}`);
  await team.accept('b', 1, { b: 'b\n' });
  const refusal = await failureOf(team.merge());
  expect(refusal).toMatchObject({ status: 3, stderr: expect.stringContaining('"Write a and key" (key)') });
});

test('a message that lost a known secret does not come back', async () => {
  const lab = await openLab();
  lab.write('.git/info/exclude', '.env');
  lab.write('.env', 'DEPLOY_KEY=hunter2hunter2\n');
  asOwner(lab, 'touch deploy; git add deploy; git commit -qm "deploy wiht key hunter2hunter2"');
  const old = lab.git('rev-parse', '--short=10', 'HEAD');
  const team = await storeTeam(lab, { workers: 1 });
  await team.accept('a', 1, { a: 'a\n' });
  lab.git('commit', '--quiet', '--amend', '-m', 'deploy');

  const refusal = await lab.run('swarm', 'merge-worktrees', 't', '--force');
  expect(refusal).toMatchObject({
    status: 3,
    stderr: expect.stringContaining(`${old} "deploy wiht key [DEPLOY_KEY]"`),
  });
  expect(await team.finalize()).toMatchObject({ ok: false });
  asOwner(lab, /git -C .* cherry-pick .*/.exec(refusal.stderr)?.[0] ?? '');
  expect(await team.merge({ delete: false })).toMatchObject({ commits: 0, warnings: [] });
  expect(lab.git('log', '--format=%s')).toBe('Write a\ndeploy\nStart');
});

test.each([
  ['deploy', 'NAME=other'],
  ['deploy with key hunter2hunter2.', 'DEPLOY_KEY=hunter2hunter2'],
])('a message reworded to "%s" is in the history once, with %s in .env', async (message, env) => {
  const lab = await openLab();
  lab.write('.git/info/exclude', '.env');
  lab.write('.env', env);
  asOwner(lab, 'touch deploy; git add deploy; git commit -qm "deploy wiht key hunter2hunter2"');
  const team = await storeTeam(lab, { workers: 1 });
  await team.accept('a', 1, { a: 'a\n' });
  lab.git('commit', '--quiet', '--amend', '-m', message);
  expect(await team.merge({ delete: false })).toMatchObject({ commits: 1, warnings: [] });
  expect(lab.git('log', '--format=%s')).toBe(`Write a\n${message}\nStart`);
});
