import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent, listAgents } from '../../src/store/agents.ts';
import { getTeam, updateTeam } from '../../src/store/teams.ts';
import { dueForFailover } from '../../src/swarm/team/failover.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { scriptedProviderConfig } from '../../src/testkit/scripted-agent/declaration.ts';
import { eventually, openLab } from '../support/lab.ts';
import { commit, DONE, ending, finish, gate, SYNC, taskBecomes, workers } from '../support/workers.ts';

const HALF_DONE = `${commit('committed')}; echo x > loose`;
const REST = `${SYNC}; git add --all; git commit -qm Rest; ${commit('last')} && ${DONE}`;
const files = (lab, { result_commit }) => lab.git('ls-tree', '--name-only', result_commit).split('\n');

test("a stopped worker's task goes to another with its commits and edits, and the old worker is fenced", async () => {
  const second = gate();
  const { script } = workers({ a: ({ turn }) => (turn === 1 ? HALF_DONE : second.opened.then(() => REST)) });
  const lab = await openLab({ script, timings: { remind: '1m' } });
  await lab.swarm('- [ ] a', '--no-leader');
  const { assignee } = await taskBecomes(lab, '1', { status: 'in_progress' });
  await eventually(async () => expect(await lab.ok('task', 'diff', '1')).toContain('+++ b/loose'));
  await lab.ok('stop', assignee);

  await taskBecomes(lab, '1', { attempts: 2, assignee: assignee === 't-agent-1' ? 't-agent-2' : 't-agent-1' });
  const asOld = { env: { DROVER_AGENT: assignee, DROVER_GENERATION: '1' } };
  expect((await lab.drover(['task', 'done', '1'], asOld)).status).toBe(3);
  await lab.ok('restart', assignee);
  expect((await lab.drover(['task', 'done', '1'], asOld)).status).toBe(3);
  second.open();
  const { status, report } = await ending(lab);
  expect([status, files(lab, report)]).toEqual([0, ['committed', 'last', 'loose']]);
  expect(lab.model.requests.findLast(({ input }) => input.includes('Task 1: a')).input).toContain(
    'Its unfinished work is on the branch',
  );
});

test('on a shared branch, commits count for the task that they were made for, whoever hands it in', async () => {
  const { script } = workers({
    a: ({ turn }) => (turn === 1 ? `${commit('a')}; drover task block --reason Why` : DONE),
    b: () => `${DONE} || drover task block --reason "Nothing of mine"`,
  });
  const lab = await openLab({ script });
  await lab.swarm('- [ ] a\n- [ ] b', '--no-leader', '--agents', '1', '--isolation', 'shared');
  await taskBecomes(lab, '2', { status: 'blocked', reason: 'Nothing of mine' });
  await lab.ok('task', 'retry', '1');
  await taskBecomes(lab, '1', { status: 'done', commits: [lab.git('rev-parse', 'main')] });
});

test('a worker that cannot commit and quits leaves its edits in place, and the report names them', async () => {
  const { script } = workers({ a: () => 'echo x > loose' });
  const lab = await openLab({ script, timings: { remind: '1m' } });
  await lab.swarm('- [ ] a', '--no-leader', '--agents', '1');
  const loose = join(lab.home.dir, 'swarm/t/worktrees/agent-1/loose');
  await eventually(() => expect(existsSync(loose)).toBe(true));
  await lab.reaches('t-agent-1', 'idle');
  lab.tmux('send-keys', '-t', '=t-agent-1:', '/exit', 'Enter');
  const { status, report } = await ending(lab);
  expect({ status, ...report }).toMatchObject({
    status: 1,
    uncommitted: [{ files: ['loose'] }],
    tasks: [{ status: 'open' }],
  });
  expect([existsSync(loose), lab.git('show', `${report.unfinished[0].branch}:loose`)]).toEqual([true, 'x']);
});

test('a task that kills its worker is parked, across a watchdog crash, and the morning commands deal with it', {
  tags: 'long',
}, async () => {
  const { script, briefs } = workers({
    poison: async ({ text, turn }) => {
      if (text.includes('Be careful')) return REST;
      if (turn === 1) return HALF_DONE;
      if (turn === 3) process.kill(await lab.watchdog(), 'SIGKILL');
      return 'kill -9 $PPID';
    },
  });
  const lab = await openLab({ script, timings: { remind: '300ms', restartDelays: ['0s', '0s', '0s'] } });
  await lab.swarm('- [ ] poison\n- [ ] follower (after: 1)\n- [ ] other\n- [ ] unwanted (after: 1)', '--no-leader');
  const night = await ending(lab);
  expect([night.status, ...night.report.tasks.map(({ status }) => status)]).toEqual([
    1,
    'blocked',
    'open',
    'done',
    'open',
  ]);
  expect(briefs.filter((title) => title === 'poison')).toHaveLength(3);
  expect((await listAgents(lab.db)).map(({ wanted }) => wanted)).toEqual(['stopped', 'running']);
  expect(files(lab, night.report)).toEqual(['other']);

  expect(await lab.ok('task', 'diff', '1')).toMatch(/\+\+\+ b\/committed[\s\S]*\+\+\+ b\/loose/);
  await lab.ok('task', 'skip', '4');
  await lab.ok('task', 'retry', '1', '--note', 'Be careful');
  const morning = await ending(lab);
  expect([morning.status, files(lab, morning.report)]).toEqual([
    0,
    ['committed', 'follower', 'last', 'loose', 'other'],
  ]);
});

