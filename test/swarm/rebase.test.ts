// @module-tag rare
import { expect, test } from 'vitest';
import { listTasks } from '../../src/store/tasks.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { followBase } from '../../src/swarm/finish/base/follow.ts';
import { watchBase } from '../../src/swarm/finish/base/watch.ts';
import { failureOf } from '../support/failure.ts';
import { openMorning } from '../support/morning.ts';
import { asOwner } from '../support/projects.ts';
import { addRemote } from '../support/scripted-gh.ts';

const AMEND = 'git add -A; git commit -q --amend --no-edit';
const HIDE_KEY = `git rm -q key; sed -i.old s/SECRET/hidden/ config; rm config.old; ${AMEND}`;
const SIGN = `ssh-keygen -q -t ed25519 -N '' -f .git/key
  git config gpg.format ssh; git config user.signingkey "$PWD/.git/key"; git config commit.gpgsign true`;
const CONFIG = 'token=hidden 2 3 4 5';

/** The owner's commit "Mine" has been brought in between the tasks "a" and "b", which adds to a file of that commit's. */
async function open(settings = {}, prepare?) {
  const team = await openMorning(settings, prepare);
  const { lab, ctx } = team;
  const follow = async () => {
    await watchBase(ctx, await getTeam(lab.db, 't'), 0);
    await followBase(ctx, 't', 'task');
  };
  await team.work('a', 'echo a > a');
  asOwner(
    lab,
    String.raw`echo SECRET > key; printf 'token=SECRET\n2\n3\n4\n5\n' > config; git add -A; git commit -qm Mine`,
  );
  await follow();
  await team.work('b', 'echo b >> config');
  return {
    ...team,
    follow,
    history: (commit = 'main') => team.subjects(commit).slice(2).sort(),
    leaks: (commit = 'main') => lab.git('log', '--format=%s', '--no-patch', '-m', '--full-history', '-SSECRET', commit),
  };
}

test.each([
  ['running', false],
  ['shutdown', true],
] as const)('an amended commit that a task stands on is left out: %s, signed: %s', async (status, signs) => {
  const team = await open();
  const { lab } = team;
  const [a, b] = [await team.get('a'), await team.get('b')];
  asOwner(lab, HIDE_KEY);
  if (signs) asOwner(lab, SIGN);
  await updateTeam(lab.db, 't', { status });
  await team.follow();
  expect(await team.finalize()).toMatchObject({ ok: true, attention: [], total_commits: '2' });
  expect(await team.merge({ delete: false })).toMatchObject({ commits: 2, warnings: [] });
  expect(await team.files('main')).toEqual({ a: 'a', config: `${CONFIG} b` });
  expect([team.history(), team.leaks()]).toEqual([['Mine', 'Work on a', 'Work on b'], '']);
  // What does not stand on it keeps its id, and a copy has its own change and no other.
  expect(lab.git('log', '--format=%H', '--grep=Work on a') === a.commit).toBe(!signs);
  const change = (...which: string[]) => lab.git('log', '-1', '--format=%an %at', '--numstat', ...which);
  expect(change('--grep=Work on b')).toBe(change(b.commit ?? ''));

  // Later work still stands on the old commits.
  await updateTeam(lab.db, 't', { status: 'running' });
  await team.work('c', 'echo c >> config');
  await team.drop('a');
  await team.stop();
  expect(await team.merge()).toMatchObject({ kept: [] });
  expect(await team.files('main')).toEqual({ config: `${CONFIG} b c` });
  expect([team.history(), team.leaks()]).toEqual([
    ['Mine', 'Revert task a', 'Work on a', 'Work on b', 'Work on c'],
    '',
  ]);
  expect(await team.merge()).toMatchObject({ commits: 0 });
  expect(lab.git('log', '-1', '--format=raw', '--grep=Work on c').includes('gpgsig')).toBe(signs);
});

test('a task may edit what was amended, and the commit may be amended again', async () => {
  const team = await open();
  asOwner(team.lab, HIDE_KEY);
  await team.follow();
  await team.work('c', 'sed -i.old s/hidden/read/ config; rm config.old');
  asOwner(team.lab, `echo more > more; ${AMEND}`);
  await team.follow();
  await team.stop();
  expect(await team.merge()).toMatchObject({ commits: 3, kept: [] });
  expect(await team.files('main')).toEqual({ a: 'a', config: 'token=read 2 3 4 5 b', more: 'more' });
  expect([team.history(), team.leaks()]).toEqual([['Mine', 'Work on a', 'Work on b', 'Work on c'], '']);
});

