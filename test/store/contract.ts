import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import { sql } from 'kysely';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { addAgent } from '../../src/agents/state.ts';
import { getAgent, listAgents, updateAgent } from '../../src/store/agents.ts';
import { getHost, updateHost } from '../../src/store/hosts.ts';
import { journalPages, readJournal, record } from '../../src/store/journal.ts';
import { keptAttempts, keptTasks } from '../../src/store/kept.ts';
import { addMessage, countPending } from '../../src/store/messages.ts';
import { MIGRATIONS } from '../../src/store/migrations/index.ts';
import { openStore } from '../../src/store/open.ts';
import { operating } from '../../src/store/operator.ts';
import { renameTeam } from '../../src/store/rename-team.ts';
import type { Db } from '../../src/store/schema.ts';
import { addTasks, listAttempts, listTasks, updateTask } from '../../src/store/tasks.ts';
import { atOneInstant, atomically } from '../../src/store/transaction.ts';
import { addUsage, spentBy, startAfresh } from '../../src/store/usage.ts';
import { openHome } from '../../src/system/home.ts';
import { eventually } from '../support/lab.ts';

/** A home of its own for one test. `extra` may name a shared store. */
export function newHome(extra: Record<string, string> = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'drover-store-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const env = { HOME: dir, DROVER_HOME: join(dir, 'state'), DROVER_HOST: 'here', ...extra };
  const home = openHome(env);
  async function open() {
    const db = await openStore(home, env);
    onTestFinished(() => db.destroy());
    return db;
  }
  return { env, home, open };
}

export function storeAgent(db: Db, name: string, changes = {}) {
  const agent = { name, host: 'here', provider: 'generic', spec: defaultSpec('/', {}), socket: '/none' };
  const rest = { team: null, slot: null, conversation: null };
  return addAgent(db, { ...agent, ...rest }, { event: 'spawn', text: name }, { operator: null, ...changes });
}

