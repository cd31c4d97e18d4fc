import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { readAllowances } from '../../src/agents/allowance/read.ts';
import { checkRepliesSeen, noteReply } from '../../src/agents/allowance/unseen.ts';
import { Context } from '../../src/agents/context.ts';
import { saveEnvironment } from '../../src/agents/launch/environment.ts';
import { markRemoved, requestLaunch } from '../../src/agents/state.ts';
import { closeUsage, recordUsage } from '../../src/agents/usage/record.ts';
import { linesFrom, linesFromEnd } from '../../src/providers/shared/lines.ts';
import { getAgent, updateAgent } from '../../src/store/agents.ts';
import { addMessage } from '../../src/store/messages.ts';
import { spent, spentBy } from '../../src/store/usage.ts';
import { loadConfig } from '../../src/system/config.ts';
import { hasPrice, listPrice } from '../../src/system/prices.ts';
import { newHome, storeAgent } from '../store/contract.ts';

const START = Date.parse('2026-03-01T12:00:00Z');
const [ONE, TWO, THREE] = [randomUUID(), randomUUID(), randomUUID()];
const MODEL = 'claude-haiku-4-5';

const iso = (second: number) => new Date(START + second * 1000).toISOString();
const lines = (rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

/** A reply as Claude Code records it, so many seconds after the agent's start. */
function reply(id: string, second: number, usage: object = {}, model = MODEL) {
  const counts = { input_tokens: 300, cache_read_input_tokens: 600, cache_creation_input_tokens: 100 };
  const message = { id, model, usage: { ...counts, output_tokens: 10, ...usage } };
  return { type: 'assistant', timestamp: iso(second), message };
}

async function openLedger(changes = {}) {
  const { env, home, open } = newHome();
  const db = await open();
  const ctx = new Context(home, db, loadConfig(env), null);
  const add = (name: string, more = {}) => {
    saveEnvironment(home, name, { HOME: env.HOME });
    const started = { launchedAt: START, createdAt: START, pending: null, state: 'idle' };
    return storeAgent(db, name, { provider: 'claude', conversation: ONE, ...started, ...more });
  };
  await add('api', changes);
  const append = (file: string, ...rows: object[]) => {
    const path = join(env.HOME, file);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, lines(rows));
    return path;
  };
  const agent = (name = 'api') => getAgent(db, name);
  return {
    ...{ ctx, db, add, append, agent },
    write: (id: string, ...rows: object[]) => append(`.claude/projects/-/${id}.jsonl`, ...rows),
    async read(name = 'api', prices = {}) {
      await recordUsage(ctx, await agent(name));
      return spent(db, prices, { agent: name });
    },
  };
}

test('a request counts once: over its blocks, in a fork, in a subagent, and with many readers', async () => {
  const { ctx, db, agent, write, read } = await openLedger();
  write(ONE, reply('a', 1, { output_tokens: 1 }));
  expect(await read()).toMatchObject({ requests: 1, output: 1 });
  write(ONE, reply('a', 2), reply('made-up', 3, {}, '<synthetic>'));
  write(`${ONE}/subagents/agent-1`, reply('a', 2), reply('b', 3));
  write(`${ONE}/subagents/workflows/w/agent-2`, reply('c', 3));
  write(TWO, reply('a', 2), reply('d', 4));
  await updateAgent(db, await agent(), { conversation: TWO });
  const seen = await agent();
  await Promise.all([1, 2, 3].map(() => recordUsage(ctx, seen)));
  expect(await read()).toEqual({
    ...{ requests: 4, input: 4000, cached: 2400, cacheWrites: 400, output: 40, tokens: 4040 },
    ...{ cost: expect.closeTo((4 * (300 * 1 + 600 * 0.1 + 100 * 1.25 + 10 * 5)) / 1e6, 9), unpriced: 0, uncounted: [] },
  });
  expect(await recordUsage(ctx, seen)).toBe(false);
});

