import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listAgents } from '../../src/store/agents.ts';
import { getTask } from '../../src/store/tasks.ts';
import { scriptedReader, workers } from '../support/workers.ts';
import { openCluster } from './cluster.ts';

test('the reviewer stays on the host that made the team, and reads what a worker on another has handed in', async () => {
  const { dir, db, addHost } = await openCluster();
  const command = 'drover task review one --verdict pass --reason "It says $(cat code/one)"';
  const reviewer = ({ input }) => (input ? { kind: 'run', command } : { kind: 'say', text: 'Done.' });
  const a = await addHost('a', reviewer, { providers: { reader: scriptedReader() } });
  const b = await addHost('b', workers().script);
  await Promise.all([a.join(), b.join()]);

  writeFileSync(join(dir, 'plan.md'), '- [ ] one: one\n');
  await a.ok(
    ...['swarm', 'create', '--plan', join(dir, 'plan.md'), '--name', 't', '--provider', 'scripted', '--no-leader'],
    ...['--isolation', 'worktree', '--agents', '1', '--hosts', 'b', '--verify-cmd', 'ls', '--review', 'reader'],
  );
  await a.ok('swarm', 'wait', 't', '--timeout', '2m');

  expect(await listAgents(db, { team: 't' })).toMatchObject([{ host: 'b' }, { name: 't-reviewer', host: 'a' }]);
  expect((await getTask(db, 't', 'one')).review).toMatchObject({ verdict: 'pass', reasons: 'It says one' });
});
