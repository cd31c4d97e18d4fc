import { expect, test } from 'vitest';
import { listAgents } from '../../src/store/agents.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { storeTeam } from '../support/stored-team.ts';

test('stop and rm say what became of each name, and --all leaves a team alone', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  for (const name of ['a', 'b', 'c']) await lab.spawn(name);
  for (const args of [['stop'], ['rm'], ['stop', 'a', '--all']]) expect((await lab.run(...args)).status).toBe(2);
  expect((await lab.drover(['stop', '--all'], { env: { DROVER_AGENT: 'a' } })).status).toBe(3);

  const stopped = await lab.run('stop', 'a', 'typo', 'b', 'a');
  expect(stopped).toMatchObject({ status: 2, stderr: expect.stringContaining('2 of 3 stopped. Failed: typo') });
  expect(stopped.stdout.match(/^\w+(?= is stopped)/gm)).toEqual(['a', 'b']);
  const removed = await lab.run('rm', 'c', 'a', '--json');
  expect(removed.status).toBe(3);
  expect(JSON.parse(removed.stdout)).toEqual({
    removed: [{ name: 'a', removed: true }],
    failed: [{ name: 'c', error: 'agent "c" is running.' }],
    left: [],
  });

  await lab.ok('watchdog', 'stop');
  await storeTeam(lab);
  await lab.db.updateTable('agents').set({ wanted: 'running', state: 'lost' }).where('team', '=', 't').execute();
  const left = (await listAgents(lab.db, { team: 't' })).map(({ name }) => name);
  expect(await lab.json('stop', '--all')).toMatchObject({ stopped: [{ name: 'c', state: 'stopped' }], left });
  expect(await lab.run('rm', '--all')).toMatchObject({ status: 0, stderr: expect.stringContaining('swarm archive t') });
  expect((await listAgents(lab.db)).map(({ name, wanted }) => [name, wanted])).toEqual(
    left.map((name) => [name, 'running']),
  );
});
