import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { eventually, openLab } from '../support/lab.ts';
import { ending } from '../support/workers.ts';

test("a capped Claude worker's task is finished by Codex from the same worktree", async () => {
  const script = workerScript((_, { tools }) => {
    const [sync, ...rest] = commitSteps('Finish', { 'codex.txt': 'codex' });
    if (tools.includes('exec')) return [sync, 'git add loose.txt', ...rest];
    return [
      ...commitSteps('Start', { 'claude.txt': 'claude' }).slice(0, -1),
      { write: 'loose.txt', content: 'loose' },
      { kind: 'cap', resetsAt: Date.now() + 3 * 3_600_000 },
    ];
  });
  const lab = await openLab({ providers: ['claude', 'codex'], script, subscription: true });
  await lab.swarm('- [ ] a', '--provider', 'claude', '--failover', 'codex', '--agents', '1', '--no-leader', '--trust');
  const { status, report } = await ending(lab, '200s');
  expect(status).toBe(0);
  expect(report.tasks[0].commits.map(({ subject }) => subject)).toEqual(['Start', 'Finish']);
  // Nothing had committed loose.txt, so Codex can only have found it in Claude's worktree.
  expect(lab.git('show', '--name-only', '--format=', report.result_commit)).toBe('codex.txt\nloose.txt');
  expect(await getAgent(lab.db, 't-agent-1')).toMatchObject({ provider: 'codex', generation: 2 });
  expect(report.watchdog.map(({ event }) => event)).toContain('failover');
});

test('--use-loop reaches a Claude leader as the /loop command, once', async () => {
  const lab = await openLab({ providers: ['claude'] });
  await lab.ok(
    'swarm',
    'create',
    '--goal',
    'Nothing yet',
    '--name',
    't',
    '--provider',
    'claude',
    '--agents',
    '1',
    '--isolation',
    'shared',
    '--use-loop',
    '--tick-min',
    '7',
  );
  await eventually(async () => {
    const mail = await lab.db
      .selectFrom('messages')
      .selectAll()
      .where('recipient', '=', 't-leader')
      .orderBy('seq')
      .execute();
    expect(mail).toMatchObject([
      { type: 'loop', status: 'delivered', pastes: 1 },
      { type: 'task', status: 'delivered' },
    ]);
  });
  // Claude Code answers the command by giving its model the instructions for scheduling.
  const asked = lab.model.requests.find(({ input }) => input.includes('7m Run drover swarm status t'));
  expect(asked.input).toContain('CronCreate');
});
