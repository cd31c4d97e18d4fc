import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getTask, listAttempts } from '../../src/store/tasks.ts';
import type { Reply } from '../../src/testkit/model/script.ts';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { eventually, openLab } from '../support/lab.ts';

const PLAN = `- [ ] a: Write a
- [ ] b: Write b
- [ ] c: Write c (after: a, b)
- [ ] d: Write d (after: a)
`;
const IDS = ['a', 'b', 'c', 'd'];

test('a swarm of Claude Code finishes its plan though a worker and the watchdog are killed mid-task, and resumes', async () => {
  let victim: string | null = null;
  const dieOnce = async (): Promise<Reply> => {
    if (victim) return { kind: 'run', command: 'git status --short' };
    victim = (await getTask(lab.db, 't', 'c')).assignee ?? '';
    process.kill(await lab.watchdog(), 'SIGKILL');
    await lab.kill(victim);
    return { kind: 'hang' };
  };
  const script = workerScript((id) => {
    const steps = commitSteps(`Add ${id}`, { [`${id}.txt`]: `${id}\n` });
    return id === 'c' ? steps.toSpliced(2, 0, dieOnce) : steps;
  });
  const lab = await openLab({ providers: ['claude'], script });
  const base = lab.git('rev-parse', 'main');
  await lab.swarm(PLAN, '--agents', '3', '--verify-cmd', 'cat a.txt b.txt c.txt d.txt');
  await lab.ok('swarm', 'wait', 't', '--timeout', '240s');

  const resumed = lab.model.requests.find(({ input }) => input.includes('You were restarted'));
  expect(resumed?.history).toContainEqual({ role: 'user', text: expect.stringContaining('Task c: Write c') });
  expect(resumed?.history).toContainEqual({ role: 'assistant', text: expect.stringContaining('c.txt') });
  expect(resumed?.system).toContain(`You are ${victim}`);
  expect(resumed?.system).toContain('Your current drover task');

  expect(IDS.map((id) => lab.timesHeard(`Task ${id}: Write ${id}`))).toEqual([1, 1, 1, 1]);
  expect((await listAttempts(lab.db, 't')).map(({ task, outcome }) => `${task} ${outcome}`).sort()).toEqual(
    IDS.map((id) => `${id} done`),
  );
  const report = JSON.parse(lab.read(join(lab.home.dir, 'swarm/t/shared/finalize-report.json')));
  expect(report).toMatchObject({ verify_status: 'pass', total_commits: '4', conflicts: [] });
  expect(lab.read(join(lab.home.dir, 'swarm/t/shared/verify.log'))).toBe('a\nb\nc\nd\n');
  expect([lab.git('rev-parse', 'main'), lab.git('status', '--short')]).toEqual([base, '']);
  const { agents } = await lab.json('status');
  expect(agents.map(({ pid, generation }) => pid !== null && generation).sort()).toEqual([1, 1, 1, 2]);

  // Each request of a worker's is some task's, and the counts outlast the workers.
  await lab.ok('swarm', 'shutdown', 't');
  const output = (all) => all.reduce((sum, { tokens }) => sum + tokens.output, 0);
  const { tasks } = await lab.json('swarm', 'review', 't');
  expect(output(tasks)).toBe(
    output((await lab.json('report')).agents.filter(({ agent, tokens }) => tokens && agent !== 't-leader')),
  );
  expect((await lab.json('swarm', 'merge-worktrees', 't')).deleted.agents).toHaveLength(3);
  expect((await lab.json('swarm', 'review', 't')).tasks).toEqual(tasks);

  // The clones go with the merge, and the conversations outlast them.
  await lab.ok('task', 'add', 'Write more', '--team', 't');
  await lab.ok('swarm', 'resume', 't');
  await lab.ok('swarm', 'wait', 't', '--timeout', '120s');
  await lab.ok('send', victim ?? '', 'Still there?', '--wait', '60s');
  await eventually(() => {
    const later = lab.model.requests.find(({ input }) => input.includes('Still there?'));
    expect(later?.history).toContainEqual({ role: 'user', text: expect.stringContaining('Task c: Write c') });
  });
});

test("a message sent during Claude Code's permission dialog approves nothing, and !touch arrives as text", async () => {
  const lab = await openLab({ providers: ['claude'] });
  await lab.spawn('a', '--prompt', 'Please RUN:touch approved');
  await lab.reaches('a', 'blocked');
  const sent = await lab.run('send', 'a', '1', '--type', 'during', '--wait', '2s', '--json');
  expect(sent).toMatchObject({ status: 4, stderr: expect.stringContaining('drover answer a') });
  expect((await lab.status('a')).state).toBe('blocked');

  await lab.ok('answer', 'a', 'No');
  const { id } = JSON.parse(sent.stdout);
  await eventually(() => expect(lab.timesHeard(id)).toBe(1));
  await lab.ok('send', 'a', '!touch x', '--wait', '60s');
  await lab.ok('wait', 'a', '--for', 'idle', '--timeout', '60s');
  await eventually(() => expect([lab.timesHeard(id), lab.timesHeard('] !touch x')]).toEqual([1, 1]));
  expect(['approved', 'x'].filter((file) => existsSync(join(lab.repo, file)))).toEqual([]);
});

test('the demo runs on Claude Code', async () => {
  const lab = await openLab({ providers: ['claude'] });
  const { status, stdout, stderr } = await lab.run('demo', '--provider', 'claude');
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/your own claude.*resuming conversation.*5 of 5 tasks done, verify passed/s);
});
