import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, statSync, truncateSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { openStore } from '../../src/store/open.ts';
import { storePath } from '../../src/store/open-sqlite.ts';
import { isAlive } from '../../src/system/processes.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { storeTeam } from '../support/stored-team.ts';

async function storeCheck(lab: Lab) {
  const { status, stdout } = await lab.run('doctor', '--json');
  return { ...JSON.parse(stdout).checks.find(({ name }) => name === 'store'), exit: status };
}

test('a store that is deleted or emptied under a running agent is refused, until it is back or the agent ends', {
  tags: 'long',
}, async () => {
  const lab = await openLab({ config: { notify: { desktop: false, command: 'cat >> ../notices' } } });
  const path = storePath(lab.home.dir);
  await lab.spawn('a', '--provider', 'generic', '--', 'sleep', '600');
  const { placement } = await lab.reaches('a', 'idle');
  const watchdog = lab.process(await lab.watchdog());
  const remove = () => {
    for (const end of ['', '-wal', '-shm']) rmSync(path + end, { force: true });
  };
  const open = () => openStore(lab.home, lab.env);

  remove();
  expect(await lab.run('status')).toMatchObject({ status: 1, stderr: expect.stringMatching(/deleted.*a \(pid \d+\)/) });
  await eventually(() => expect(isAlive(watchdog)).toBe(false));
  expect(lab.read('../notices')).toContain('store-lost');
  expect(existsSync(path)).toBe(false);
  const { exit, remedy } = await storeCheck(lab);
  expect(exit).toBe(1);
  execFileSync('sh', ['-c', /(rm -f .*) && drover watchdog start/.exec(remedy)?.[1] ?? 'false']);
  expect(await lab.status('a')).toMatchObject({ state: 'idle', generation: 1 });

  new DatabaseSync(path).exec('delete from agents; pragma journal_mode = delete');
  expect(await storeCheck(lab)).toMatchObject({ exit: 1, detail: expect.stringContaining('has lost rows') });
  truncateSync(path);
  await expect(open()).rejects.toThrow('has been emptied');
  expect(statSync(path).size).toBe(0);
  new DatabaseSync(path).exec('create table other (x)');
  await expect(open()).rejects.toThrow('has been emptied');

  remove();
  process.kill(placement?.process.pid ?? Number.NaN);
  await (await eventually(open)).destroy();
});

test('doctor names a row that status cannot read', async () => {
  const lab = await openQuickLab();
  await storeTeam(lab, { linked: true });
  for (const spec of ['{"cwd":', 'null']) {
    await sql`update agents set spec = ${spec} where name = 't-agent-2'`.execute(lab.db);
    expect((await lab.run('status')).status).toBe(1);
    const remedy = expect.stringContaining('delete from agents');
    expect(await storeCheck(lab)).toMatchObject({ exit: 1, detail: expect.stringContaining('t-agent-2'), remedy });
  }
});
