import { sql } from 'kysely';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { buildTimeline, readHistory } from '../../src/reports/timeline.ts';
import { getAgent, updateAgent } from '../../src/store/agents.ts';
import { copyStore } from '../../src/store/copy.ts';
import { findLease, getHost, renewLease, updateHost } from '../../src/store/hosts.ts';
import { readJournal, record } from '../../src/store/journal.ts';
import { addMessage, pendingMessages } from '../../src/store/messages.ts';
import { owedNotifications, queueNotifications } from '../../src/store/notifications.ts';
import { openStore } from '../../src/store/open.ts';
import { operating } from '../../src/store/operator.ts';
import { Listener } from '../../src/store/postgres-server.ts';
import { addRequest, removeRequest, takeRequests } from '../../src/store/requests.ts';
import { pruneJournal } from '../../src/store/retention.ts';
import type { Offer } from '../../src/store/schema.ts';
import { isElsewhere } from '../../src/store/sharing.ts';
import { atOneInstant, atomically } from '../../src/store/transaction.ts';
import { describeError, Outage } from '../../src/system/errors.ts';
import { openHome } from '../../src/system/home.ts';
import { thisProcess } from '../../src/system/processes.ts';
import { WorldReader } from '../../src/watchdog/world.ts';
import { newHome, storeAgent, testStore } from '../store/contract.ts';
import { testRetention } from '../store/retention.ts';
import { eventually, openLab } from '../support/lab.ts';
import { gate } from '../support/workers.ts';
import { PASSWORD, type Postgres, startPostgres } from './postgres.ts';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.close());

const emptyStore = async () => ({ DROVER_DATABASE_URL: postgres.url(await postgres.createDatabase()) });
const lease = { host: 'here', holder: 'another home', offer: {} as Offer };

testStore(emptyStore);
testRetention(emptyStore);

test.each([atomically, atOneInstant])('a transaction knows that its store is shared (%o)', async (within) => {
  const db = await newHome(await emptyStore()).open();
  await storeAgent(db, 'api');
  await within(db, async (tx) => {
    expect([isElsewhere(tx, { host: 'here' }), isElsewhere(tx, { host: 'there' })]).toEqual([false, true]);
    expect((await new WorldReader(db, 'here').read(tx)).agents).toMatchObject([{ name: 'api' }]);
  });
});

test('a host that falls silent in a transaction loses it; writes wait for that, and leases do not', async () => {
  const store = newHome(await emptyStore());
  const [silent, other] = [await store.open(), await store.open()];
  const [began, resumed] = [gate(), gate()];
  const abandoned = atomically(silent, async (tx) => {
    await updateHost(tx, 'here', { held: true });
    began.open();
    await resumed.opened;
  });
  await began.opened;
  // Not pg_stat_activity, which may still list a session that has ended and let go of its locks.
  const writeLocks = async () =>
    (await sql`select 1 from pg_locks where locktype = 'advisory'`.execute(other)).rows.length;

  await renewLease(other, lease, 1000);
  expect(await writeLocks()).toBe(1);
  await record(other, { host: 'other' }, { event: 'lone', text: 'write' });
  expect(await writeLocks()).toBe(0);
  resumed.open();
  await expect(abandoned).rejects.toBeInstanceOf(Outage);
  expect(await getHost(silent, 'here')).toMatchObject({ held: false });
});

test('a transaction in which a statement failed is never reported as stored', async () => {
  const db = await newHome(await emptyStore()).open();
  const swallowing = atomically(db, (tx) => sql`select 1 / 0`.execute(tx).catch(() => {}));
  await expect(swallowing).rejects.toThrow('rolled back');
});

