import { delimiter, dirname } from 'node:path';
import { expect, test } from 'vitest';
import { judgeBudget } from '../../src/agents/allowance/budgets.ts';
import { getAgent } from '../../src/store/agents.ts';
import { getTask } from '../../src/store/tasks.ts';
import { spent, totalSpend } from '../../src/store/usage.ts';
import { describeRest, estimateRest, resumeCommand } from '../../src/swarm/finish/report-budget.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { requests, spendthrifts } from '../support/spending.ts';

const PLAN = '- [ ] one: Write one.txt\n- [ ] two: Write two.txt\n';
const ALONE = ['--agents', '1', '--no-leader', '--permissions', 'all'];
const forEver = () => ({ kind: 'run', command: `echo ${Math.random()} >> draft` }) as const;

test.each([
  [{ tokens: 1000 }, { tokens: 899 }, undefined],
  [{ tokens: 1000 }, { tokens: 900 }, 'near'],
  [{ tokens: 1000 }, { tokens: 1000, unpriced: 1000 }, 'out'],
  [{ dollars: 15 }, { tokens: 1e9, cost: 13 }, undefined],
  [{ dollars: 15 }, { cost: 15 }, 'out'],
  [{ dollars: 15 }, { cost: 1, unpriced: 1 }, 'out'],
])('a budget of %j, with %j used, is %s', (amount, used, level) => {
  expect(judgeBudget('its budget', amount, { ...totalSpend([]), ...used })?.level).toBe(level);
});

test.each([
  [
    { tokens: 10e6 },
    { a: 4e6, b: 4e6, c: 1e6, null: 1e6 },
    'ddoo',
    '2 tasks are left, and would probably take 7.78M tokens more',
    '22M',
  ],
  [{ dollars: 15 }, { a: 5, b: 10.2 }, 'do', '1 task is left, and would probably take $2.50 more', '21usd'],
  [{ tokens: 1e6 }, { a: 1e6 }, 'oo', '2 tasks are left, and no finished task shows', '2.3M'],
  [{ tokens: 1e6 }, { null: 1e6 }, '', 'All its work is left', '2.3M'],
])('the report on %j with %j', (allowed, used, statuses, words, suggested) => {
  const tasks = [...statuses].map((mark, at) => ({ id: 'abcd'[at], status: mark === 'd' ? 'done' : 'open' }));
  const byTask = new Map(Object.entries(used).map(([id, size]) => [id === 'null' ? null : id, size]));
  const report = estimateRest(allowed, tasks, byTask, true);
  expect(describeRest(report)).toContain(words);
  expect(resumeCommand('t', report)).toBe(`drover swarm resume t --budget ${suggested}`);
});

test('a team stops at its budget with its work saved, says what is left, and goes on with a larger one', {
  tags: 'long',
}, async () => {
  const { endless, script } = spendthrifts('two');
  const config = { prices: { scripted: { input: 0, output: 10_000 } } };
  const lab = await openQuickLab({ script, config });
  await lab.swarm(PLAN, ...ALONE, '--budget', '$1.15');
  const { status, stdout, stderr } = await lab.run('swarm', 'wait', 't');
  expect(status).toBe(1);
  expect(stdout + stderr).toMatch(
    /budget of \$1.15 is spent.*It used \$1.20 of \$1.15. 1 task is left, and would probably take \$0.30 more/,
  );
  expect(lab.model.requests).toHaveLength(12);
  const two = await getTask(lab.db, 't', 'two');
  expect(two).toMatchObject({ status: 'open', attempts: 0 });
  expect(lab.git('show', `${two.saved}:two.draft`)).toMatch(/^0\n1/);
  expect(JSON.parse(lab.read(`${lab.home.dir}/swarm/t/shared/finalize-report.json`))).toMatchObject({
    budget: { allowed: { dollars: 1.15 }, spent: true, left: ['two'] },
    next: expect.arrayContaining(['drover swarm resume t --budget 1.8usd']),
  });

  for (const flags of [[], ['--budget', '1.25usd']])
    expect((await lab.run('swarm', 'resume', 't', ...flags)).stderr).toMatch(/has used \$1.20.*is the total/s);
  endless.clear();
  await lab.ok('swarm', 'resume', 't', '--budget', '5usd');
  await lab.ok('swarm', 'wait', 't');
  expect(lab.git('show', 'refs/drover/t/result:two.draft')).toMatch(/^0\n1/);
});

