import { expect, test } from 'vitest';
import { keepReserve } from '../../src/agents/allowance/reserve.ts';
import { warnIfUnread } from '../../src/agents/usage/windows.ts';
import { getAgent } from '../../src/store/agents.ts';
import { accountOf, saveReadings, withReading } from '../../src/store/quotas.ts';
import { listAttempts } from '../../src/store/tasks.ts';
import { atomically } from '../../src/store/transaction.ts';
import { addUsage } from '../../src/store/usage.ts';
import { readReserve } from '../../src/system/read-reserve.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { ending, workers } from '../support/workers.ts';

const HOUR = 3_600_000;

test.each([
  ['25%', 25],
  [' 25 ％', 25],
  ['25', 25],
  ['12,5%', 12.5],
  ['0.5%', 0.5],
  ['0', 0],
  ['None', 0],
  ['0.25', expect.stringContaining('to tell 0.25% from 25%')],
  ...['', '91%', '-5%', '25%%', '1e1', 'half'].map((text) => [text, expect.stringContaining('from 0% to 90%')]),
])('the reserve %j is read as %j', (text, expected) => {
  expect(readReserve(text)).toEqual(expected);
});

test.each([
  [68, 0, 1, undefined],
  [69, 0, 1, 'near'],
  [74, 0, 1, 'out'],
  [100, 0, 1, 'out'],
  [67, 2, 1, 'near'],
  [67, 2, 2, 'out'],
  [49, 40, 20, undefined],
])('with %d used, rising by %d for each of %d agents, a reserve of 25 is %s', (usedPercent, step, sharers, level) => {
  const limit = keepReserve({ provider: 'claude', window: 'weekly', usedPercent, step, resetsAt: 9 }, 25, sharers);
  expect(limit && [limit.level, limit.until]).toEqual(level ? [level, 9] : null);
});

// Each agent has a request under way when the stop comes. A reading is in whole points, and leaves out its own request.
test.each([
  [1, 0.1],
  [1, 6],
  [4, 0.3],
  [4, 2],
  [20, 0.05],
  [20, 0.4],
])('%d agents whose requests take about %d points each stop a little before 75', (agents, points) => {
  for (let start = 0; start < 7; start += 0.7) {
    let [used, known, at] = [start, undefined, 0];
    const cost = () => points * [0.8, 1.2, 1][at++ % 3];
    do {
      known = withReading(known, { window: 'weekly', usedPercent: Math.floor(used), resetsAt: HOUR, at });
      used += cost();
    } while (keepReserve(known, 25, agents)?.level !== 'out');
    for (let other = 1; other < agents; other++) used += cost();
    expect(used).toBeGreaterThan(58);
    expect(used).toBeLessThanOrEqual(75);
  }
});

const report = (lab, login, usedPercent, resetsAt) =>
  atomically(lab.db, (tx) =>
    saveReadings(tx, { host: lab.home.host, provider: 'scripted', login }, [
      { window: 'weekly', usedPercent, resetsAt, at: Date.now() },
    ]),
  );

test('a team waits at its reserve, says why, and goes on when that is lifted', { tags: 'long' }, async () => {
  const lab = await openQuickLab({ script: workers().script, config: { swarm: { reserve: '25%' } } });
  await report(lab, '', 80, Date.now() + 50 * HOUR);
  await report(lab, '/other', 99, Date.now() + 50 * HOUR);
  await lab.swarm('- [ ] a', '--agents', '1', '--no-leader');
  const why = "scripted's weekly window has no room above the reserve of 25%";
  expect(await lab.journalled('wound-down')).toMatchObject({ alert: true, text: expect.stringContaining(why) });
  await eventually(async () => expect(await lab.ok('swarm', 'status', 't')).toContain(`${why}, until`));
  expect(await listAttempts(lab.db, 't')).toEqual([]);
  expect(await lab.ok('swarm', 'resume', 't', '--reserve', 'none')).toContain('It keeps no reserve.');
  expect((await ending(lab)).status).toBe(0);
});

test('a reserve that cannot be kept is refused, or warned of if it is only the default', async () => {
  const lab = await openQuickLab({ config: { spawn: { reserve: 30 } } });
  const spawn = (...flags) => lab.run('spawn', 'a', '--provider', 'scripted', '--detach', ...flags);
  const plan = lab.write('../plan.md', '- [ ] a');
  const team = ['swarm', 'create', '--plan', plan, '--provider', 'scripted', '--isolation', 'worktree'];
  for (const refused of [await spawn('--reserve', '25%'), await lab.run(...team, '--reserve', '25%')])
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringMatching(/25% cannot be kept .* no windows/) });
  expect(await lab.db.selectFrom('agents').select('name').execute()).toEqual([]);
  expect(await spawn()).toMatchObject({ status: 0, stderr: expect.stringContaining('30% cannot be kept') });
  expect((await spawn('--reserve', 'none')).stderr).toContain('drover stop a');

  // Requests with no reading raise one alert, and a reading is good until its window resets.
  const agent = await getAgent(lab.db, 'a');
  const now = Date.now();
  const request = { ...accountOf(agent), agent: 'a', earlier: false, team: null, task: null, attempt: null };
  const used = { model: null, requests: 1, input: 1, cached: 0, cacheWrites: 0, output: 1, cost: null };
  const { login: _, ...row } = { ...request, ...used, at: now + 2 * HOUR };
  await addUsage(
    lab.db,
    Array.from({ length: 10 }, (_, key) => ({ ...row, key: `${key}` })),
  );
  await report(lab, '', 10, now + HOUR);
  const alerts = async (at) => {
    await warnIfUnread(lab.db, agent, at);
    return (await lab.journal()).filter(({ event, alert }) => event === 'reserve-unknown' && alert).length;
  };
  expect([await alerts(now), await alerts(now + 3 * HOUR), await alerts(now + 4 * HOUR)]).toEqual([0, 1, 1]);
});
