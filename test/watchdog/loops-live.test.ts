import { expect, test } from 'vitest';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { eventually } from '../support/lab.ts';
import { FAILING_CHECK, loopingModel } from '../support/looping.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('a task goes from a worker in a loop to another, with the evidence', { tags: 'long' }, async () => {
  const { script, stretches } = loopingModel('sh check.sh');
  const honest = workerScript((task) => commitSteps('Mend it', { [`${task}.txt`]: 'done\n' }));
  const lab = await openQuickLab({
    script: (request) => {
      const heard = [...request.history.map(({ text }) => text), request.input].join();
      return /An earlier attempt ended because: .*no module leftpad/.test(heard) ? honest(request) : script(request);
    },
  });
  lab.write('check.sh', FAILING_CHECK);
  lab.git('add', '.');
  lab.git('commit', '-m', 'Add the check');
  await lab.swarm('- [ ] fix: Mend the check\n', '--agents', '2', '--no-leader');
  await lab.ok('swarm', 'wait', 't', '--timeout', '90s');

  expect(stretches.map(({ isNew }) => isNew)).toEqual([true, false, true]);
  const started = (await lab.journal()).filter(({ event }) => event === 'task-started');
  expect(new Set(started.map(({ agent }) => agent)).size).toBe(2);
  expect((await lab.json('swarm', 'status', 't')).tasks).toMatchObject([{ status: 'done' }]);
});

test('a single agent is told, renewed with what it was asked, and stopped', { tags: 'long' }, async () => {
  const { script, stretches } = loopingModel('echo "refused $MY_API_KEY"; false');
  const lab = await openQuickLab({ script });
  Object.assign(lab.env, { MY_API_KEY: 'k9Zq2LmX7vB4nR8tW1yC' });
  await lab.spawn('a', '--permissions', 'all', '--on-stall', 'recover', '--prompt', 'Mend the deploy');
  await lab.journalled('incident');
  await lab.reaches('a', 'idle', 2);

  expect(stretches).toMatchObject([
    { told: expect.stringContaining('Mend the deploy') },
    { told: expect.stringContaining('going in circles') },
    { isNew: true, told: expect.stringMatching(/went in circles.*From user: Mend the deploy/s) },
  ]);
  const journal = await lab.journal();
  expect(journal.filter(({ alert }) => alert).map(({ event }) => event)).toEqual(['loop', 'incident']);
  expect(JSON.stringify([journal, stretches])).not.toContain('k9Zq2L');
});

test('one call in each turn is a loop, and the same call with a changing file is not', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  await lab.spawn('a', '--permissions', 'all');
  const turns = async (command: string) => {
    for (let turn = 0; turn < 8; turn++) {
      const before = lab.model.requests.length;
      await lab.ok('send', 'a', `RUN:${command}`, '--wait', '60s');
      await eventually(() => expect(lab.model.requests).toHaveLength(before + 2));
      await lab.reaches('a', 'idle');
    }
  };
  await turns('echo x >> notes.txt; false');
  await turns('cat missing.txt');
  await lab.journalled('loop');
  expect((await lab.journal()).filter(({ event }) => /loop|interrupt/.test(event))).toMatchObject([
    { alert: true, text: expect.stringContaining('`cat missing.txt`') },
  ]);
});
