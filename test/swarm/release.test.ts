import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent, listAgents } from '../../src/store/agents.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { scriptedProviderConfig } from '../../src/testkit/scripted-agent/declaration.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { commit, DONE, ending, gate, SYNC, taskBecomes, workers } from '../support/workers.ts';

const HALF_DONE = `${commit('committed')}; echo x > loose`;
const REST = `${SYNC}; git add --all; git commit -qm Rest; ${commit('last')} && ${DONE}`;
const files = (lab, { result_commit }) => lab.git('ls-tree', '--name-only', result_commit).split('\n');

test("a stopped worker's task goes to another with its commits and edits, and the old worker is fenced", {
  tags: 'rare',
}, async () => {
  const second = gate();
  const { script } = workers({ a: ({ turn }) => (turn === 1 ? HALF_DONE : second.opened.then(() => REST)) });
  const lab = await openQuickLab({ script, timings: { remind: '1m' } });
  await lab.swarm('- [ ] a', '--no-leader');
  const { assignee } = await taskBecomes(lab, '1', { status: 'in_progress' });
  await eventually(() => lab.read(join(lab.home.dir, 'swarm/t/worktrees', assignee.slice('t-'.length), 'loose')));
  expect(await lab.apart.ok('task', 'diff', '1')).toContain('+++ b/loose');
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

test('a worker that cannot commit and quits leaves its edits in place, and the report names them', {
  tags: 'rare',
}, async () => {
  const { script } = workers({ a: () => 'echo x > loose' });
  const lab = await openQuickLab({ script, timings: { remind: '1m' } });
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
  tags: 'rare',
}, async () => {
  const { script, briefs } = workers({
    poison: async ({ text, turn }) => {
      if (text.includes('Be careful')) return REST;
      if (turn === 1) return HALF_DONE;
      if (turn === 3) process.kill(await lab.watchdog(), 'SIGKILL');
      return 'kill -9 $PPID';
    },
  });
  const lab = await openQuickLab({ script, timings: { remind: '300ms', restartDelays: ['0s', '0s', '0s'] } });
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
  await lab.apart.ok('task', 'skip', '4');
  await lab.apart.ok('task', 'retry', '1', '--note', 'Be careful');
  const morning = await ending(lab);
  expect([morning.status, files(lab, morning.report)]).toEqual([
    0,
    ['committed', 'follower', 'last', 'loose', 'other'],
  ]);
});

test('a capped worker hands its task and worktree to the failover provider', { tags: 'rare' }, async () => {
  const { script } = workers({
    a: ({ turn, text }) => {
      if (text.includes('Hand-over')) return REST;
      return turn === 1 ? HALF_DONE : { kind: 'cap', resetsAt: Date.now() + 3 * 3_600_000 };
    },
  });
  const config = { providers: { spare: scriptedProviderConfig(join(ENTRY, '../scripted-agent.js')) } };
  const lab = await openQuickLab({ script, config, timings: { remind: '300ms' } });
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