test('an open store outlives a restart of the server, and a change wakes only the hosts it concerns', async () => {
  const store = newHome(await emptyStore());
  const db = await store.open();
  const [near, far] = [await storeAgent(db, 'near'), await storeAgent(db, 'far', { host: 'there' })];
  const heard: string[] = [];
  const listener = new Listener(store.env.DROVER_DATABASE_URL, (_, host) => heard.push(host));
  await listener.keepUp();

  await postgres.stop();
  await expect(getAgent(db, 'far')).rejects.toBeInstanceOf(Outage);
  await expect(listener.keepUp()).rejects.toBeInstanceOf(Outage);
  await postgres.start();
  await listener.keepUp();
  await addMessage(db, far, { sender: 'user', type: 'message', text: 'hello' });
  await updateAgent(db, near, { state: 'idle' });
  await eventually(() => expect(heard).toEqual(['there', 'here']));
  listener.close();
});

test("another host's agent cannot be operated on", async () => {
  const db = await newHome(await emptyStore()).open();
  await storeAgent(db, 'far', { host: 'there' });
  await expect(operating(db, 'agents', 'far', async () => {})).rejects.toThrow('in the care of host there');
});

test('the time since a host fell silent is reported as unwatched, not as work', async () => {
  const store = newHome(await emptyStore());
  const db = await store.open();
  await storeAgent(db, 'far', { host: 'there', state: 'working', since: Date.now() - 120_000 });
  await pruneJournal(db, { from: 0, before: Date.now() + 1, keptTeams: [] });
  await renewLease(db, { ...lease, host: 'there' }, -1);
  await sql`update leases set "renewedAt" = "renewedAt" - 60000`.execute(db);
  const { lanes, unwatched } = buildTimeline(await readHistory({ db, home: store.home }, 3_600_000));
  expect(lanes[0]?.stretches.map(({ activity }) => activity)).toEqual(['working', 'unwatched']);
  expect(unwatched).toMatchObject([{ host: 'there' }]);
});

test('a request is taken once, and never after its time or its withdrawal', async () => {
  const db = await newHome(await emptyStore()).open();
  const wanted = await addRequest(db, 'here', { verb: 'wanted' }, 60_000);
  await addRequest(db, 'here', { verb: 'late' }, -1);
  await addRequest(db, 'there', { verb: 'not ours' }, 60_000);
  await removeRequest(db, await addRequest(db, 'here', { verb: 'withdrawn' }, 60_000));
  const taken = await Promise.all([takeRequests(db, 'here'), takeRequests(db, 'here')]);
  expect(taken.flat().map(({ id }) => id)).toEqual([wanted]);
});

test('a home remembers its store and its name, and a name that is in use is refused', async () => {
  const shared = await emptyStore();
  const first = newHome(shared);
  const db = await first.open();
  await storeAgent(db, 'api');
  const bare = { DROVER_HOME: first.home.dir };
  const again = await openStore(openHome(bare), bare);
  expect((await getAgent(again, 'api')).host).toBe(openHome(bare).host);
  await again.destroy();
  await expect(openStore({ ...first.home, host: 'renamed' }, bare)).rejects.toThrow('has agents under the name "here"');

  expect(await renewLease(db, lease, 60_000)).toBe(true);
  expect(await renewLease(db, { ...lease, holder: 'a third' }, 60_000)).toBe(false);
  expect(await findLease(db, 'here')).toMatchObject({ holder: 'another home', live: true });
  await expect(newHome(shared).open()).rejects.toThrow('another machine is using the name "here"');
});

test.each([
  ['a wrong password', () => postgres.url('postgres').replace(PASSWORD, `${PASSWORD}x`), 'authentication failed'],
  ['no such database', () => postgres.url('missing'), 'does not exist'],
  ['another scheme', () => postgres.url('postgres').replace('postgres:', 'mysql:'), 'not a PostgreSQL URL'],
  ['a slash in the password', () => postgres.url('postgres').replace(PASSWORD, `1/${PASSWORD}`), 'percent-encoded'],
  ['a hash in the password', () => postgres.url('postgres').replace(PASSWORD, `1#${PASSWORD}`), 'percent-encoded'],
])('%s is explained without the password', async (_, url, cause) => {
  const said = await newHome({ DROVER_DATABASE_URL: url() }).open().then(String, describeError);
  expect(said).toContain(cause);
  expect(said).not.toContain(PASSWORD);
});