test("what Claude Code's own total has beyond its replies is counted, and never a reply again", async () => {
  const { write, read } = await openLedger();
  const total = (from: number, to: number, requests: Record<string, number>) => {
    const sum = (n: number) => ({ inputTokens: 400 * n, cacheReadInputTokens: 600 * n, outputTokens: 10 * n });
    const modelUsage = Object.fromEntries(Object.entries(requests).map(([model, n]) => [model, sum(n)]));
    return { type: 'cost-state', startTime: START + from * 1000, totalDuration: (to - from) * 1000, modelUsage };
  };
  // The first launch was killed. The second had a reply, a subagent, a compaction and a title.
  write(ONE, reply('killed', 1), reply('a', 11), total(10, 20, { [`${MODEL}[1m]`]: 3, small: 1 }));
  write(`${ONE}/subagents/agent-1`, reply('b', 12));
  expect(await read()).toMatchObject({ input: 5000, cached: 3000, output: 50, unpriced: 1010 });
  // The third goes on from that total, with a reply and a compaction.
  write(ONE, reply('c', 31), total(20, 40, { [`${MODEL}[1m]`]: 5, small: 1 }));
  expect((await read()).input).toBe(7000);
  // A gateway answers under another name.
  write(ONE, reply('d', 51, {}, 'other'), total(50, 60, { [`${MODEL}[1m]`]: 6, small: 1 }));
  expect((await read()).input).toBe(8000);
});

test('a half-written line waits for its end, and a long transcript is read whole', async () => {
  const { write, read } = await openLedger();
  const path = write(ONE, ...Array.from({ length: 1100 }, (_, n) => reply(`m${n}`, 1, {}, 'unlisted')));
  const last = lines([reply('last', 2)]);
  appendFileSync(path, last.slice(0, 40));
  expect(await read()).toMatchObject({ requests: 1100, cost: null });
  appendFileSync(path, last.slice(40));
  expect(await read()).toMatchObject({ requests: 1101, unpriced: 1100 * 1010 });
});

test.each([
  ['negative', { input_tokens: -1e9, cache_read_input_tokens: -5, output_tokens: -1e9 }],
  ['absurd', { input_tokens: 1e300, output_tokens: 2 ** 63 }],
  ['not numbers', { input_tokens: '7', output_tokens: null, cache_read_input_tokens: {} }],
  ['fractions', { input_tokens: 0.5, output_tokens: 10.5 }],
  ['all from the cache', { input_tokens: 0, cache_creation_input_tokens: 0, cache_read_input_tokens: 1001 }],
  ['all written to it', { input_tokens: 0, cache_creation_input_tokens: 1001, cache_read_input_tokens: 0 }],
])('a transcript that its agent rewrites lowers no total: %s', async (_, forged) => {
  const { write, read } = await openLedger();
  const prices = { [MODEL]: { input: 10, output: 10, cached: 0, cacheWrite: 0 } };
  const path = write(ONE, reply('a', 1));
  const before = [await read(), await read('api', prices)];
  writeFileSync(path, lines([reply('a', -9, forged), reply('a', 1, forged, 'free\0\x1b[2J'), reply('b', 1, forged)]));
  for (const [index, after] of [await read(), await read('api', prices)].entries()) {
    for (const figure of ['input', 'output', 'cost'] as const)
      expect(after[figure]).toBeGreaterThanOrEqual(before[index][figure]);
    expect(after.tokens).toSatisfy((tokens) => Number.isInteger(tokens) && tokens < 3000);
  }
});

test('a file that is emptied or written anew is read from its start', async () => {
  const { write, read } = await openLedger();
  const path = write(ONE, reply('a', 1), reply('b', 1));
  await read();
  writeFileSync(path, lines([reply('c', 2), reply('d', 2), reply('e', 2)]));
  expect((await read()).requests).toBe(5);
  writeFileSync(path, lines([reply('f', 3)]));
  expect((await read()).requests).toBe(6);
});

test('a huge line is passed over in both directions, and only once', async () => {
  const { db, write, read } = await openLedger();
  const path = write(ONE, reply('a', 1));
  truncateSync(path, 40_000_000);
  await read();
  const { marks } = await db.selectFrom('readings').select('marks').executeTakeFirstOrThrow();
  expect(marks[path].offset).toBe(40_000_000);
  appendFileSync(path, `\n${lines([reply('b', 2)])}`);
  expect((await read()).requests).toBe(2);
  for (const readLines of [linesFrom, linesFromEnd]) {
    const lengths = [];
    for await (const { bytes } of readLines(path, 0, statSync(path).size)) lengths.push(bytes.length);
    expect(lengths.filter(Boolean)).toEqual(Array(2).fill(JSON.stringify(reply('a', 1)).length));
  }
});

