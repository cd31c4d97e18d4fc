import { appendFileSync } from 'node:fs';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { describeSpending, describeTotal, showBudget, showSpend, spendingCells } from '../../src/agents/usage/shown.ts';
import { readHerd } from '../../src/reports/herd.ts';
import { readMetrics } from '../../src/reports/metrics.ts';
import { describeQuotas } from '../../src/reports/quota-words.ts';
import { herdTable } from '../../src/reports/tables.ts';
import { terminalOf } from '../../src/reports/terminal.ts';
import { usageAsText } from '../../src/reports/usage/text.ts';
import { addUsage } from '../../src/store/usage.ts';
import { configPath } from '../../src/system/home.ts';
import { eventually } from '../support/lab.ts';
import { seedNight } from '../support/night.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { request, seedSpending } from '../support/spent.ts';

const WHOLE = {
  requests: 3,
  input: 1e6,
  cached: 0,
  cacheWrites: 0,
  output: 2e5,
  tokens: 1.2e6,
  cost: 3.4,
  unpriced: 0,
  uncounted: [],
};
const NOTHING = { requests: 0, input: 0, output: 0, tokens: 0, cost: 0 };
const NO_COUNT = { ...NOTHING, cost: null, uncounted: ['a'] };
const NO_PRICE = { cost: null, unpriced: 1.2e6 };

test.each([
  [{}, null, '1.2M $3.40', '1.2M tokens, about $3.40'],
  [{ cost: 0.001 }, null, '1.2M <$0.01', '1.2M tokens, under $0.01'],
  [NO_PRICE, null, '1.2M unknown', '1.2M tokens, cost unknown'],
  [{ unpriced: 5 }, null, '1.2M $3.40+', '1.2M tokens, at least $3.40'],
  [{ uncounted: ['a'] }, null, '1.2M+ $3.40+', 'at least 1.2M tokens, at least $3.40'],
  [NO_COUNT, null, 'unknown unknown', 'tokens unknown'],
  [NOTHING, null, '- -', null],
  [NOTHING, { dollars: 15 }, '- $0.00/$15', '0% of $15.00 allowed'],
  [{}, { dollars: 3.41 }, '1.2M $3.40/$3.41', '1.2M tokens, about $3.40 · 99% of $3.41 allowed'],
  [{ unpriced: 5 }, { tokens: 2e7 }, '1.2M/20M $3.40+', '1.2M tokens, at least $3.40 · 6% of 20M tokens allowed'],
  [NO_PRICE, { dollars: 15 }, '1.2M unknown/$15', '1.2M tokens, cost unknown · an unknown part of $15.00 allowed'],
])('%j of %j is shown as %s', (changes, allowed, cells, words) => {
  const spend = showSpend({ ...WHOLE, ...changes });
  const spending = { spend, budget: showBudget(allowed, spend) };
  expect([spendingCells(spending).join(' '), describeSpending(spending)]).toEqual([cells, words]);
});

test('what could not be counted is null for a script, and a total says what it lacks', () => {
  const unknown = showSpend({ ...WHOLE, ...NO_COUNT });
  expect(unknown).toMatchObject({ requests: null, input: null, tokens: null, cost: null, partial: false });
  expect(describeTotal(unknown)).toBe('Tokens and cost are unknown: a could not be counted.');
  expect(describeTotal(showSpend({ ...WHOLE, unpriced: 5000 }))).toMatch(/partial: 5K tokens have no price\.$/);
});

test('subscriptions are told apart only where they must be, and a reading that is old or reset says so', () => {
  const now = new Date(2030, 0, 1, 22).getTime();
  const iso = (hours: number) => new Date(now + hours * 3_600_000).toISOString();
  const quota = {
    host: 'a',
    provider: 'claude',
    login: '',
    window: 'weekly',
    usedPercent: 0.4,
    resetsAt: iso(3),
    at: iso(0),
  };
  const quotas = [
    quota,
    { ...quota, login: 'work', usedPercent: 99.9, resetsAt: iso(48), at: iso(-2) },
    { ...quota, provider: 'codex', login: 'only', usedPercent: null, resetsAt: null, at: iso(-9) },
    { ...quota, provider: 'codex', host: 'b', usedPercent: 0, resetsAt: null },
  ];
  expect(describeQuotas(quotas, now)).toEqual([
    'claude quota used: weekly <1% (resets 01:00)',
    'claude (work) quota used: weekly 99% (resets Jan 03), as of 2h ago',
    'codex on a quota used: weekly unknown (it has reset)',
    'codex on b quota used: weekly 0%',
  ]);
});

async function openSpentNight() {
  const lab = await openQuickLab();
  expect(await lab.ok('usage')).toBe('No usage is recorded.\n');
  await seedNight(lab);
  await seedSpending(lab.db);
  return lab;
}