test('a SQLite store is copied whole under the new name, once its agents are stopped, and only once', async () => {
  const { DROVER_DATABASE_URL: url } = await emptyStore();
  const store = newHome();
  const local = await store.open();
  const agent = await storeAgent(local, 'api');
  await addMessage(local, agent, { sender: 'user', type: 'message', text: 'kept' });
  await atomically(local, async (tx) => {
    for (let n = 0; n < 450; n++) await record(tx, { host: 'here' }, { event: 'e', text: `${n}`, alert: n === 7 });
  });
  await queueNotifications(local, 'here', ['ntfy'], 0);
  const renamed = { ...store.home, host: 'desk' };
  await expect(openStore(renamed, { DROVER_DATABASE_URL: url })).rejects.toThrow('has running agents');
  await expect(copyStore(renamed, url)).rejects.toThrow('has running agents');

  await updateAgent(local, agent, { wanted: 'stopped', pending: null });
  await updateHost(local, 'here', { watchdog: thisProcess() });
  expect(await copyStore(renamed, url).catch(describeError)).toContain('DROVER_HOST=here drover watchdog stop');
  await updateHost(local, 'here', { watchdog: null });
  expect(await copyStore(renamed, url)).toMatchObject({ agents: 1, messages: 1, journal: 451, notifications: 1 });
  await expect(copyStore(renamed, url)).rejects.toThrow('in use already');
  const shared = await openStore(renamed, {});
  expect(await getAgent(shared, 'api')).toEqual({ ...(await getAgent(local, 'api')), host: 'desk' });
  expect(await pendingMessages(shared)).toEqual(await pendingMessages(local));
  expect(await readJournal(shared)).toEqual((await readJournal(local)).map((entry) => ({ ...entry, host: 'desk' })));
  expect(await owedNotifications(shared, 'desk')).toHaveLength(1);
  await pruneJournal(shared, { from: 0, before: Date.now() + 1, keptTeams: [] });
  await record(shared, { host: 'desk' }, { event: 'next', text: '' });
  expect(await readJournal(shared)).toMatchObject([{ alert: true }, { seq: 452 }]);
  await shared.destroy();
});

test('a machine moves to a shared store by the documented steps, and its agent goes on with its conversation', async () => {
  const lab = await openLab();
  const env = { ...(await emptyStore()), DROVER_HOST: 'desk' };
  await lab.spawn('api');
  await lab.ok('send', 'api', 'Remember this.', '--wait', '1m');
  const { conversation } = await lab.status('api');
  await lab.ok('stop', 'api');
  await lab.ok('watchdog', 'stop');
  const copied = await lab.drover(['hosts', 'copy-store', '--json'], { env });
  expect(JSON.parse(copied.stdout).copied, copied.stderr).toMatchObject({ agents: 1, messages: 1 });

  const shared = await newHome({ DROVER_DATABASE_URL: env.DROVER_DATABASE_URL }).open();
  await lab.ok('watchdog', 'start');
  expect(await findLease(shared, 'desk'), 'other hosts can reach it at once').toMatchObject({ live: true });
  expect(await lab.json('restart', 'api')).toMatchObject({ host: 'desk', generation: 2, conversation });
  await eventually(async () => expect(await lab.ok('hosts')).toMatch(/^desk \(this\) +up +\S+ ago +1 +[\d.]+ GB/m));
  expect((await lab.run('doctor')).stdout).toContain('PostgreSQL, as host desk');

  await lab.ok('watchdog', 'stop');
  await sql`drop schema public cascade`.execute(shared);
  await sql`create schema public`.execute(shared);
  expect(await lab.run('status')).toMatchObject({ status: 1, stderr: expect.stringMatching(/emptied.*api \(pid/) });
});