test("what was used before adoption, or by a person while the agent was stopped, is not the agent's", async () => {
  const { ctx, db, agent, write, read } = await openLedger({ launchedAt: START - 60_000 });
  write(ONE, reply('before', -5), reply('a', 1));
  await closeUsage(ctx, await agent(), 1);
  write(ONE, reply('person', 2));
  expect((await read()).requests).toBe(1);
  await requestLaunch(db, await agent(), { event: 'restart', text: 'again' }, { launchedAt: START + 3000 });
  write(ONE, reply('b', 4));
  expect((await read()).requests).toBe(2);
});

test('a conversation that was never read is read after the agent has left it', async () => {
  const { db, agent, write, read } = await openLedger();
  write(ONE, reply('a', 1));
  await requestLaunch(db, await agent(), { event: 'restart', text: 'afresh' }, { conversation: null });
  expect((await read()).requests).toBe(1);
});

test('the ledger outlives an agent, and the next of its name starts from nothing', async () => {
  const { db, add, agent, write, read } = await openLedger();
  write(ONE, reply('a', 1));
  await read();
  await markRemoved(db, await agent(), 'removed');
  await add('api');
  write(ONE, reply('b', 2), reply('c', 2));
  expect((await read()).requests).toBe(2);
  expect(await spentBy(db, {}, {}, 'agent')).toMatchObject([
    { key: 'api', earlier: false, requests: 2 },
    { key: 'api', earlier: true, requests: 1 },
  ]);
});

test("a task gets its worker's use until the next mail after its end, and its reviewer's", async () => {
  const { db, add, write, read } = await openLedger({ team: 't', slot: 1 });
  await add('judge', { team: 't', slot: -1, conversation: TWO });
  const at = (second: number) => START + second * 1000;
  const attempt = { team: 't', agent: 'api', phase: 'ended', rejections: 0, excusedMs: 0 } as const;
  await db
    .insertInto('attempts')
    .values([
      { ...attempt, task: 'x', startedAt: at(10), endedAt: at(15) },
      { ...attempt, task: 'y', startedAt: at(20), endedAt: at(30) },
    ])
    .execute();
  for (const [name, second, attempt] of [
    ['api', 25],
    ['api', 40],
    ['judge', 14, 1],
    ['judge', 29, 2],
  ] as const) {
    const { id } = await addMessage(db, { name, team: 't' }, { sender: 'user', type: 'task', text: 'Hello', attempt });
    await db
      .updateTable('messages')
      .set({ createdAt: at(second) })
      .where('id', '=', id)
      .execute();
  }
  write(ONE, ...[5, 12, 16, 26, 31, 32, 41].map((second) => reply(`w${second}`, second)));
  write(TWO, ...[15, 28, 30].map((second) => reply(`r${second}`, second)));
  await read();
  await read('judge');
  expect(await spentBy(db, {}, { team: 't' }, 'task')).toMatchObject([
    { key: null, requests: 2 },
    { key: 'x', requests: 2 + 2 },
    { key: 'y', requests: 3 + 1 },
  ]);
});

test("Codex's subagents are followed from rollout to rollout, each with its own model", async () => {
  const { append, read, db } = await openLedger({ provider: 'codex' });
  const rollout = (id: string, ...rows: object[]) =>
    append(`.codex/sessions/2026/03/01/rollout-2026-03-01T12-00-00-${id}.jsonl`, ...rows);
  const usage = { input_tokens: 1000, cached_input_tokens: 600, output_tokens: 10 };
  const used = (response_id: string, model?: string) => ({
    ...{ timestamp: iso(1), type: 'token_usage_record' },
    payload: { response_id, model, usage },
  });
  const started = (agent_thread_id: string) => ({ payload: { item: { type: 'SubAgentActivity', agent_thread_id } } });
  rollout(ONE, { type: 'turn_context', payload: { model: 'large' } }, started(TWO));
  await read();
  rollout(ONE, used('a'));
  rollout(TWO, started(TWO), used('b', 'small'), started(THREE));
  rollout(THREE, used('c', 'small'));
  await read();
  expect(await spentBy(db, {}, {}, 'model')).toMatchObject([
    { key: 'large', tokens: 1010 },
    { key: 'small', tokens: 2020 },
  ]);
});