test('--task-timeout parks a task, and a worker whose worktree is gone costs no task an attempt', async () => {
  const { script } = workers({ slow: () => ({ kind: 'hang' }) });
  const lab = await openLab({ script });
  await lab.ok('hold');
  await lab.swarm('- [ ] slow', '--no-leader', '--task-timeout', '1s');
  rmSync(join(lab.home.dir, 'swarm/t/worktrees/agent-1'), { recursive: true });
  await lab.ok('release');
  await taskBecomes(lab, '1', {
    status: 'blocked',
    attempts: 1,
    assignee: 't-agent-2',
    reason: expect.stringContaining('1s'),
  });
  expect(await lab.journalled('worktree-broken', 't-agent-1')).toMatchObject({ alert: true });
  expect((await ending(lab)).status).toBe(1);
});

test('after --until no task is handed out, the one in hand is finished, and the report is written', async () => {
  const late = gate();
  const { script, briefs } = workers({ a: () => late.opened.then(() => finish('a')) });
  const lab = await openLab({ script });
  await lab.swarm('- [ ] a\n- [ ] b', '--no-leader', '--agents', '1', '--until', '1h');
  await lab.reaches('t-agent-1', 'working');
  // The clock is all that is scripted here.
  const { settings } = await getTeam(lab.db, 't');
  expect(settings.until).toBeGreaterThan(Date.now() + 50 * 60_000);
  await updateTeam(lab.db, 't', { settings: { ...settings, until: Date.now() } });
  late.open();
  const { status, report } = await ending(lab);
  expect([status, briefs]).toEqual([1, ['a']]);
  expect(report.summary).toMatch(/^1 of 2 tasks done.*--until/);
});

test('a capped worker hands its task and worktree to the failover provider', async () => {
  const { script } = workers({
    a: ({ turn, text }) => {
      if (text.includes('Hand-over')) return REST;
      return turn === 1 ? HALF_DONE : { kind: 'cap', resetsAt: Date.now() + 3 * 3_600_000 };
    },
  });
  const config = { providers: { spare: scriptedProviderConfig(join(ENTRY, '../scripted-agent.js')) } };
  const lab = await openLab({ script, config, timings: { remind: '300ms' } });
  await lab.swarm('- [ ] a', '--no-leader', '--agents', '1', '--failover', 'spare', '--model', 'first-only');
  const { status, report } = await ending(lab);
  expect([status, files(lab, report)]).toEqual([0, ['committed', 'last', 'loose']]);
  expect(await getAgent(lab.db, 't-agent-1')).toMatchObject({
    provider: 'spare',
    generation: 2,
    spec: { model: null },
  });
  const handOver = lab.model.requests.find(({ input }) => input.includes('Hand-over'));
  expect(handOver.input).toMatch(/Write committed[\s\S]*uncommitted:\n- loose/);
  expect(handOver.history).toEqual([]);
  expect(lab.git('show', 't-agent-1-unfinished-1:loose')).toBe('x');
});

test.each([
  ['a reset that is far off', { resetsAt: 1200 }, {}, true],
  ['a long wait for an unknown reset', { since: 800 }, {}, true],
  ['a reset that is near', { resetsAt: 1050 }, {}, false],
  ['a leader', { resetsAt: 1200, slot: 0 }, {}, false],
  ['a worker that has failed over', { resetsAt: 1200, provider: 'codex' }, {}, false],
  ['a team on hold', { resetsAt: 1200 }, { held: true }, false],
  ['a team past --until', { resetsAt: 1200 }, { until: 900 }, false],
])('failover for %s', (_, agent, { held = false, until = null }, due) => {
  const worker = {
    name: 'w',
    slot: 1,
    state: 'capped',
    provider: 'claude',
    wanted: 'running',
    pending: null,
    since: 990,
  };
  const team = { status: 'running', held, settings: { failover: 'codex', watchdog: true, until } };
  const snapshot = {
    team,
    tasks: [],
    members: [{ ...worker, ...agent }],
    attempts: [{ agent: 'w', phase: 'working' }],
  };
  expect(dueForFailover(snapshot, 100, 1000).length > 0).toBe(due);
});