test('an amend that conflicts with a task is resolved by a worker', async () => {
  const team = await open();
  const { lab } = team;
  asOwner(lab, `echo mine >> config; ${HIDE_KEY}`);
  expect((await failureOf(team.merge({ force: true }))).stderr).toContain('A worker resolves them');
  await team.follow();
  const { id } = (await listTasks(lab.db, 't'))[2];
  await team.begin();
  await failureOf(team.sync(id));
  await team.edit(id, "grep -v '^[<=>]' config > new; mv new config", 'Resolve');
  await team.finish(id);
  await team.stop();
  await team.merge();
  expect(await team.files('main')).toEqual({ a: 'a', config: `${CONFIG} b mine` });
  expect([team.history().filter((subject) => subject === 'Mine'), team.leaks()]).toEqual([['Mine'], '']);
});

test('a pull request gets the same copies that are then merged', async () => {
  const team = await open({ autoPr: true }, (lab) => addRemote(lab).env);
  const { lab } = team;
  const pushed = () => lab.git('ls-remote', 'origin', 't-result').split('\t')[0];
  await team.stop();
  await team.finalize();
  expect(team.leaks(pushed())).toContain('Mine');
  asOwner(lab, HIDE_KEY);
  expect(await team.finalize()).toMatchObject({ ok: true });
  expect([team.history(pushed()), team.leaks(pushed())]).toEqual([['Mine', 'Work on a', 'Work on b'], '']);
  expect(await team.merge()).toMatchObject({ commit: pushed() });
});

test("a removed commit that was a hand-made copy of a task's does not take the task out unasked", async () => {
  const team = await open();
  asOwner(team.lab, 'echo a > a; git add a; git commit -qm Picked');
  await team.follow();
  await team.work('c', 'echo c > c');
  asOwner(team.lab, 'git reset -q --hard HEAD^');
  expect(await failureOf(team.merge())).toMatchObject({ status: 3, stderr: expect.stringContaining('"Picked" (a)') });
});

/** A colleague's commit "Theirs" has come in from the remote, on top of "Mine". */
async function openShared() {
  const team = await open({ autoPr: true }, (lab) => addRemote(lab).env);
  const { lab } = team;
  const theirs = `${lab.dir}/theirs`;
  lab.git('push', '--quiet', 'origin', 'main');
  lab.git('clone', '--quiet', '--branch', 'main', lab.git('remote', 'get-url', 'origin'), theirs);
  const asColleague = (script: string) => asOwner(lab, `${script}; git push -qf origin main`, theirs);
  asColleague('echo theirs > theirs; git add -A; git commit -qm Theirs');
  await team.follow();
  await team.work('c', 'echo c > c');
  await team.stop();
  return { ...team, asColleague };
}
const ONCE = ['Mine', 'Theirs', 'Work on a', 'Work on b', 'Work on c'];

test("an amended commit that someone else's stands on is refused, and not doubled", async () => {
  const team = await openShared();
  asOwner(team.lab, `echo more > more; ${AMEND}`);
  expect(await team.finalize()).toMatchObject({ ok: false, pr_url: null });
  const refusal = await failureOf(team.merge({ force: true }));
  const cause = /"Mine" \(replaced, but \w{10} from origin\/main stands on/;
  expect(refusal).toMatchObject({ status: 3, stderr: expect.stringMatching(cause) });
  asOwner(team.lab, /git -C .* cherry-pick .*/.exec(refusal.stderr)?.[0] ?? '');
  expect(await team.merge()).toMatchObject({ commits: 0, kept: [] });
  expect(team.history()).toEqual(ONCE);
});

test.each(['git pull -q origin main', 'true'])(
  'a commit amended on the remote is there once, after "%s"',
  async (pull) => {
    const team = await openShared();
    await team.finalize();
    team.asColleague(`echo more > more; ${AMEND}`);
    asOwner(team.lab, pull);
    expect(await team.finalize()).toMatchObject({ ok: true });
    expect(team.history(team.lab.git('ls-remote', 'origin', 't-result').split('\t')[0])).toEqual(ONCE);
    await team.merge();
    expect(team.history()).toEqual(ONCE);
    expect(await team.files('main')).toMatchObject({ more: 'more', theirs: 'theirs', c: 'c' });
  },
);