test('a leader that spent the budget on planning goes on with a larger one, and no unmetered program gets in', {
  tags: 'rare',
}, async () => {
  const script = () => ({ kind: 'run', command: `echo ${Math.random()}` }) as const;
  const lab = await openQuickLab({ script, config: { prices: { scripted: { input: 0, output: 10_000 } } } });
  lab.write(`${lab.env.HOME}/.codex/config.toml`, 'model = "mine"\n');
  const programs = ['gemini', 'codex'].map((name) => lab.write(`../programs/${name}`, '', 0o755));
  const env = { PATH: `${dirname(programs[0])}${delimiter}${lab.env.PATH}` };
  const team = ['--name', 't', '--provider', 'scripted', '--agents', '1', '--isolation', 'worktree'];
  const create = ['swarm', 'create', '--goal', 'Plan', ...team, '--permissions', 'all', '--budget', '0.15usd'];
  expect((await lab.drover([...create, '--failover', 'codex'], { env })).stderr).toContain('no price');
  expect((await lab.drover([...create, '--review'], { env })).stderr).toContain(
    'can be held to the budget, so scripted reviews',
  );
  expect((await lab.run('swarm', 'wait', 't')).stdout).toContain('It used $0.20 of $0.15');
  for (const [provider, why] of Object.entries({ gemini: 'cannot stop it', codex: 'no price' }))
    expect((await lab.run('swarm', 'join', 't', '--as', 'x', '--provider', provider)).stderr).toContain(why);
  expect(await lab.ok('swarm', 'resume', 't', '--budget', '0.35usd')).not.toContain('is spent');
  expect((await lab.run('swarm', 'wait', 't')).stdout).toContain('It used $0.40 of $0.35');
});

test('what a model with no price has cost is unknown, not $0', { tags: 'long' }, async () => {
  const lab = await openQuickLab({ script: forEver });
  await lab.spawn('a', '--permissions', 'all', '--budget', '5usd', '--prompt', 'Begin');
  await lab.swarm(PLAN, ...ALONE, '--budget', '5usd');
  const { stdout } = await lab.run('swarm', 'wait', 't');
  expect(stdout).toContain('a model with no price was used');
  expect(stdout).not.toContain('$0');
  await lab.journalled('wound-down', 'a');
  expect(await lab.ok('budget', 'a')).toContain('It has used an unknown part of it.');
});

test('a task is parked at its own budget while the team goes on, and only a person renews that', {
  tags: 'rare',
}, async () => {
  const { endless, script } = spendthrifts('one');
  const lab = await openQuickLab({ script, config: { swarm: { taskBudget: requests(8) } } });
  const parked = async () => {
    expect((await lab.run('swarm', 'wait', 't')).status).toBe(1);
    const one = await getTask(lab.db, 't', 'one');
    expect(one).toMatchObject({ status: 'blocked', reason: expect.stringContaining("task's budget of 8.08K") });
    expect(lab.git('show', `${one.saved}:one.draft`)).toMatch(/^0\n1/);
    return (await spent(lab.db, {}, { team: 't', task: 'one' })).requests;
  };
  await lab.swarm(PLAN, '--agents', '1', '--permissions', 'all');
  expect(await parked()).toBe(8);
  expect(await getTask(lab.db, 't', 'two')).toMatchObject({ status: 'done' });

  const env = { DROVER_AGENT: 't-leader' };
  expect((await lab.drover(['task', 'retry', 'one'], { env })).status).toBe(0);
  expect(await parked()).toBe(8);
  for (const words of [
    ['swarm', 'resume', 't', '--task-budget', '1M'],
    ['budget', 't-leader', '1M'],
  ])
    expect((await lab.drover(words, { env })).stderr).toContain('is for a person');
  await lab.ok('task', 'retry', 'one');
  expect(await parked()).toBe(16);

  endless.clear();
  await lab.ok('swarm', 'resume', 't', '--task-budget', 'none');
  await lab.ok('swarm', 'wait', 't');
});

