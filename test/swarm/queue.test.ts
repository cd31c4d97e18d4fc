// @module-tag rare
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { addAgent } from '../../src/agents/state.ts';
import { pendingMessages } from '../../src/store/messages.ts';
import { getTask, listTasks, openAttempts, updateTask } from '../../src/store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../src/store/teams.ts';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { verifyAttempt } from '../../src/swarm/gates/accept.ts';
import { verifyBase } from '../../src/swarm/gates/baseline.ts';
import { awaitCompany } from '../../src/swarm/gates/company.ts';
import { verifyCommit } from '../../src/swarm/gates/runs/verify.ts';
import { apply } from '../../src/swarm/tasks/apply.ts';
import { readTeam } from '../../src/swarm/tasks/snapshot.ts';
import { decideTeam } from '../../src/swarm/team/decide/decide.ts';
import { readSituation } from '../../src/swarm/team/decide/situation.ts';
import { eventually, openLab } from '../support/lab.ts';
import { storeTeam } from '../support/stored-team.ts';
import { ending, finish, taskBecomes, workers } from '../support/workers.ts';

/** A team with a worker for each of the tasks. Each run of `check` notes the files that it saw. */
async function openQueue(ids, check = '! ls bad', settings = {}) {
  const lab = await openLab();
  const log = lab.write('../runs', '');
  const verifyCommand = `echo $(ls) >> ${log}; ${check}`;
  const { ctx, task } = await storeTeam(lab, { workers: 0, verify: 'each', verifyCommand, ...settings });
  const team = () => getTeam(lab.db, 't');
  const base = lab.git('rev-parse', 'HEAD');
  const attempt = async (id) => (await openAttempts(lab.db, { task: id }))[0];
  for (const [index, id] of ids.entries()) {
    const agent = { name: `w-${id}`, host: lab.home.host, provider: 'scripted', team: 't', slot: 4 + index };
    const rest = { spec: defaultSpec(lab.repo, {}), socket: lab.env.DROVER_TMUX_SOCKET, conversation: null };
    await addAgent(lab.db, { ...agent, ...rest }, { event: 'spawn', text: id }, { pending: null, operator: null });
    await task(id, { status: 'open' });
    await apply(ctx, lab.db, await getTask(lab.db, 't', id), { kind: 'claimed', worker: agent.name });
    await apply(ctx, lab.db, await attempt(id), { kind: 'started', startCommit: base, resumed: false });
  }
  /** The watchdog's next step for the queue. False if it has none. */
  const step = async () => {
    await lab.db.updateTable('hosts').set({ mode: 'observe-only' }).execute();
    const { steps } = decideTeam(await readSituation(ctx, await readTeam(lab.db, 't')), Date.now());
    await lab.db.updateTable('hosts').set({ mode: 'stopped' }).execute();
    const next = steps.find(({ kind }) => kind === 'verify' || kind === 'accept');
    return next !== undefined && verifyAttempt(ctx, next.attempt, next.behind);
  };
  const withStatus = async (wanted) =>
    (await listTasks(lab.db, 't')).flatMap(({ id, status }) => (status === wanted ? id : []));
  await verifyBase(ctx, await team());
  return {
    lab,
    ctx,
    team,
    attempt,
    step,
    withStatus,
    runs: () => lab.read(log).split('\n').slice(0, -1),
    accepted: async () => lab.git('ls-tree', '--name-only', (await team()).accepted).replaceAll('\n', ' '),
    async handIn(id, file = id) {
      lab.git('checkout', '--quiet', '--detach', base);
      lab.git('add', lab.write(file, id));
      lab.git('commit', '--quiet', '-m', id);
      const commit = lab.git('rev-parse', 'HEAD');
      lab.git('checkout', '--quiet', 'main');
      const work = { commit, commits: [commit], summary: null };
      await apply(ctx, lab.db, await attempt(id), { kind: 'handed-in', work });
    },
    /** Works the queue off, and returns the tasks that went back. */
    async drain() {
      while (await step());
      return withStatus('in_progress');
    },
  };
}

test('hand-ins that wait take one run together, and the report takes none', async () => {
  const { ctx, handIn, drain, runs, accepted, withStatus } = await openQueue([...'abc']);
  for (const id of 'abc') await handIn(id);
  expect([await drain(), await withStatus('done'), await accepted()]).toEqual([[], [...'abc'], 'a b c']);
  expect(await finalizeTeam(ctx, 't')).toMatchObject({ ok: true, verify_status: 'pass' });
  expect(runs()).toEqual(['', 'a b c']);
});

