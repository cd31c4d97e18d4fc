// A process that writes to the store: `writer ROUNDS`. It prints each number once its transaction is acknowledged.
import { writeSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { getHost, updateHost } from '../../src/store/hosts.ts';
import { record } from '../../src/store/journal.ts';
import { openStore } from '../../src/store/open.ts';
import { atomically } from '../../src/store/transaction.ts';
import { openHome } from '../../src/system/home.ts';

const db = await openStore(openHome());
for (let round = 0; round < Number(process.argv[2]); round++) {
  const number = await atomically(db, async (tx) => {
    const next = ((await getHost(tx, 'counter')).heartbeatAt ?? 0) + 1;
    await updateHost(tx, 'counter', { heartbeatAt: next });
    await record(tx, { host: 'counter' }, { event: 'counted', text: String(next) });
    return next;
  });
  writeSync(1, `${number}\n`);
  await setImmediate();
}
await db.destroy();
