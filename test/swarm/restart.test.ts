import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { ending, finish, workers } from '../support/workers.ts';

test('a leader restarted in a new conversation gets its goal again, and a worker its task, but only then', {
  tags: 'long',
}, async () => {
  let plannings = 0;
  const { script, briefs } = workers(
    { a: ({ turn }) => (turn > 1 && briefs.length > 1 ? finish('a') : undefined) },
    ({ text }) =>
      text.includes('Write the file') && ++plannings > 1 ? 'drover task add a && drover task seal' : undefined,
  );
  const lab = await openQuickLab({ script, timings: { remind: '10m', tick: '10m' } });
  const team = ['--name', 't', '--agents', '1', '--provider', 'scripted', '--isolation', 'worktree'];
  await lab.ok('swarm', 'create', '--goal', 'Write the file', ...team, '--permissions', 'all', '--verify-cmd', 'true');
  const sent = (name: string) =>
    lab.db.selectFrom('messages').select('id').where('recipient', '=', name).where('type', '=', 'task').execute();

  for (const name of ['t-leader', 't-agent-1']) {
    await lab.journalled('delivered', name);
    await eventually(() => expect(name === 't-leader' ? plannings : briefs.length).toBe(1));
    expect((await getAgent(lab.db, name)).conversation).not.toBeNull();
    await lab.ok('restart', name);
    expect(await sent(name)).toHaveLength(1);
    await lab.ok('restart', name, '--fresh');
    expect(await sent(name)).toHaveLength(2);
  }
  expect([(await ending(lab)).status, plannings, briefs]).toEqual([0, 2, ['a', 'a']]);

  for (const name of ['t-leader', 't-agent-1']) {
    await lab.ok('restart', name, '--fresh');
    expect(await sent(name)).toHaveLength(2);
  }
});

test('a worker whose conversation is gone hears its task once, even if the first delivery was never confirmed', {
  tags: 'long',
}, async () => {
  const { script, briefs } = workers({ a: ({ turn }) => (turn > 1 ? finish('a') : undefined) });
  const lab = await openQuickLab({ script, timings: { remind: '10m', tick: '10m' } });
  await lab.swarm('- [ ] a', '--agents', '1', '--no-leader');
  await lab.journalled('delivered', 't-agent-1');
  await eventually(() => expect(briefs).toEqual(['a']));
  await lab.ok('watchdog', 'stop');
  await lab.db.updateTable('messages').set({ status: 'unconfirmed' }).where('type', '=', 'task').execute();
  await lab.db.updateTable('agents').set({ conversation: randomUUID() }).execute();
  await lab.ok('restart', 't-agent-1');
  await lab.ok('watchdog', 'start');
  expect([(await ending(lab)).status, lab.timesHeard('Task 1: a'), briefs]).toEqual([0, 1, ['a', 'a']]);
  const sent = await lab.db.selectFrom('messages').select('status').where('type', '=', 'task').orderBy('seq').execute();
  expect(sent.map(({ status }) => status)).toEqual(['withdrawn', 'delivered']);
});