test.each([
  ['a', 'abc'],
  ['c', 'abc'],
  ['bd', 'abcde'],
])('only %s of %s goes back, and what is accepted was tested as it is', async (bad, ids) => {
  const { lab, handIn, step, withStatus, runs, accepted } = await openQueue([...ids], '! ls bad*');
  for (const id of ids) await handIn(id, bad.includes(id) ? `bad-${id}` : id);
  while (await step()) expect(runs()).toContain(await accepted());
  expect(await withStatus('in_progress')).toEqual([...bad]);
  expect(await accepted()).toBe([...ids].filter((id) => !bad.includes(id)).join(' '));
  expect(new Set(runs()).size).toBeLessThanOrEqual(2 + bad.length * (1 + Math.ceil(Math.log2(ids.length))));
  const [mail] = await pendingMessages(lab.db, `w-${bad[0]}`);
  expect(mail.text).toMatch(new RegExp(`bad-${bad[0]}.*task sync.*--changes-tests "why".*task block`, 's'));
});

test('of two that fail only together, the one that was handed in later goes back', async () => {
  const { handIn, drain, accepted } = await openQueue([...'abc'], '! ls a c');
  for (const id of 'cba') await handIn(id);
  expect([await drain(), await accepted()]).toEqual([['a'], 'b c']);
});

test('a conflict counts only with work that is accepted, and cannot be declared', async () => {
  const { lab, handIn, drain } = await openQueue([...'abc'], '! grep -qx a same');
  for (const id of 'abc') await handIn(id, 'same');
  expect(await drain()).toEqual(['a', 'c']);
  const [{ text }] = await pendingMessages(lab.db, 'w-c');
  expect(text).toMatch(/conflicts.*task block/s);
  expect(text).not.toContain('--changes-tests');
});

test.each([{ terms: { changesTests: 'x' } }, { declared: { changesTests: 'x' } }])(
  'a hand-in with %j is judged alone',
  async (waiver) => {
    const { lab, handIn, drain, runs } = await openQueue([...'abcde']);
    for (const id of 'abcde') await handIn(id);
    await updateTask(lab.db, 't', 'c', waiver);
    await drain();
    expect(runs()).toEqual(['', 'a b', 'a b c', 'a b c d e']);
  },
);

test('a hand-in that fails its own check takes no other with it', async () => {
  const { lab, handIn, drain, runs, accepted } = await openQueue([...'abc']);
  for (const id of 'abc') await handIn(id);
  await updateTask(lab.db, 't', 'b', { terms: { verify: 'false' } });
  expect([await drain(), runs().at(-1), await accepted()]).toEqual([['b'], 'a c', 'a c']);
});

test('hand-ins that wait for a review are parked, and one that has its answer goes on without them', async () => {
  const { lab, handIn, drain, runs, accepted, withStatus } = await openQueue([...'abc'], 'true', {
    reviewer: 'scripted',
  });
  for (const id of 'abc') await handIn(id);
  await drain();
  expect([await withStatus('verifying'), runs()]).toEqual([[...'abc'], ['', 'a b c']]);
  const { review } = await getTask(lab.db, 't', 'b');
  await updateTask(lab.db, 't', 'b', { review: { ...review, verdict: 'pass' } });
  await drain();
  expect([await withStatus('verifying'), runs().at(-1), await accepted()]).toEqual([['a', 'c'], 'b', 'b']);
});

test('a quick hand-in waits for the others that have just begun, and for none that is long at work', async () => {
  const { lab, ctx, handIn, attempt } = await openQueue([...'abc']);
  // Only a hand-in can end the wait, as the clock that times it stands still.
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  await lab.db.updateTable('attempts').set({ startedAt: 0 }).where('task', '=', 'c').execute();
  await handIn('a');
  const seen = awaitCompany(ctx, await attempt('a')).then(() => attempt('b'));
  await new Promise((resolve) => setImmediate(resolve));
  await handIn('b');
  expect(await seen).toMatchObject({ phase: 'verifying' });
});

test('gates that a person has turned off are not asked', async () => {
  const { handIn, drain, runs, accepted } = await openQueue(['a'], '! ls bad', { gatesOff: ['tests', 'old-tests'] });
  await handIn('a', 'bad');
  expect([await drain(), await accepted(), runs()]).toEqual([[], 'bad', ['']]);
});