test('an agent at work can be given a budget, and one for each thing that it is asked', { tags: 'rare' }, async () => {
  const lab = await openQuickLab({ script: forEver });
  await lab.spawn('a', '--permissions', 'all');
  expect((await lab.run('spawn', 'a', '--detach', '--budget', '1M')).stderr).toContain('drover budget a');
  expect(await lab.ok('budget', 'a', requests(5), '--task-budget', requests(3))).toContain('It was restarted');
  const rests = (why) =>
    eventually(async () => expect(await getAgent(lab.db, 'a')).toMatchObject({ state: 'idle', reason: why }));
  await lab.ok('send', 'a', 'Begin');
  await rests('its task budget of 3.03K tokens is spent');
  expect(lab.model.requests).toHaveLength(3);
  await lab.ok('send', 'a', 'Now something else');
  await rests('its budget of 5.05K tokens is spent');
  expect(lab.model.requests).toHaveLength(5);
  await lab.ok('stop', 'a');
  expect((await lab.run('spawn', 'a', '--detach')).stderr).toContain("a's budget of 5.05K tokens is spent");
});

test('a budget that cannot be enforced is refused before anything is made', async () => {
  const lab = await openQuickLab({ config: { spawn: { budget: 20_000_000 } } });
  const refusal = async (...words) => {
    const { status, stderr } = await lab.run(...words);
    expect(status, stderr).toBe(2);
    return stderr;
  };
  const spawn = ['spawn', 'a', '--dry-run', '--detach', '--provider'];
  expect(await refusal(...spawn, 'generic', '--', 'cat')).toMatch(/cannot count its tokens.*--budget none/s);
  await lab.ok(...spawn, 'generic', '--budget', 'none', '--', 'cat');
  for (const provider of ['grok', 'gemini']) expect(await refusal(...spawn, provider)).toContain('cannot stop it');
  expect(await refusal(...spawn, 'claude', '--', '--bare')).toContain('hooks are turned off');
  expect(await refusal(...spawn, 'codex', '--', '--disable', 'hooks')).toContain('hooks are turned off');
  expect(await refusal(...spawn, 'claude', '--budget', '5usd', '--model', 'mine')).toContain(
    'no price for the model "mine"',
  );
  await lab.ok(...spawn, 'claude', '--budget', '5usd', '--model', 'opus');
  const codex = [...spawn, 'codex', '--budget', '5usd'];
  await lab.ok(...codex);
  lab.write(`${lab.env.HOME}/.codex/config.toml`, 'model = "mine" # local\n[profiles.x]\nmodel = "other"\n');
  expect(await refusal(...codex)).toMatch(/no price for the model "mine", which Codex.*prices: {/s);
  await lab.ok(...codex, '--', '-c', 'model=gpt-5');
  expect(await refusal('spawn', 'a', '--budget', '--detach')).toContain('A shell reads');
  expect(await refusal('spawn', '--provider', 'scripted')).toContain('with no watchdog');
  const create = ['swarm', 'create', '--plan', lab.write('../plan.md', PLAN), '--isolation', 'worktree', ...ALONE];
  expect(await refusal(...create, '--provider', 'scripted', '--failover', 'grok', '--budget', '1M')).toContain(
    'cannot stop it',
  );
  expect(await lab.db.selectFrom('agents').select('name').execute()).toEqual([]);
});