/** What must hold on every engine. `emptyStore` gives the variables that name a store nobody has opened. */
export function testStore(emptyStore: () => Promise<Record<string, string>>) {
  const place = async () => newHome(await emptyStore());
  let bundle = '';
  beforeAll(() => {
    bundle = mkdtempSync(join(tmpdir(), 'drover-writer-'));
    symlinkSync(resolve('node_modules'), join(bundle, 'node_modules'));
    const options = {
      bundle: true,
      platform: 'node',
      format: 'esm',
      external: ['@photostructure/sqlite', 'pg', 'dotenv'],
    };
    buildSync({ ...options, entryPoints: ['test/store/writer.ts'], outfile: join(bundle, 'writer.mjs') });
  });
  afterAll(() => rmSync(bundle, { recursive: true }));

  function startWriter(env: Record<string, string>, rounds: number) {
    const child = spawn(process.execPath, [join(bundle, 'writer.mjs'), String(rounds)], {
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    let output = '';
    child.stdout.on('data', (data) => {
      output += data;
    });
    return { child, ended: once(child, 'close'), acknowledged: () => output.split('\n').slice(0, -1) };
  }

  async function expectUnbrokenCount(db: Db) {
    const counted = (await readJournal(db)).map(({ text }) => text);
    const length = (await getHost(db, 'counter')).heartbeatAt ?? 0;
    expect(counted).toEqual(Array.from({ length }, (_, index) => String(index + 1)));
    return counted;
  }

  test('values come back as they went in, and names sort by their bytes', async () => {
    const store = await place();
    const db = await store.open();
    const added = await storeAgent(db, 'ab', { history: { told: ['é "\u0000" 🐑'] }, proven: true });
    for (const name of ['a_a', 'a-c']) await storeAgent(db, name);
    const message = await addMessage(db, added, { sender: 'user', type: 'message', text: "it's {not: json}" });

    const reopened = await store.open();
    expect(await getAgent(reopened, 'ab')).toEqual(added);
    expect(message).toMatchObject({ seq: 1, text: "it's {not: json}", typing: null, pastes: 0 });
    expect(await countPending(reopened)).toEqual(new Map([['ab', 1]]));
    expect((await listAgents(reopened)).map(({ name }) => name)).toEqual(['a-c', 'a_a', 'ab']);
    expect(await updateAgent(db, { name: 'ab', generation: 2 }, { reason: 'stale' })).toBe(false);
    expect(await updateAgent(db, added, { reason: 'a\0b', resetsAt: 1000.25 })).toBe(true);
  });

  test('the journal reads the same in pages as whole', async () => {
    const db = await (await place()).open();
    const row = (n) => ({ at: n % 700, host: 'here', agent: `a${n % 3}`, team: n > 1100 ? 't' : null, event: 'state' });
    const rows = Array.from({ length: 1201 }, (_, n) => ({ ...row(n), text: '', alert: false, detail: { n } }));
    await db.insertInto('journal').values(rows).execute();
    for (const filter of [{}, { agent: 'a1' }, { team: 't' }, { since: 600 }, { afterSeq: 500 }, { agent: 'none' }]) {
      const paged = [];
      for await (const page of journalPages(db, filter)) paged.push(...page);
      expect(paged).toEqual(await readJournal(db, filter));
    }
  });

  test('a transaction that throws leaves nothing, and a task has one open attempt', async () => {
    const db = await (await place()).open();
    const attempt = { team: 't', task: 'a', phase: 'working', rejections: 0, excusedMs: 0, startedAt: 0 } as const;
    const claim = (tx: Db, agent: string) =>
      tx
        .insertInto('attempts')
        .values({ ...attempt, agent })
        .execute();
    await claim(db, 'first');
    const second = atomically(db, async (tx) => {
      await record(tx, { host: 'here' }, { event: 'claimed', text: '' });
      await claim(tx, 'second');
    });
    await expect(second).rejects.toThrow(/unique/i);
    expect(await readJournal(db)).toEqual([]);
  });

  test('a reader sees one instant, and holds up no writer', async () => {
    const store = await place();
    const [reader, writer] = [await store.open(), await store.open()];
    const seen = await atOneInstant(reader, async (tx) => {
      const before = await getHost(tx, 'here');
      await updateHost(writer, 'here', { held: true });
      return [before.held, (await getHost(tx, 'here')).held];
    });
    expect([...seen, (await getHost(reader, 'here')).held]).toEqual([false, false, true]);
  });

  test('operators take turns, and a dead one holds nothing', async () => {
    const db = await (await place()).open();
    await storeAgent(db, 'api', { operator: { pid: process.ppid, start: 'another boot/1' } });
    const steps: string[] = [];
    const operate = () =>
      operating(db, 'agents', 'api', async () => {
        steps.push('begin');
        await record(db, { host: 'here' }, { event: 'step', text: '' });
        steps.push('end');
      });
    await Promise.all([operate(), operate()]);
    expect(steps).toEqual(['begin', 'end', 'begin', 'end']);
    expect((await getAgent(db, 'api')).operator).toBeNull();
  });

  test("processes that open a new store at once migrate it once, and lose none of each other's updates", async () => {
    const store = await place();
    const writers = Array.from({ length: 5 }, () => startWriter(store.env, 20));
    for (const { ended } of writers) expect(await ended).toEqual([0, null]);
    const db = await store.open();
    expect(await expectUnbrokenCount(db)).toHaveLength(100);
    const { rows } = await sql<{ name: string }>`select name from kysely_migration order by name`.execute(db);
    expect(rows.map(({ name }) => name)).toEqual(Object.keys(MIGRATIONS));
  });

  test('writers that are killed lose nothing acknowledged, and leave no half transaction', async () => {
    const store = await place();
    const writeUntilKilled = async () => {
      const writer = startWriter(store.env, Number.POSITIVE_INFINITY);
      await eventually(() => expect(writer.acknowledged().length).toBeGreaterThan(5));
      writer.child.kill('SIGKILL');
      await writer.ended;
      return writer.acknowledged();
    };
    const acknowledged: string[] = [];
    for (let round = 0; round < 2; round++)
      acknowledged.push(...(await Promise.all([1, 2, 3].map(writeUntilKilled))).flat());
    const counted = new Set(await expectUnbrokenCount(await store.open()));
    expect(acknowledged.filter((number) => !counted.delete(number))).toEqual([]);
  });

  test('renaming a team renames its members wherever they are named, and touches no other team', async () => {
    const db = await (await place()).open();
    for (const team of ['a_b', 'a-b']) {
      const agent = await storeAgent(db, `${team}-agent-1`, { team, slot: 1 });
      await addMessage(db, agent, { sender: 'user', type: 'status', text: 'Hello' });
    }
    await atomically(db, (tx) => renameTeam(tx, { name: 'a_b', settings: {} }, 'old', { from: 'a_b', unmoved: [] }));
    expect(await db.selectFrom('messages').select(['team', 'sender', 'recipient']).orderBy('seq').execute()).toEqual([
      { team: 'old', sender: 'user', recipient: 'old-agent-1' },
      { team: 'a-b', sender: 'user', recipient: 'a-b-agent-1' },
    ]);
    expect(await readJournal(db, { team: 'old' })).toMatchObject([{ agent: 'old-agent-1' }]);
    expect(await listAgents(db, { team: 'old' })).toMatchObject([{ name: 'old-agent-1', slot: 1 }]);
  });

  test("the hourly sums give what the ledger's rows give, as requests come, grow and change their owner", async () => {
    const db = await (await place()).open();
    const row = (n: number, changes = {}) => ({
      ...{ key: `r${n}`, at: 1_900_000_000_000 + n * 600_000, host: 'here', agent: `t-${n % 3}`, earlier: false },
      ...{ team: 't', task: n % 2 ? 'a' : null, attempt: null, provider: 'p', model: n % 4 ? 'm' : null },
      ...{ requests: 1, input: 1000, cached: 600, cacheWrites: 100, output: 10, cost: n % 5 ? 0.25 : null },
      ...changes,
    });
    await addUsage(
      db,
      Array.from({ length: 30 }, (_, n) => row(n)),
    );
    // Another agent's copy of a request, dated otherwise, makes the first one's row grow.
    await addUsage(db, [row(1, { agent: 'fork', at: 1, output: 50 }), row(2)]);
    await startAfresh(db, { name: 't-0', team: null });
    await addUsage(db, [row(33), row(3, { key: '?', requests: 0, input: 0, cached: 0, cacheWrites: 0, output: 0 })]);
    await atomically(db, (tx) => renameTeam(tx, { name: 't', settings: {} }, 'old', { from: 't', unmoved: [] }));
    for (const by of ['agent', 'team', 'task', 'model', 'host'] as const)
      expect(await spentBy(db, {}, {}, by)).toEqual(await spentBy(db, {}, { since: 1 }, by));
    expect(await spentBy(db, {}, {}, 'team')).toMatchObject([
      { key: 'old', requests: 31, tokens: 31 * 1010 + 40, uncounted: ['old-0'] },
    ]);
  });

  test('kept tasks and attempts follow every write, and only the rows that changed are read again', async () => {
    const store = await place();
    const [db, other] = [await store.open(), await store.open()];
    const tasks = (...ids: string[]) =>
      ids.map((id) => ({ id, title: id, description: '', after: [], status: 'open' }));
    const attempt = { team: 't', agent: 'w', phase: 'ended', rejections: 0, excusedMs: 0, startedAt: 1 };
    let before: object[] = [];
    const readAnew = async () => {
      const rows = [...(await keptTasks(db, 't')), ...(await keptAttempts(db, 't'))];
      expect(rows).toEqual([...(await listTasks(db, 't')), ...(await listAttempts(db, 't'))]);
      const count = rows.filter((row) => !before.includes(row)).length;
      before = rows;
      return count;
    };
    expect(await readAnew()).toBe(0);
    await addTasks(other, 't', tasks('a', 'b', 'c'));
    expect(await readAnew()).toBe(3);
    await addTasks(other, 'u', tasks('a'));
    expect(await readAnew()).toBe(0);
    await updateTask(other, 't', 'a', { note: 'new' });
    expect(await readAnew()).toBe(1);
    await other
      .insertInto('attempts')
      .values([
        { ...attempt, task: 'b' },
        { ...attempt, task: 'a' },
      ])
      .execute();
    expect(await readAnew()).toBe(4);
    await other.updateTable('attempts').set({ outcome: 'done' }).where('task', '=', 'b').execute();
    await other.deleteFrom('tasks').where('id', '=', 'c').execute();
    expect(await readAnew()).toBe(2);

    const undone = atomically(db, async (tx) => {
      await updateTask(tx, 't', 'a', { note: 'undone' });
      throw new Error((await keptTasks(tx, 't'))[0].note);
    });
    await expect(undone).rejects.toThrow('undone');
    await updateTask(other, 't', 'b', { note: 'new' });
    expect(await readAnew()).toBe(2);

    // More changes than the store remembers.
    await updateTask(other, 't', 'a', { note: 'newer' });
    await addTasks(other, 'u', tasks(...Array.from({ length: 1200 }, (_, index) => `${index}`)));
    expect((await db.selectFrom('changes').selectAll().execute()).length).toBeLessThan(1200);
    expect(await readAnew()).toBe(4);
    await other.updateTable('tasks').set({ team: 'old' }).where('team', '=', 't').execute();
    expect(await readAnew()).toBe(2);
  });

  test("a newer drover's store is refused and left as it is", async () => {
    const store = await place();
    const db = await store.open();
    await sql`delete from kysely_migration where name <> '001-start'`.execute(db);
    await sql`insert into kysely_migration values ('002-future', '2099-01-01')`.execute(db);
    await expect(store.open()).rejects.toMatchObject({
      kind: 'refused',
      message: expect.stringContaining('002-future'),
    });
    expect((await sql`select name from kysely_migration`.execute(db)).rows).toHaveLength(2);
  });
}