test.each([
  [
    'one of them is taken away',
    'b c',
    (q) => q.attempt('a').then((a) => apply(q.ctx, q.lab.db, a, { kind: 'blocked', reason: 'x' })),
  ],
  ['the verify command changes', 'a c', (q) => changeSettings(q.lab.db, 't', { verifyCommand: '! ls b' })],
  ['another host takes the team over', '', (q) => updateTeam(q.lab.db, 't', { host: 'other' })],
])('no hand-in is accepted on a run during which %s', async (_, inTheEnd, disturb) => {
  const queue = await openQueue([...'abc']);
  const { lab } = queue;
  const verifyCommand = `touch ${lab.dir}/begun; until test -f ${lab.dir}/go; do sleep 0.05; done`;
  await changeSettings(lab.db, 't', { verifyCommand });
  for (const id of 'abc') await queue.handIn(id);
  const running = queue.step();
  await eventually(() => lab.read('../begun'));
  await disturb(queue);
  lab.write('../go', '');
  await running;
  expect([await queue.withStatus('done'), await queue.accepted()]).toEqual([[], '']);
  await queue.drain();
  expect(await queue.accepted()).toBe(inTheEnd);
});

test('a result is reused for the same files and command, unless it says nothing', async () => {
  const { lab, ctx, team, runs } = await openQueue([], 'true');
  const ranAnew = async (options) => {
    const before = runs().length;
    await verifyCommit(ctx, await team(), lab.git('rev-parse', 'HEAD'), 'task', options);
    return runs().length > before;
  };
  lab.git('commit', '--quiet', '--allow-empty', '-m', 'The same files');
  expect([await ranAnew(), await ranAnew({ again: true })]).toEqual([false, true]);
  const ends = { true: false, false: false, 'kill -9 $$': true, 'no-such-tool': true, 'echo ENOSPC; false': true };
  for (const [end, isRunTwice] of Object.entries(ends)) {
    const command = `echo own >> ${lab.dir}/runs; ${end}`;
    expect([await ranAnew({ command }), await ranAnew({ command })], end).toEqual([true, isRunTwice]);
  }
});

test('whoever has mended the machine gets a new run: a worker for the same files, and a person for the report', async () => {
  const { lab, ctx, handIn, drain } = await openQueue(['a']);
  const down = join(lab.dir, 'down');
  await changeSettings(lab.db, 't', { verifyCommand: `! ls ${down} a` });
  lab.write(down, '');
  await handIn('a');
  expect(await drain()).toEqual(['a']);
  rmSync(down);
  await handIn('a');
  expect(await drain()).toEqual([]);

  await changeSettings(lab.db, 't', { verifyCommand: `! ls ${down}` });
  lab.write(down, '');
  expect((await finalizeTeam(ctx, 't')).verify_status).toBe('fail');
  rmSync(down);
  expect((await finalizeTeam(ctx, 't')).verify_status).toBe('pass');
});

test('a watchdog that is killed while it halves a line leaves the next to send back only the bad task', async () => {
  const mended = `git rm -q bad && git commit -qm Mend && ${finish('d')}`;
  const { script } = workers({ d: ({ text }) => (text.includes('was not accepted') ? mended : finish('bad')) });
  const lab = await openLab({ script });
  // The base's run lasts until all have handed in, and the first that passes after it until the watchdog is dead.
  const until = (file) => `until test -f ${lab.dir}/${file}; do sleep 0.05; done`;
  const check = `${until('queued')}; test -z "$(ls)" || { ! ls bad && touch ${lab.dir}/halved && ${until('killed')}; }`;
  await lab.swarm(
    [...'abcd'].map((id) => `- [ ] ${id}: ${id}`).join('\n'),
    '--agents',
    '4',
    '--no-leader',
    '--verify-cmd',
    check,
  );
  for (const id of 'abcd') await taskBecomes(lab, id, { status: 'verifying' });
  lab.write('../queued', '');
  await eventually(() => lab.read('../halved'));
  process.kill(await lab.watchdog(), 'SIGKILL');
  lab.write('../killed', '');
  const { status, report } = await ending(lab);
  const rejected = (await lab.journal()).filter(({ event }) => event === 'task-rejected');
  expect([status, rejected.map(({ detail }) => detail.task)]).toEqual([0, ['d']]);
  expect(lab.git('ls-tree', '--name-only', report.result_commit)).toBe('a\nb\nc\nd');
});
