import { expect, onTestFinished, test, vi } from 'vitest';
import { spentByAgent } from '../../src/agents/allowance/budgets.ts';
import { Context } from '../../src/agents/context.ts';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { readJournal, record } from '../../src/store/journal.ts';
import { addMessage, markMailSeen, recalledMessages } from '../../src/store/messages.ts';
import { markReported, owedNotifications, queueNotifications } from '../../src/store/notifications.ts';
import { listReadings, openReading } from '../../src/store/readings.ts';
import { changeSettings } from '../../src/store/teams.ts';
import { addUsage, spentBy } from '../../src/store/usage.ts';
import { loadConfig } from '../../src/system/config.ts';
import { pruneOld } from '../../src/watchdog/duties/prune.ts';
import { newHome, storeAgent } from './contract.ts';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

/** What pruning by age must do on every engine. */
export function testRetention(emptyStore: () => Promise<Record<string, string>>) {
  async function open() {
    vi.useFakeTimers({ toFake: ['Date'], now: new Date(2031, 0, 1, 12) });
    onTestFinished(() => void vi.useRealTimers());
    const { home, env, open } = newHome(await emptyStore());
    const db = await open();
    const ctx = new Context(home, db, loadConfig(env), null);
    const wait = (days: number) => vi.setSystemTime(Date.now() + days * DAY);
    return {
      db,
      wait,
      prune: (days = 0) => Promise.resolve(wait(days)).then(() => pruneOld(ctx)),
      async team(name: string, status: string, changes = {}) {
        const fixed = { host: 'here', repo: '/none', baseCommit: '', accepted: '', source: {}, preamble: '' };
        const row = { ...fixed, name, status, settings: {}, sealed: true, held: false, createdAt: Date.now() };
        await db
          .insertInto('teams')
          .values({ ...row, ...changes })
          .execute();
      },
      async mail(to, text: string, status: string, { sender = 'watchdog', type = 'message' } = {}) {
        const { id } = await addMessage(db, to, { sender, type, text });
        await db.updateTable('messages').set({ status }).where('id', '=', id).execute();
      },
      texts: async (table: 'journal' | 'messages') =>
        (await db.selectFrom(table).select('text').orderBy('seq').execute()).map(({ text }) => text),
    };
  }

  test('old journal entries go, but for unseen alerts and teams that are at work or unseen', async () => {
    const { db, team, prune, texts } = await open();
    const note = (text: string, event = 'stop', team: string | null = null) =>
      record(db, { host: 'here', team }, { event, text });
    const verdict = { at: Date.now(), ok: true, summary: '' };
    const settings = { seenAt: Date.now() };
    await team('seen', 'running', { verdict, settings });
    await note('reported', 'blocked');
    await note('seen verdict', 'finalized', 'seen');
    await markReported(db, 0, Date.now());
    await queueNotifications(db, 'here', ['ntfy'], 0);
    expect(await owedNotifications(db, 'here'), 'a report takes the place of no notification').toHaveLength(2);

    for (const [channel, status] of [
      ['ntfy', 'sent'],
      ['ntfy', 'dropped'],
      ['tmux', 'sent'],
    ]) {
      await note(`${status} by ${channel}`, 'blocked');
      const entry = (await readJournal(db)).at(-1)?.seq;
      await db.insertInto('notifications').values({ entry, channel, status, attempts: 1, dueAt: 0 }).execute();
    }
    await team('working', 'running');
    // It was looked at, but before this verdict.
    await team('unseen', 'running', { verdict, settings: { seenAt: Date.now() - 1 } });
    await team('archived', 'archived');
    await team('merged', 'archived', { settings: { ...settings, pruned: { branch: 'main', commit: 'c' } } });
    for (const name of ['seen', 'merged']) await note(`ruling of ${name}`, 'task-rejected', name);
    await note('unseen verdict', 'finalized', 'unseen');
    for (const name of ['working', 'unseen', 'seen', 'archived']) await note(`of ${name}`, 'stop', name);
    const routine = { at: Date.now(), host: 'here', event: 'state', text: 'idle', alert: false };
    await db.insertInto('journal').values(Array(1100).fill(routine)).execute();

    await prune(29);
    expect(await texts('journal')).toHaveLength(1112);
    await prune(2);
    expect(await texts('journal')).toEqual([
      'dropped by ntfy',
      'sent by tmux',
      'ruling of seen',
      'unseen verdict',
      'of working',
      'of unseen',
      'of archived',
    ]);
    await markReported(db, 0, Date.now());
    await changeSettings(db, 'archived', { seenAt: Date.now() });
    await prune(29);
    expect(await texts('journal'), 'a month from the first look').toContain('of archived');
    await prune(2);
    expect(await texts('journal')).toEqual(['ruling of seen', 'unseen verdict', 'of working', 'of unseen']);
  });

  test('a clock that leaps years ahead prunes nothing until it has stayed there for a week', async () => {
    const { db, mail, prune, wait, texts } = await open();
    const note = (text: string) => record(db, { host: 'here' }, { event: 'stop', text });
    await note('before');
    await mail({ name: 'removed', team: null }, 'mail', 'delivered');
    wait(3 * 365);
    await note('after');
    await prune(6);
    expect([await texts('journal'), await texts('messages')]).toEqual([['before', 'after'], ['mail']]);
    await prune(2);
    expect([await texts('journal'), await texts('messages')]).toEqual([['after'], []]);
  });

  test('old mail goes once it has arrived, but for what only agents have seen or may be told again', async () => {
    const { db, team, mail, prune, texts } = await open();
    const agent = await storeAgent(db, 'a');
    await mail(agent, 'prompt', 'filed', { sender: 'user', type: 'prompt' });
    for (const text of ['first request', 'last request']) await mail(agent, text, 'delivered', { sender: 'user' });
    for (let n = 1; n <= 6; n++) await mail(agent, `b${n}`, 'delivered', { sender: 'b' });
    for (const status of ['queued', 'unconfirmed', 'doubtful', 'delivered', 'filed', 'withdrawn'])
      await mail(agent, status, status);
    await mail({ name: 'removed', team: null }, 'never read', 'withdrawn', { sender: 'user' });
    for (const status of ['running', 'shutdown', 'archived']) {
      const ended = { shutdown: { at: Date.now() }, seenAt: Date.now() };
      await team(status, status, { settings: status === 'running' ? {} : ended });
      await mail({ name: `${status}-leader`, team: status }, status, 'delivered');
    }
    await mail({ name: 'removed', team: null }, 'from an agent', 'delivered', { sender: 'b' });
    const recalled = await recalledMessages(db, agent);

    await prune(31);
    expect(await texts('messages')).toContain('b1');
    await markMailSeen(db, await db.selectFrom('messages').selectAll().where('text', '=', 'b1').execute());
    await prune();
    expect(await texts('messages')).toEqual([
      ...['prompt', 'last request', 'b2', 'b3', 'b4', 'b5', 'b6'],
      ...['queued', 'unconfirmed', 'doubtful', 'never read', 'running'],
    ]);
    expect(await recalledMessages(db, agent)).toEqual(recalled);
  });

  test("old requests become a row a day, and no total, day's sum or budget changes", async () => {
    const { db, team, mail, wait, prune } = await open();
    const spec = { ...defaultSpec('/', {}), taskBudget: { tokens: 1e9 } };
    const agent = await storeAgent(db, 'a', { spec, conversation: 'now', provider: 'claude' });
    await openReading(db, agent);
    await openReading(db, agent, 'left');
    await db.updateTable('readings').set({ since: null }).where('conversation', '=', 'left').execute();
    for (const status of ['running', 'archived']) await team(status, status, { settings: { seenAt: Date.now() } });
    const start = Date.now();
    const row = (n: number, changes = {}) => ({
      ...{ key: `r${n}`, at: start + n * 1_200_000, host: 'here', agent: 'a', earlier: false, team: null, task: null },
      ...{ attempt: null, provider: 'p', model: n % 2 ? 'm' : null, requests: 1, input: 1000 + n, cached: 600 },
      ...{ cacheWrites: 100, output: 10, cost: n % 2 ? 0.25 : null, ...changes },
    });
    const members = ['running', 'archived'].flatMap((team) =>
      [0, 1, 2, 3, 4, 5].map((n) =>
        row(n, { key: team + n, agent: `${team}-1`, team, task: `t${n % 3}`, model: 'm', cost: 1 }),
      ),
    );
    const nothing = { requests: 0, input: 0, cached: 0, cacheWrites: 0, output: 0, model: null, cost: null };
    const marks = [row(0, { key: 'unseen a', ...nothing }), row(1, { key: '? a', ...nothing })];
    // From noon to noon, four days later.
    await addUsage(db, [...Array.from({ length: 4 * 72 }, (_, n) => row(n)), ...members, ...marks]);
    wait(2);
    await mail(agent, 'The task', 'delivered', { sender: 'user' });
    const askedAt = Date.now();
    const sums = async () => [
      await spentByAgent(db, {}, agent, askedAt),
      await spentBy(db, {}, {}, 'day'),
      ...(await Promise.all(['agent', 'task', 'model'].map((by) => spentBy(db, {}, {}, by)))),
    ];
    const count = async (table: string, agent: string) =>
      (await db.selectFrom(table).select('at').where('agent', '=', agent).execute()).length;
    const before = await sums();

    await prune(34);
    await prune();
    expect(await sums()).toEqual(before);
    // Four days of two models, the whole day on which its task began, and the two marks.
    expect(await count('usage', 'a')).toBe(4 * 2 + 72 + 2);
    expect(await count('tallies', 'a')).toBeLessThan(4 * 2 + 48 + 4);
    expect([await count('usage', 'running-1'), await count('usage', 'archived-1')]).toEqual([6, 3]);
    expect(await listReadings(db, 'a')).toMatchObject([{ conversation: 'now', since: new Date(2031, 0, 6).getTime() }]);
  });

  test('attempts go with merged work, and what a store had before its upgrade stays', async () => {
    const { db, team, mail, wait, prune, texts } = await open();
    const pruned = { branch: 'main', commit: 'c' };
    const use = async (era: string) => {
      const seenAt = Date.now();
      await mail({ name: 'removed', team: null }, era, 'delivered');
      for (const [name, settings] of Object.entries({
        merged: { pruned, seenAt },
        unmerged: { seenAt },
        unseen: { pruned },
      })) {
        await team(`${era}-${name}`, 'archived', { settings });
        const attempt = { team: `${era}-${name}`, task: 't', agent: 'w', phase: 'ended', rejections: 0, excusedMs: 0 };
        await db
          .insertInto('attempts')
          .values({ ...attempt, startedAt: Date.now(), endedAt: Date.now() })
          .execute();
      }
      wait(1);
    };
    await use('before');
    await db.insertInto('upgrades').values({ at: Date.now() }).execute();
    await use('after');

    await prune(100);
    expect(await texts('messages')).toEqual(['before']);
    const attempts = await db.selectFrom('attempts').select('team').orderBy('id').execute();
    expect(attempts.map(({ team }) => team)).toEqual([
      'before-merged',
      'before-unmerged',
      'before-unseen',
      'after-unmerged',
      'after-unseen',
    ]);
  });
}
