import { saveReadings } from '../../src/store/quotas.ts';
import type { Db, UsageRow } from '../../src/store/schema.ts';
import { changeSettings } from '../../src/store/teams.ts';
import { addUsage } from '../../src/store/usage.ts';

const HOUR = 3_600_000;
let made = 0;

/** A request of a million tokens that cost a dollar. */
export function request(agent: string, changes: Partial<UsageRow> = {}): UsageRow {
  return {
    ...{ key: `seed ${made++}`, at: Date.now() - 1000, host: 'buildbox', agent, earlier: false },
    ...{ team: null, task: null, attempt: null, provider: 'claude', model: 'large', requests: 1 },
    ...{ input: 990_000, cached: 900_000, cacheWrites: 50_000, output: 10_000, cost: 1, ...changes },
  };
}

export const UNCOUNTED = { model: null, requests: 0, input: 0, cached: 0, cacheWrites: 0, output: 0, cost: null };

/** What `seedNight`'s agents used: one's model has no price, and one's program keeps no count. */
export async function seedSpending(db: Db) {
  const member = (who: string, task: string | null, changes = {}) =>
    request(`billing-${who}`, { team: 'billing', task, ...changes });
  await db
    .updateTable('agents')
    .set({ createdAt: Date.now() - 8 * HOUR })
    .execute();
  await addUsage(db, [
    member('leader', null),
    member('agent-1', 'schema', { at: Date.now() - 7 * HOUR, cost: 2.5 }),
    member('agent-1', 'tax'),
    member('agent-2', 'api', { provider: 'codex', model: 'home-made', cost: null }),
    member('agent-3', 'stripe', { provider: 'copilot', ...UNCOUNTED }),
    request('docs', { provider: 'gemini', model: 'small', input: 2000, cached: 0, cacheWrites: 0, cost: 0.02 }),
  ]);
  await changeSettings(db, 'billing', { budget: { tokens: 20_000_000 } });
  const [now, account] = [Date.now(), { host: 'buildbox', login: '' }];
  await saveReadings(db, { ...account, provider: 'claude' }, [
    { window: 'five-hour', usedPercent: 62.4, resetsAt: now + HOUR, at: now },
    { window: 'weekly', usedPercent: 18, resetsAt: now + 72 * HOUR, at: now },
  ]);
  await saveReadings(db, { ...account, provider: 'codex' }, [
    { window: 'five-hour', usedPercent: 90, resetsAt: now - HOUR, at: now - 2 * HOUR },
    { window: 'weekly', usedPercent: 41, resetsAt: now + 30 * HOUR, at: now - 2 * HOUR },
  ]);
}
