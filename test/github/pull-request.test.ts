import { join } from 'node:path';
import { expect, test } from 'vitest';
import { changeSettings, getTeam, updateTeam } from '../../src/store/teams.ts';
import { followPullRequest } from '../../src/swarm/finish/pull-request/follow.ts';
import { openGitHub } from '../support/github/index.ts';
import { openPullTeam } from '../support/github/pull-team.ts';
import { servePulls } from '../support/github/pulls.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { storeTeam } from '../support/stored-team.ts';

test('swarm pr opens one draft, keeps its text true, and keeps what a person wrote', async () => {
  const { lab, pulls, headOf, task, work, settle, stored } = await openPullTeam();
  const opened = await lab.apart.json('swarm', 'pr', 't');
  const [pull] = pulls;
  expect(opened).toMatchObject({ url: pull.url, state: 'draft', branch: 't-result', pushed: true, ok: true });
  expect([headOf(pull), pull.title]).toEqual([opened.commit, 'swarm t: Do a']);

  // With no --auto-pr, the next report pushes nothing.
  await task('b', { status: 'open' });
  await work('b', 'echo b > b');
  await settle();
  expect(headOf(pull)).toBe(opened.commit);
  expect(await lab.ok('swarm', 'status', 't')).toMatch(/as it was\s+earlier.*drover swarm pr t/s);

  Object.assign(pull, { isDraft: false, body: `Mine.\r\n\r\n${pull.body.replaceAll('\n', '\r\n')}\r\nMine too.` });
  expect(await lab.ok('swarm', 'pr', 't')).toMatch(/Pushed \w+ to the branch t-result on origin\. Pull request: /);
  expect([headOf(pull), pull.title]).toEqual([(await stored()).accepted, 'swarm t: Do a, and 1 more']);
  expect(pull.body).toMatch(/^Mine\..*Do b.*Mine too\.$/s);

  await lab.ok('task', 'drop', 'a');
  await lab.ok('swarm', 'pr', 't');
  expect([headOf(pull), pull.title]).toEqual([(await stored()).accepted, 'swarm t: Do b']);
  expect(pull.body).not.toMatch(/Do a: done/);

  const edited = { title: 'My title', body: pull.body.replace('Do b', 'Do bee') };
  Object.assign(pull, edited);
  await task('c', { status: 'open' });
  await work('c', 'echo c > c');
  for (const _ of [1, 2]) expect(await lab.ok('swarm', 'pr', 't')).toContain('the new one is in a comment');
  expect(pulls).toMatchObject([{ ...edited, remarks: { message: [{ body: expect.stringContaining('Do c') }] } }]);

  pull.state = 'CLOSED';
  expect(await lab.drover(['swarm', 'pr', 't'])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('closed'),
  });
  expect(pulls).toHaveLength(1);
});