test('usage sums by each key, for a name and for a period, and marks what is partial or unknown', async () => {
  const lab = await openSpentNight();
  const rows = async (...args) => (await lab.json('usage', ...args)).rows.map(({ key, tokens }) => `${key} ${tokens}`);
  expect(await rows('--by', 'team')).toEqual(['billing 4000000', 'null 12000']);
  expect(await rows('--by', 'host')).toEqual(['buildbox 4012000']);
  expect(await rows('billing-agent-1')).toEqual(['large 2000000']);
  expect(await rows('billing', '--by', 'task', '--since', '1h')).toEqual([
    'null 1000000',
    'api 1000000',
    'tax 1000000',
    'stripe null',
  ]);
  const text = await lab.apart.ok('usage');
  expect(text).toMatch(/^AGENT.*\nbilling-agent-1 +2 +1\.98M +1\.8M +20K +2M +\$3\.50\n/);
  expect(text).toMatch(
    /billing-agent-2 .* 1M +unknown\n.*\n.*\nbilling-agent-3( +unknown){6}\nTotal .* 4\.01M\+ +\$4\.52\+\n/,
  );
  expect(text).toMatch(
    /billing-agent-3 could not be counted.*known for home-made.*at least 4M of 20M tokens.*five-hour 62%/s,
  );
  expect(await lab.run('usage', 'nobody')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no agent or team'),
  });
});

test('every view gives the same total, and a price in the config counts at once', async () => {
  const lab = await openSpentNight();
  for (const view of [['status'], ['swarm', 'status'], ['swarm', 'review', 'billing']]) {
    const text = await lab.ok(...view);
    expect(text).toContain('at least 4M tokens, at least $4.50 · at least 20% of 20M tokens allowed');
    expect(text).toContain('Partial: billing-agent-3 could not be counted; 1M tokens have no');
  }
  for (const format of ['text', 'markdown', 'html'])
    expect(await lab.ok('report', '--format', format)).toContain(
      'Used at least 4.01M tokens, at least $4.52. That is partial',
    );
  const night = await lab.json('report', '--since', '3h');
  expect(night.spend).toMatchObject({ tokens: 3_012_000, partial: true });
  expect(night.tasks).toMatchObject([
    { id: 'api', tokens: { input: 990_000, cached: 900_000, output: 10_000 }, spend: { cost: null } },
    { id: 'tax', spend: { cost: 1 } },
  ]);

  appendFileSync(configPath(lab.env), 'prices: { home-made: { input: 2, output: 2 } }\n');
  // The second time, `status` does not read the config.
  for (const _ of [1, 2]) expect(await lab.ok('status')).toMatch(/billing-agent-2 +codex .* 1M +\$2\.00 /);
});

test('the metrics leave out what is unknown, and the tables fit every width', async () => {
  const lab = await openSpentNight();
  await addUsage(lab.db, [request('docs', { model: 'm'.repeat(200) })]);
  const reader = { home: lab.home, db: lab.db, prices: {}, context: async () => expect.unreachable() };
  await lab.db.updateTable('agents').set({ wanted: 'stopped' }).execute();
  const metrics = await readMetrics(reader);
  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      'drover_agent_tokens{agent="billing-agent-1",type="input"} 1980000',
      'drover_team_cost_dollars{team="billing"} 4.5',
      'drover_team_budget_tokens{team="billing"} 20000000',
      'drover_agent_usage_incomplete{agent="billing-agent-3"} 1',
      'drover_agent_usage_incomplete{agent="docs"} 0',
      'drover_quota_used_ratio{host="buildbox",provider="claude",login="",window="weekly"} 0.18',
    ]),
  );
  expect(metrics).not.toMatch(
    /tokens\{agent="billing-agent-3"|dollars\{agent="billing-agent-[23]"|"codex",login="",window="five/,
  );

  const [herd, usage] = [await readHerd(reader), await lab.json('usage', '--by', 'model')];
  for (let columns = 40; columns <= 120; columns++) {
    const terminal = terminalOf({ columns }, {});
    const lines = usageAsText(usage, terminal, Date.now()).split('\n');
    if (columns >= 50) lines.push(...herdTable({ ...herd, needs: [] }, terminal, Date.now()).split('\n'));
    expect(lines.filter((line) => stringWidth(line) > columns)).toEqual([]);
  }
});

test('with no watchdog, status reads what an agent has used since', async () => {
  const lab = await openQuickLab();
  await lab.spawn('a');
  await lab.ok('watchdog', 'stop');
  const requests = async () => (await lab.json('status')).agents[0].spend?.requests ?? 0;
  const before = await requests();
  lab.tmux('send-keys', '-t', 'a:', '-l', 'SAY:Hello');
  await eventually(async () => expect(await lab.screen('a')).toContain('SAY:Hello'));
  lab.tmux('send-keys', '-t', 'a:', 'Enter');
  await eventually(async () => expect(await requests()).toBe(before + 1));
});
