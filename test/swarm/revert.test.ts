// @module-tag long
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { permit } from '../../src/agents/permit.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { updateTask } from '../../src/store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../src/store/teams.ts';
import { verbsForTask } from '../../src/swarm/finish/decisions.ts';
import { dropTask } from '../../src/swarm/finish/revert/request.ts';
import { verifyAttempt } from '../../src/swarm/gates/accept.ts';
import { finishTask } from '../../src/swarm/gates/done.ts';
import { bringForeign } from '../../src/swarm/gates/foreign/bring.ts';
import { finishRelease } from '../../src/swarm/tasks/release.ts';
import { retryTask } from '../../src/swarm/team/planning.ts';
import { handIn } from '../support/hand-in.ts';
import { openMorning } from '../support/morning.ts';
import { addRemote } from '../support/scripted-gh.ts';

const setLine = (number: number, text: string) => `sed '${number}s/.*/${text}/' lines > new; mv new lines`;

describe('drop', () => {
  test('keeps what still passes, and has the rest redone in order', async () => {
    const team = await openMorning();
    const { lab } = team;
    await team.work('a', `echo a > a; echo 'test -e a' > a.test.sh; ${setLine(1, 'a')}`);
    await team.work('after', `${setLine(9, 'after')}; echo true > after.test.sh`, { after: ['a'] });
    await team.work('lines', setLine(1, 'a and more'));
    await team.work('verify', `echo 'test -e a' > verify.test.sh`);
    await team.work('check', 'echo c > c', { terms: { verify: 'test -e a' } });
    const before = await team.accepted();

    const said = await lab.ok('task', 'drop', 'a', '--reason', 'Not needed');
    expect(said).toMatch(
      /Reverted a \(1 commit\).*Kept after\n.*lines, since.*do not apply.*verify, since.*check, since/s,
    );
    expect(await team.statuses()).toEqual({
      a: 'skipped',
      after: 'done',
      lines: 'open',
      verify: 'open',
      check: 'open',
    });
    expect(await team.files()).toEqual({ lines: '1 2 3 4 5 6 7 8 after 10', 'after.test.sh': 'true' });
    expect(lab.git('merge-base', before, await team.accepted())).toBe(before);
    expect((await team.get('check')).after).toEqual(['lines', 'verify']);
    expect(await lab.ok('task', 'drop', 'a')).toContain('Task a was already dropped.');
    const asLeader = { name: 't-agent-1', generation: 1 };
    for (const command of ['task drop', 'task reject', 'task retry'])
      await expect(permit(lab.db, asLeader, { command, flags: [], team: 't', task: 'a' })).rejects.toThrow();
    expect((await getTeam(lab.db, 't')).settings.setAside).toEqual(['a']);

    await team.begin();
    await expect(team.sync('lines')).rejects.toThrow('conflicts in: lines');
    await team.edit('lines', `git checkout --ours lines; ${setLine(1, 'more')}`);
    await team.finish('lines');
    await team.redo('verify', 'grep -q "test -e a" verify.test.sh; echo true > verify.test.sh');
    await lab.ok('task', 'drop', 'check');
    // The tests that task `after` left had those of `a` beside them.
    await team.work('edit', `echo 'true # still' > after.test.sh`);
    await team.stop();
    const report = await team.finalize();
    expect(report).toMatchObject({ ok: true, attention: [], summary: expect.stringContaining('2 dropped') });
    expect(report.tasks[0]).toMatchObject({ commits: [], summary: null, reason: 'dropped by user: Not needed' });
    expect(Number(report.total_commits)).toBe(report.tasks.flatMap(({ commits }) => commits).length);
  });

  test('takes out just its own effect, after merges, renames, and a change that another task made too', async () => {
    const team = await openMorning({ workers: 2, verify: 'each' });
    for (const id of ['a', 'b']) await team.task(id);
    await team.begin();
    await team.edit('a', `echo same > both; printf '\\0a' > binary; ${setLine(1, 'a')}`);
    await team.edit('a', 'git mv lines moved; echo true > base.test.sh; ln -s moved lines', 'Move');
    await team.edit('b', 'echo same > both; echo b > b');
    // One batch.
    for (const id of ['a', 'b']) await finishTask(team.ctx, { id }, {});
    const [first, ...behind] = await team.attempts();
    await verifyAttempt(team.ctx, first, behind);
    for (const id of ['c', 'd']) await team.task(id);
    await team.begin();
    for (const id of ['c', 'd']) await team.sync(id);
    await team.edit('c', 'echo c > shared');
    await team.edit('d', 'echo d > shared; echo d > d');
    await team.finish('c');
    await expect(team.sync('d')).rejects.toThrow('conflicts');
    await team.edit('d', 'echo c d > shared');
    await team.finish('d');

    // As the first release stored it.
    await updateTask(team.lab.db, 't', 'd', { findings: null });
    expect(await team.drop('d')).toMatchObject({ reverted: [{ id: 'd' }], redo: [] });
    expect(await team.drop('a')).toMatchObject({ kept: ['b', 'c'], redo: [], verify: 'pass' });
    expect(await team.files()).toEqual({ both: 'same', b: 'b', shared: 'c' });
    await team.drop('b');
    expect(await team.files()).toEqual({ shared: 'c' });
  });

  test("puts a submodule's pointer back", async () => {
    const team = await openMorning({ verifyCommand: null });
    const { lab } = team;
    const point = async (id: string, digit: string) => {
      lab.git('update-index', '--add', '--cacheinfo', `160000,${digit.repeat(40)},sub`);
      lab.git('commit', '--quiet', '-m', id);
      const commit = lab.git('rev-parse', 'HEAD');
      await team.task(id, { status: 'done', commit, commits: [commit] });
      await updateTeam(lab.db, 't', { accepted: commit });
    };
    for (const digit of '123') await point(`to-${digit}`, digit);
    expect(await team.drop('to-2')).toMatchObject({ repeated: false, redo: [{ id: 'to-3' }] });
    expect(lab.git('rev-parse', `${await team.accepted()}:sub`)).toBe('1'.repeat(40));
    await updateTask(lab.db, 't', 'to-3', { status: 'done' });
    expect(await team.drop('to-2')).toMatchObject({ repeated: true, redo: [] });
  });

  test("keeps the base's side of a conflict that was resolved, and takes its merged tests for no cheat", async () => {
    const team = await openMorning();
    await team.work('b', `echo b > b; echo 'test -e b' > b.test.sh`);
    await team.merge({ delete: false, squash: true });
    await team.work('a', setLine(1, 'a'));
    const commit = team.commit(0, { lines: 'own\n2\n3\n4\n5\n6\n7\n8\n9\n10\n' });
    await bringForeign(team.ctx, await getTeam(team.lab.db, 't'), { commit, from: 'main', task: 'base' }, 'final');
    await team.begin();
    await expect(team.sync('base')).rejects.toThrow('conflicts');
    await team.edit('base', `git checkout --ours lines; ${setLine(1, 'own a')}`);
    await team.finish('base');
    await expect(team.drop('base')).rejects.toThrow('task base was not dropped');
    const offered = async (id: string) => verbsForTask(await getTeam(team.lab.db, 't'), await team.get(id));
    expect([await offered('base'), await offered('a')]).toEqual([[], ['reject', 'drop']]);
    await team.drop('a');
    expect(await team.drop('b')).toMatchObject({ redo: [] });
    await team.stop();
    await team.merge();
    expect(await team.files('HEAD')).toEqual({ lines: 'own 2 3 4 5 6 7 8 9 10' });
  });

  test('leaves the pull request with only what stands', async () => {
    let github: ReturnType<typeof addRemote>;
    const team = await openMorning({ autoPr: true }, (lab) => {
      github = addRemote(lab);
      return github.env;
    });
    for (const id of ['unwanted', 'b']) await team.work(id, `echo ${id} > ${id}`);
    await team.lab.ok('task', 'drop', 'unwanted');
    await team.stop();
    await team.finalize();
    expect(github.creations()).toEqual([expect.stringContaining('--title swarm t: Do b --body-file')]);
    expect(team.read('shared/pull-request.md')).not.toMatch(/unwanted|Revert/);
    expect(await team.lab.ok('task', 'drop', 'b')).toContain('t-result');
    expect(await team.files(github.tip('t-result'))).toEqual({});
  });

  test('blames no task for a failure that the dropped one had mended', async () => {
    const team = await openMorning();
    await team.work('red', `echo 'test -e a' > red.test.sh`);
    await team.work('a', 'echo a > a');
    await team.work('b', 'echo b > b');
    expect(await team.drop('a')).toMatchObject({ kept: ['b'], redo: [], verify: 'fail' });
  });

  test('leaves work in hand and in the queue its own, and none of the dropped', async () => {
    const team = await openMorning({ workers: 2, verify: 'each' });
    await team.work('a', `printf 'one\\ntwo\\n' > a`);
    for (const id of ['queued', 'busy']) await team.task(id);
    await team.begin();
    for (const id of ['queued', 'busy']) await team.sync(id);
    await team.edit('queued', 'echo q > q');
    await finishTask(team.ctx, { id: 'queued' }, {});
    await team.edit('busy', 'echo three >> a');
    await team.drop('a');
    await team.finish('queued');
    await expect(team.sync('busy')).rejects.toMatchObject({
      hints: expect.arrayContaining([expect.stringContaining('task a out')]),
    });
    await team.edit('busy', 'true');
    await expect(handIn(team.lab, 'busy')).rejects.toThrow('it brings back the work of task a');
    await team.edit('busy', 'echo three > a');
    await team.finish('busy');
    expect(await team.files()).toEqual({ a: 'three', q: 'q' });
  });

  test("reverts merged work of an archived team, but neither the owner's commits nor a task that has changed", async () => {
    const team = await openMorning();
    const { lab, ctx } = team;
    team.commit(0, { own: 'own' });
    await team.work('a', `git pull -q --no-rebase ${lab.repo} HEAD; echo a > a`);
    await team.work('b', 'echo b > b');
    await expect(dropTask(ctx, { id: 'a' }, { commit: 'another' })).rejects.toThrow('has changed since');
    await team.merge({ delete: false });
    lab.git('reset', '--hard', 'ORIG_HEAD');
    await team.drop('a');
    await team.stop();
    await team.merge();
    expect(await team.files('HEAD')).toEqual({ own: 'own', b: 'b' });
    await lab.ok('swarm', 'archive', 't');
    expect(await lab.drover(['task', 'reject', 'b', '--team', 't', '--note', 'No'])).toMatchObject({ status: 3 });
    expect(await lab.ok('task', 'drop', 'b', '--team', 't')).toContain('drover swarm merge-worktrees t');
    await team.merge();
    expect(await team.files('HEAD')).toEqual({ own: 'own' });
  });

  test('is finished by the watchdog after a kill, and nothing is reported on until then', async () => {
    const team = await openMorning();
    const { lab } = team;
    await team.work('a', 'echo a > a');
    await team.stop();
    await team.finalize();
    await updateTeam(lab.db, 't', { status: 'shutdown' });
    await changeSettings(lab.db, 't', { reverting: { task: 'a', as: 'dropped', note: '', at: Date.now() } });
    expect((await getTeam(lab.db, 't')).verdict).toBeNull();
    await expect(team.finalize()).rejects.toThrow('task a is being dropped');
    await updateHost(lab.db, lab.home.host, { mode: 'on' });
    await lab.ok('watchdog', 'start');
    await lab.ok('swarm', 'wait', 't');
    expect([await team.statuses(), await team.files()]).toEqual([{ a: 'skipped' }, {}]);
    const report = JSON.parse(team.read('shared/finalize-report.json'));
    expect(report).toMatchObject({ total_commits: '0', tasks: [{ status: 'skipped' }] });
  });
});