test('it pushes only what has passed, which may be part of a plan, also for an archived team', async () => {
  const { lab, origin, pulls, task, headOf, stored } = await openPullTeam();
  const refuses = async (why: string) => {
    expect(await lab.drover(['swarm', 'pr', 't'])).toMatchObject({ status: 3, stderr: expect.stringContaining(why) });
    expect([pulls, lab.git('-C', origin.dir, 'branch')]).toEqual([[], '* main']);
  };
  const { settings } = await stored();
  await updateTeam(lab.db, 't', { settings: { ...settings, verifyCommand: 'false' } });
  await refuses('verify failed');
  await updateTeam(lab.db, 't', { settings, held: true });
  await refuses('on hold');
  await updateTeam(lab.db, 't', { held: false });

  await task('b', { status: 'blocked', reason: 'Is /home/me/notes right?' });
  await lab.ok('swarm', 'archive', 't');
  expect(await lab.json('swarm', 'pr', 't')).toMatchObject({ pushed: true, ok: false });
  expect(headOf(pulls[0])).toBe((await stored()).accepted);
  expect(pulls[0].body).toMatch(/## Not done\n\n.*Do b/);
  expect(pulls[0].body).not.toContain('/home/me');
  expect(await lab.drover(['swarm', 'pr', 't', '--follow-pr'])).toMatchObject({ status: 2 });
});

test("from a fork it names the repository and the head, and takes no other fork's pull request for its own", async () => {
  const { lab, github, origin, pulls, open, say, poll, newTasks, alerts } = await openPullTeam({ fork: true });
  lab.git('branch', '--set-upstream-to', 'upstream/main');
  const other = github.addRepository('other', 'app', github.repository);
  lab.git('-C', other.dir, 'branch', 't-result');
  open(other, 't-result', { isDraft: true });
  for (const _ of [1, 2]) await lab.ok('swarm', 'pr', 't', '--follow-pr');
  expect(pulls).toMatchObject([{ body: '' }, { from: origin, branch: 't-result', isDraft: true }]);
  expect(lab.git('-C', github.repository.dir, 'branch')).toBe('* main');

  // GitHub tells a contributor nobody's rights, but a review shows its author's.
  Object.assign(github.repository.roles, { writer: 'write', silent: 'write' });
  const own = say(pulls[1], 'message', 'me', 'Rename it.');
  const review = say(pulls[1], 'review', 'writer', 'Split it.', { state: 'CHANGES_REQUESTED' });
  say(pulls[1], 'review', 'reader', 'Delete it.', { state: 'CHANGES_REQUESTED' });
  say(pulls[1], 'message', 'silent', 'Move it.');
  for (const _ of [1, 2]) await poll();
  expect((await newTasks()).map(({ id }) => id)).toEqual([`review-${review}`, `message-${own}`]);
  expect(await alerts()).toMatchObject([{ text: expect.stringContaining('whether silent has write access') }]);
});

test("work that conflicts with the remote's base is not pushed", async () => {
  const { lab, pulls, pushTo } = await openPullTeam();
  await updateTeam(lab.db, 't', { status: 'shutdown' });
  pushTo('main', 'echo main > a');
  const refused = await lab.drover(['swarm', 'pr', 't']);
  expect([refused, pulls]).toMatchObject([{ status: 3, stderr: expect.stringContaining('there are conflicts') }, []]);
});

test('each command that leads to a push says so', async () => {
  const { lab, task } = await openPullTeam();
  const says = async (...words: string[]) => {
    const { stdout, stderr } = await lab.drover(words);
    return /pushes it to the branch t-result|Pushed \w+ to the branch t-result/.test(stdout + stderr);
  };
  await task('b', { status: 'blocked' });
  expect(await says('release', 't')).toBe(false);
  for (const line of [
    'swarm attach-watchdog t --auto-pr',
    'swarm attach-watchdog t --verify-cmd true',
    'release',
    'swarm wait t --timeout 1ms',
    'task retry b',
    'task skip b',
    'swarm finalize t',
    'task add more',
    'task reject a --note again',
  ])
    expect(await says(...line.split(' ')), line).toBe(true);
});

test('a draft of an earlier release is updated, and a shared checkout is never merged into', async () => {
  const lab = await openQuickLab();
  const github = await openGitHub(lab);
  const { open, headOf } = servePulls(lab, github);
  const { ctx, dir, commit, task } = await storeTeam(lab, { isolation: 'shared', workers: 1 });
  const first = commit(0, { a: 'a\n' });
  await task('a', { status: 'done', commit: first, commits: [first] });
  lab.git('push', '--quiet', 'origin', 'main:t-result');
  lab.git('update-ref', `refs/drover/t/pushed-${first}`, first);
  const pull = open(github.repository, 't-result', { isDraft: true, title: 'swarm t', body: 'The old text.' });
  lab.write(join(dir, 'shared/pull-request.md'), 'The old text.\n');
  await changeSettings(lab.db, 't', { pullRequest: { url: pull.url } });
  await lab.ok('swarm', 'pr', 't', '--follow-pr');
  expect(pull).toMatchObject({
    title: 'swarm t: Do a',
    body: expect.stringContaining('Do a'),
    remarks: { message: [] },
  });

  const theirs = lab.git('commit-tree', '-p', first, '-m', 'Theirs', 'HEAD^{tree}');
  lab.git('push', '--quiet', 'origin', `${theirs}:t-result`);
  await followPullRequest(ctx, await getTeam(lab.db, 't'));
  expect((await lab.journalled('pull-request-trouble')).text).toContain('merges nothing into your checkout');
  expect([lab.git('rev-parse', 'main'), headOf(pull)]).toEqual([first, theirs]);

  await task('b', { status: 'open' });
  commit(0, { b: 'half\n' });
  expect((await lab.drover(['swarm', 'pr', 't'])).stderr).toContain('commits of unfinished tasks');
});
