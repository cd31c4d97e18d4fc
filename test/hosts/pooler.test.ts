import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readJournal, record } from '../../src/store/journal.ts';
import { atOneInstant, atomically } from '../../src/store/transaction.ts';
import { Outage } from '../../src/system/errors.ts';
import { newHome, testStore } from '../store/contract.ts';
import { openLab } from '../support/lab.ts';
import { gate } from '../support/workers.ts';
import { type Postgres, startPostgres } from './postgres.ts';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.close());

describe.each([
  ['session', 6441],
  ['transaction', 6442],
])('through PgBouncer in %s mode', (mode, port) => {
  let pooler: Awaited<ReturnType<Postgres['pooler']>>;
  beforeAll(async () => {
    pooler = await postgres.pooler(mode, port);
  });
  const emptyStore = async () => ({ DROVER_DATABASE_URL: pooler.url(await postgres.createDatabase()) });

  // What holds when each transaction may get another session also holds when none does.
  if (mode === 'transaction') testStore(emptyStore);

  test('the limit on an abandoned transaction holds, and does not stay for the next user', async () => {
    const store = newHome(await emptyStore());
    const [silent, other] = [await store.open(), await store.open()];
    const limit = async (db) =>
      Object.values((await sql`show idle_in_transaction_session_timeout`.execute(db)).rows[0]);
    expect([await atomically(other, limit), await atOneInstant(other, limit), await limit(other)]).toEqual([
      ['5s'],
      ['5s'],
      ['0'],
    ]);
    const [began, resumed] = [gate(), gate()];
    const abandoned = atomically(silent, async (tx) => {
      await record(tx, { host: 'here' }, { event: 'launch', text: 'lost' });
      await sql`set local idle_in_transaction_session_timeout = 50`.execute(tx);
      began.open();
      await resumed.opened;
    });
    await began.opened;
    await record(other, { host: 'here' }, { event: 'launch', text: 'kept' });
    resumed.open();
    await expect(abandoned).rejects.toBeInstanceOf(Outage);
    expect(await readJournal(other)).toMatchObject([{ text: 'kept' }]);
  });

  test("another host's mail and requests reach an agent", async () => {
    const env = await emptyStore();
    const lab = await openLab();
    Object.assign(lab.env, env);
    await lab.spawn('api');
    const other = { DROVER_HOME: `${lab.dir}/other`, DROVER_HOST: 'other' };
    expect(await lab.drover(['send', 'api', 'SAY:heard', '--wait', '1m'], { env: other })).toMatchObject({ status: 0 });
    expect((await lab.drover(['peek', 'api'], { env: other })).stdout).toContain('heard');
  });
});
