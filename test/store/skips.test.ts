import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { up } from '../../src/store/migrations/004-task-checks.ts';
import { listTasks } from '../../src/store/tasks.ts';
import { openLab } from '../support/lab.ts';
import { storeTeam } from '../support/stored-team.ts';

test("after an upgrade an agent's skip awaits approval, and a person's does not", async () => {
  const lab = await openLab();
  const { task } = await storeTeam(lab, { workers: 0 });
  await task('a', { status: 'skipped', reason: 'skipped by t-leader' });
  await task('b', { status: 'skipped', reason: 'skipped by user' });
  for (const column of ['terms', 'declared', 'findings', 'review', 'approval'])
    await sql`alter table tasks drop column ${sql.ref(column)}`.execute(lab.db);
  await up(lab.db);
  expect(await listTasks(lab.db, 't')).toMatchObject([
    { approval: { of: 'skip', by: 't-leader', approvedAt: null } },
    { approval: null },
  ]);
});