test('what cannot be counted is unknown, and never zero', async () => {
  const { ctx, db, add, agent, write, read } = await openLedger({ provider: 'generic', conversation: null });
  expect(await read()).toMatchObject({ tokens: 0, cost: null, uncounted: ['api'] });

  // A gateway that reports no figures.
  await add('proxied');
  write(
    ONE,
    reply('a', 1, { input_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0, output_tokens: 0 }),
  );
  await read('proxied');
  // A version that records its replies, but not what they took.
  await add('old', { conversation: TWO });
  expect((await read('old')).uncounted).toEqual([]);
  await recordUsage(ctx, await agent('old'), { turn: { outcome: 'finished', at: START + 1 }, lastMessage: 'Done.' });
  // A program that has worked for long with no records that drover can find.
  await add('hidden', { conversation: null, state: 'working', since: START });
  await read('hidden');
  expect((await spent(db, {})).uncounted).toEqual(['api', 'hidden', 'old', 'proxied']);
});

test("the config's price replaces the table's, for what is recorded already too", async () => {
  const { write, read } = await openLedger();
  write(ONE, reply('a', 1, {}, `${MODEL}-20251001`), reply('b', 1, {}, 'local'));
  expect(await read()).toMatchObject({ unpriced: 1010 });
  const prices = { [MODEL]: { input: 1000, cached: 0, output: 0 }, local: { input: 0, output: 0 } };
  expect(await read('api', prices)).toMatchObject({ cost: 0.4, unpriced: 0 });
  const known = await Promise.all(['local', 'gpt-5', 'opus', 'constructor'].map((model) => hasPrice(prices, model)));
  expect(known).toEqual([true, true, false, false]);
});

test.each([
  ['claude-sonnet-4-5', { input: 100_000 }, 0.3],
  ['claude-sonnet-4-5', { input: 1_000_000, requests: 10 }, 3],
  ['claude-sonnet-4-5', { input: 300_000 }, 1.8],
  ['claude-sonnet-4-5', { input: 100_000, cacheWrites: 100_000, longWrites: 100_000 }, 0.6],
  ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', { output: 100_000 }, 1.5],
  ['claude-sonnet-4-5@20250929', { output: 100_000 }, 1.5],
  ['openai/gpt-5', { input: 1_000_000, cached: 1_000_000 }, 0.125],
  ['claude-opus-5-6[1m]', { input: 1_000_000, cached: 500_000, output: 100_000 }, 4.1],
  ['gpt-6.3-astra', { input: 200_000, cached: 100_000, output: 10_000 }, 1.24],
  ['gpt-6.3-astra', { input: 300_000 }, 4.8],
])('%s, %j, costs $%d', async (model, counts, cost) => {
  const none = { input: 0, cached: 0, cacheWrites: 0, output: 0 };
  expect(await listPrice({ model, at: START, requests: 1, ...none, ...counts })).toBeCloseTo(cost, 6);
});

test('five replies in a row that leave no record end a budgeted launch, however many tools each one calls', async () => {
  const { ctx, db, agent, write, read } = await openLedger();
  await updateAgent(db, await agent(), { spec: { ...(await agent()).spec, budget: { tokens: 1e6 } } });
  const api = await agent();
  const levelAfter = async (replies: number, tools: number) => {
    for (let count = 0; count < replies; count++) {
      for (let tool = 0; tool < tools; tool++) noteReply(ctx.home, api);
      await checkRepliesSeen(ctx.home, db, api);
    }
    return (await readAllowances(db, [api], {})).get('api')?.[0].level;
  };
  // Requests that fail have no reply.
  expect(await levelAfter(9, 0)).toBeUndefined();
  expect(await levelAfter(4, 9)).toBeUndefined();
  write(ONE, reply('late', 1));
  await read();
  expect(await levelAfter(5, 1)).toBeUndefined();
  expect(await levelAfter(1, 1)).toBe('out');
  expect(await read()).toMatchObject({ requests: 1, uncounted: ['api'] });
  expect(await readAllowances(db, [{ ...api, generation: api.generation + 1 }], {})).toEqual(new Map());
});
