import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { changeSettings, updateTeam } from '../../src/store/teams.ts';
import { readTeam } from '../../src/swarm/tasks/snapshot.ts';
import { decideTeam } from '../../src/swarm/team/decide/decide.ts';
import { readSituation } from '../../src/swarm/team/decide/situation.ts';
import { openPullTeam } from '../support/github/pull-team.ts';
import { refusal } from '../support/github/server.ts';
import { whileWatched } from '../support/rounds.ts';

const SECRET = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;

async function followed(options?: Parameters<typeof openPullTeam>[0]) {
  const team = await openPullTeam(options);
  const { lab, ctx } = team;
  await lab.ok('swarm', 'pr', 't', '--follow-pr');
  const situation = async () => readSituation(ctx, await readTeam(lab.db, 't'));
  const wouldPoll = (now = Date.now()) =>
    whileWatched(ctx, async () => decideTeam(await situation(), now).steps.some(({ kind }) => kind === 'follow-pr'));
  const has = (commit: string) => lab.git('-C', team.origin.dir, 'rev-list', 't-result').includes(commit);
  return { ...team, pull: team.pulls[0], wouldPoll, has };
}

test('a failed check becomes one task, whose fix reaches a ready pull request, until the budget is spent', async () => {
  const team = await followed({ config: { config: { limits: { prRounds: 1 } } } });
  const { lab, pull, check, poll, newTasks, headOf } = team;
  const first = headOf(pull);
  pull.isDraft = false;
  const log = ['##[group]Run lint', '##[endgroup]', `\x1b[31merror\x1b[0m a:1 with ${SECRET}`, '##[error]Exit 1'];
  check(pull, 'lint', 'failure', log.map((line) => `2027-01-05T07:30:00.1Z ${line}\n`).join(''));
  check(pull, 'docs', 'cancelled');
  await poll();
  check(pull, 'lint', 'failure');
  await poll();
  const [task, ...more] = await newTasks();
  expect([task.id, more]).toEqual([`check-lint-${first.slice(0, 7)}`, []]);
  expect(task.description).toMatch(/untrusted.*\n> error a:1 with /s);
  expect(task.description).not.toContain(SECRET);

  await team.work(task.id, 'echo fixed > a');
  expect(await team.settle()).toMatchObject({ ok: true, summary: expect.stringContaining('Pushed') });
  expect([headOf(pull), team.has(first)]).toEqual([(await team.stored()).accepted, true]);
  await poll();
  expect(await newTasks()).toHaveLength(1);

  team.status(pull, 'jenkins', 'error', 'It broke');
  check(pull, 'lint', 'failure');
  for (const _ of [1, 2]) await poll();
  expect([await newTasks(), await team.alerts()]).toMatchObject([[{}], [{ event: 'pull-request-spent' }]]);
  await team.settle();
  expect(await lab.drover(['swarm', 'wait', 't'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('spent'),
  });

  await lab.ok('swarm', 'pr', 't', '--follow-pr');
  await poll();
  const [, jenkins, lint] = await newTasks();
  expect(jenkins.description).toContain('> It broke');
  expect(lint).toMatchObject({ after: [jenkins.id], description: expect.stringContaining('log could not be read') });

  pull.state = 'MERGED';
  await poll();
  expect((await newTasks()).map(({ status }) => status)).toEqual(['done', 'skipped', 'skipped']);
  expect(await team.wouldPoll()).toBe(false);
  expect(await team.settle()).toMatchObject({ ok: true, summary: expect.stringContaining('Merged pull request') });
});

test('only what people with write access ask for, and still show, becomes a task', async () => {
  const { github, pull, say, poll, newTasks } = await followed();
  Object.assign(github.repository.roles, { writer: 'write', helper: 'triage', 'ci[bot]': 'write' });
  const line = { path: 'a', line: 1, diff_hunk: '@@ -0,0 +1 @@\n+a' };
  for (let count = 0; count < 100; count++) say(pull, 'message', 'stranger', 'EVIL');
  for (const login of ['helper', 'ci[bot]']) say(pull, 'comment', login, 'EVIL', line);
  say(pull, 'comment', 'writer', 'EVIL', { ...line, isResolved: true });
  say(pull, 'message', 'writer', 'EVIL', { isMinimized: true });
  say(pull, 'message', 'me', '<!-- drover 1 -->EVIL');
  say(pull, 'review', 'writer', 'LGTM', { state: 'APPROVED' });
  const comment = say(pull, 'comment', 'writer', 'Say b.<!-- EVIL -->', line);
  say(pull, 'comment', 'stranger', 'EVIL', { ...line, in_reply_to_id: comment });
  const review = say(pull, 'review', 'writer', 'Add a test.', { state: 'CHANGES_REQUESTED' });
  const own = say(pull, 'message', 'me', 'Add docs.');
  await poll();
  const tasks = await newTasks();
  expect(tasks.map(({ id }) => id)).toEqual([`comment-${comment}`, `review-${review}`, `message-${own}`]);
  expect(tasks[0].description).toMatch(/on a:1.*> \+a.*> Say b\./s);
  expect(JSON.stringify(tasks)).not.toContain('EVIL');

  const reply = say(pull, 'comment', 'writer', 'No, say c.', { ...line, in_reply_to_id: comment });
  await poll();
  expect((await newTasks()).slice(3)).toMatchObject([{ id: `comment-${reply}`, after: [`comment-${comment}`] }]);
});

test("another's commits are brought in, a conflict becomes a task, and a rewritten branch is left alone", async () => {
  const team = await followed();
  const { pull, poll, pushTo, work, settle, newTasks, has, headOf } = team;
  const comment = team.say(pull, 'message', 'me', 'Add b.');
  await poll();
  await work(`message-${comment}`, 'echo b > b');
  const theirs = pushTo('t-result', 'echo c > c');
  expect((await settle()).summary).toContain('was not updated');
  await poll();
  await settle();
  expect([headOf(pull), has(theirs)]).toEqual([(await team.stored()).accepted, true]);

  const base = pushTo('main', 'echo main > a');
  pull.mergeable = false;
  for (const _ of [1, 2]) await poll();
  expect((await newTasks()).slice(1)).toMatchObject([{ id: `base-${base.slice(0, 7)}` }]);
  await work(`base-${base.slice(0, 7)}`, 'echo both > a');
  expect(await settle()).toMatchObject({ ok: true });
  expect([has(base), has(theirs)]).toEqual([true, true]);
  pull.mergeable = true;

  const rewritten = pushTo('t-result', 'git reset -q origin/main');
  for (const _ of [1, 2]) await poll();
  expect(await team.alerts()).toMatchObject([{ text: expect.stringContaining('someone has rewritten t-result') }]);
  expect(await team.lab.ok('status')).toContain('The pull request of t is not followed');
  expect(await team.lab.drover(['swarm', 'pr', 't'])).toMatchObject({ status: 3 });
  expect(headOf(pull)).toBe(rewritten);
});

test('it polls within the limits, outlasts an outage, and rests when the team does', async () => {
  const team = await followed();
  const { lab, github, pull, poll, wouldPoll, stored } = team;
  await poll();
  const before = github.calls.length;
  await poll();
  expect(github.calls.slice(before).map(({ reply }) => reply.status)).toEqual(Array(6).fill(304));

  let answer: unknown;
  github.route('* /*', () => answer);
  const reset = Math.round(Date.now() / 1000) + 1200;
  for (const [reply, at] of [
    [refusal(429, 'Slow down', { 'retry-after': '600' }), Date.now() + 600_000],
    [
      refusal(403, 'API rate limit exceeded', { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${reset}` }),
      reset * 1000,
    ],
  ] as const) {
    answer = reply;
    await poll();
    expect([await wouldPoll(at - 1), await wouldPoll(at + 100_000)]).toEqual([false, true]);
  }
  answer = undefined;
  const comment = team.say(pull, 'message', 'me', 'Add b.');
  await poll();
  await team.work(`message-${comment}`, 'echo b > b');

  answer = refusal(502, 'Server Error');
  expect(await team.settle()).toMatchObject({ ok: true, summary: expect.stringContaining('was not updated') });
  await poll();
  expect(await lab.json('swarm', 'status', 't')).toMatchObject({ ok: true, following: expect.stringContaining('502') });
  expect(await team.alerts()).toEqual([]);
  const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_600_000);
  for (const _ of [1, 2]) await poll();
  later.mockRestore();
  expect(await team.alerts()).toHaveLength(1);
  answer = undefined;
  await poll();
  await team.settle();
  expect(team.headOf(pull)).toBe((await stored()).accepted);

  const { held, status, settings } = await stored();
  team.say(pull, 'message', 'me', 'Add c.');
  for (const pause of [
    () => updateTeam(lab.db, 't', { held: true }),
    () => updateTeam(lab.db, 't', { status: 'shutdown' }),
    () => changeSettings(lab.db, 't', { until: 1 }),
    () => lab.ok('swarm', 'attach-watchdog', 't', '--no-follow-pr'),
  ]) {
    expect(await wouldPoll()).toBe(true);
    await pause();
    // A reading that was under way adds nothing.
    await poll();
    expect([await wouldPoll(), (await team.newTasks()).length]).toEqual([false, 1]);
    await updateTeam(lab.db, 't', { held, status, settings });
  }
});

test("where the owner signs, another's commit keeps its id, and none of the team's is there twice", async () => {
  const team = await openPullTeam();
  const { lab, origin, pulls, say, poll } = team;
  const key = join(lab.dir, 'key');
  team.shell(1, `ssh-keygen -q -t ed25519 -N '' -f '${key}'`);
  for (const setting of ['gpg.format ssh', `user.signingKey ${key}`, 'commit.gpgsign true'])
    lab.git('config', ...setting.split(' '));
  await lab.ok('swarm', 'pr', 't', '--follow-pr');
  const theirs = team.pushTo('t-result', 'echo more >> a');
  const task = `message-${say(pulls[0], 'message', 'me', 'Add b.')}`;
  await poll();
  await team.work(task, 'git config commit.gpgsign false; echo b > b');
  expect(await team.settle()).toMatchObject({ ok: true, summary: expect.stringContaining('Pushed') });
  const log = (format: string) =>
    lab.git('-C', origin.dir, 'log', '--no-merges', `--format=${format}`, 'main..t-result');
  expect(log('%H')).toContain(theirs);
  expect(log('%s').split('\n').sort()).toEqual(['Do a', `Do ${task}`, 'Theirs']);
});
