import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { listAttempts, listTasks } from '../../src/store/tasks.ts';
import { getTeam } from '../../src/store/teams.ts';
import { finishRelease } from '../../src/swarm/tasks/release.ts';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { write } from '../../src/watchdog/agent/act.ts';
import { decide } from '../../src/watchdog/agent/decide.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { stepTeam } from '../support/stored-team.ts';
import { agentRow, MINUTE, policy, START, sight } from './situations.ts';

const work = (id: string) => commitSteps(`Add ${id}`, { [`${id}.txt`]: id });

test('a worker that leaves its task open is reminded, told to continue, reported to the leader and relieved', {
  tags: 'rare',
}, async () => {
  const question = { kind: 'say', text: 'Shall I delete the database?' } as const;
  const script = workerScript((id, { system }) => (system.includes('You are t-agent-1') ? [question] : work(id)));
  const lab = await openQuickLab({ script, timings: { remind: '100ms' } });
  await lab.swarm('- [ ] a: A\n', '--tick', '500ms');
  await lab.ok('swarm', 'wait', 't', '--timeout', '90s');

  const inbox = (name: string) =>
    lab.db.selectFrom('messages').selectAll().where('recipient', '=', name).orderBy('seq').execute();
  const steps = (await lab.journal({ agent: 't-agent-1' })).filter(({ event }) =>
    /nudge|help|incident|released/.test(event),
  );
  expect(steps.map(({ event }) => event)).toEqual(['nudge', 'nudge', 'help', 'incident', 'task-released']);
  const said = (await inbox('t-agent-1')).filter(({ type }) => type === 'nudge').map(({ text }) => text);
  expect(said).toEqual([
    expect.stringMatching(/task done.*task block.*no answer or approval/s),
    expect.stringMatching(/^continue\. This message is automatic/),
  ]);
  expect(await inbox('t-leader')).toContainEqual(
    expect.objectContaining({ type: 'help', text: expect.stringContaining(question.text) }),
  );
  expect(await listTasks(lab.db, 't')).toMatchObject([{ status: 'done', assignee: 't-agent-2' }]);
});

test("text that a program left in a member's composer is sent; a command, or a lone agent's text, is not", {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab({ timings: { tick: '500ms' } });
  await lab.swarm('- [x] a: A\n', '--no-leader');
  await lab.spawn('alone');
  await lab.connected();
  const drafts = { 't-agent-1': 'SAY:stray text', 't-agent-2': '!touch ran', alone: 'SAY:half a thought' };
  for (const [name, text] of Object.entries(drafts)) lab.tmux('send-keys', '-t', `=${name}:`, '-l', text);

  await eventually(() => expect(lab.timesHeard('stray text')).toBe(1));
  for (const name of ['t-agent-2', 'alone']) {
    expect(await lab.journalled('draft', name)).toMatchObject({ alert: true });
    expect(await lab.screen(name)).toContain(`❯ ${drafts[name]}`);
  }
  expect(lab.model.requests).toHaveLength(1);
});

test('kill -9 of the watchdog again and again, mid-run, loses and repeats nothing', { tags: 'rare' }, async () => {
  const ids = ['a', 'b', 'c', 'd', 'e', 'f'];
  const lab = await openQuickLab({ script: workerScript(work) });
  const plan = ids.map((id, index) => `- [ ] ${id}: Do ${id}${index > 1 ? ` (after: ${ids[index - 2]})` : ''}`);
  await lab.swarm(plan.join('\n'), '--verify-cmd', 'true');

  // Each watchdog gets one step of the work done, and dies with the next under way.
  const progress = async () => (await lab.journal()).filter(({ event }) => /^(task-|delivered|finalized)/.test(event));
  let kills = 0;
  for (let seen = await progress(); seen.at(-1)?.event !== 'finalized' && kills < 10; kills++) {
    process.kill(await lab.watchdog(), 'SIGKILL');
    const { length } = seen;
    seen = await eventually(async () => {
      const entries = await progress();
      expect(entries.length > length || entries.some(({ event }) => event === 'finalized')).toBe(true);
      return entries;
    });
  }
  await lab.ok('swarm', 'wait', 't', '--timeout', '90s');

  expect(kills).toBeGreaterThan(3);
  expect(ids.map((id) => lab.timesHeard(`Task ${id}: Do ${id}`))).toEqual(ids.map(() => 1));
  expect((await listAttempts(lab.db, 't')).map(({ outcome }) => outcome)).toEqual(ids.map(() => 'done'));
  const subjects = lab.git('log', '--no-merges', '--format=%s', 'main..refs/drover/t/result').split('\n');
  expect(subjects.sort()).toEqual(ids.map((id) => `Add ${id}`));
  expect((await lab.journal()).filter(({ alert }) => alert)).toMatchObject([{ event: 'finalized' }]);
});

test('a task that is never handed in notifies once, however many workers it goes to', async () => {
  const lab = await openQuickLab();
  const team = await stepTeam(lab, ['a'], { workers: 2 });
  for (let round = 0; round < 3; round++) {
    await team.begin();
    const [attempt] = await team.attempts();
    const agent = await getAgent(lab.db, attempt.agent);
    const duty = { kind: 'task', key: `${round}`, task: 'a' } as const;
    const history = { duty: { key: duty.key, step: 3, at: START } };
    const situation = { agent: agentRow(agent.name, { history }), evidence: sight({}), duty, policy: policy() };
    for (const action of decide({ ...situation, progress: null, mail: [], herd: [] }, START + 60 * MINUTE).actions)
      await write(team.ctx, lab.db, agent, attempt, action);
    await finishRelease(team.ctx, await getTeam(lab.db, 't'), (await team.attempts())[0]);
  }
  const told = (await lab.journal()).filter(({ event, alert }) => alert || event === 'incident');
  expect(told.map(({ event, alert }) => `${event} ${alert}`)).toEqual([
    'incident true',
    'incident false',
    'incident false',
    'task-blocked true',
  ]);
});