describe('reject', () => {
  test('has the task redone from its commits, again and again, with no commit doubled', async () => {
    const team = await openMorning({ workers: 2, verify: 'each' });
    const { lab, ctx } = team;
    await team.work(
      'a',
      `echo first > a; echo 'test ! -e lines' > base.test.sh; rm lines`,
      {},
      { changesTests: 'Gone' },
    );
    expect((await team.get('a')).approval).not.toBeNull();
    await team.task('b', { after: ['a'] });
    await team.begin();
    await team.sync('b');
    await team.edit('b', 'echo b > b');

    expect(await team.reject('a', 'Keep the lines')).toMatchObject({ redo: [{ id: 'a' }] });
    expect(await team.get('a')).toMatchObject({ status: 'open', approval: null, commits: [] });
    expect(await team.files()).toEqual({});
    for (const attempt of await team.attempts()) await finishRelease(ctx, await getTeam(lab.db, 't'), attempt);
    await team.begin();
    expect(await team.statuses()).toEqual({ a: 'in_progress', b: 'open' });
    expect((await lab.db.selectFrom('messages').select('text').execute()).at(-1)?.text).toContain('Keep the lines');
    await expect(handIn(lab, 'a', { noChanges: true })).rejects.toThrow('its earlier work was reverted');
    await team.sync('a');
    await expect(handIn(lab, 'a')).rejects.toThrow('the same work that a person rejected');
    await team.edit('a', 'git checkout HEAD^ -- lines base.test.sh; echo second >> a', 'Second');
    await team.finish('a');
    await team.redo('b', 'echo more >> b', 'More b');
    expect(await team.files()).toEqual({ a: 'first second', b: 'b more' });

    expect(await team.reject('a')).toMatchObject({ kept: ['b'] });
    await team.redo('a', 'echo third >> a', 'Third');
    await team.drop('a');
    expect(await team.files()).toEqual({ b: 'b more' });
    await retryTask(ctx, { id: 'a' }, undefined);
    await team.begin();
    await team.sync('a');
    await team.finish('a');
    await team.stop();
    await team.merge();
    expect(await team.files('HEAD')).toEqual({ a: 'first second third', b: 'b more' });
    const own = team.subjects('HEAD').filter((subject) => !/^Re(vert|apply) task a/.test(subject));
    expect(own).toEqual([...new Set(own)]);
  });

  test('reopens a task that had no commit, and refuses one that is not finished', async () => {
    const team = await openMorning();
    await team.task('a');
    await team.begin();
    await expect(team.reject('a')).rejects.toThrow('only a finished task');
    await team.finish('a', { noChanges: true });
    await expect(async () => team.reject('a', ' ')).rejects.toThrow('--note');
    expect(await team.reject('a')).toMatchObject({ reverted: [], redo: [{ id: 'a' }] });
    await team.begin();
    await expect(handIn(team.lab, 'a', { noChanges: true })).rejects.toThrow('the same work');
  });

  test("in a shared checkout reverts on the owner's branch, and never over uncommitted work", async () => {
    const team = await openMorning({ isolation: 'shared' });
    const { lab } = team;
    await team.work('a', 'echo first > a');
    await team.work('b', 'echo b > b');
    lab.write('a', 'mine');
    await expect(team.reject('a')).rejects.toThrow('task a was not rejected: ');
    expect((await getTeam(lab.db, 't')).settings.reverting).toBeUndefined();
    lab.git('checkout', 'a');
    expect(await team.reject('a')).toMatchObject({ kept: ['b'] });
    expect([await team.files('HEAD'), lab.git('status', '--short')]).toEqual([{ b: 'b' }, '']);
    await team.begin();
    await team.sync('a');
    expect(readFileSync(join(lab.repo, 'a'), 'utf8')).toBe('first\n');
    await team.edit('a', 'true', 'Same');
    await expect(handIn(lab, 'a')).rejects.toThrow('the same work');
    await team.edit('a', 'echo second >> a', 'Second');
    await team.finish('a');
    expect((await team.get('a')).commits).toHaveLength(2);
    await team.drop('a');
    expect(await team.files('HEAD')).toEqual({ b: 'b' });
  });
});
