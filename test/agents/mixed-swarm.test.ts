import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { eventually, openLab } from '../support/lab.ts';

const PLAN = `- [ ] one: Write one.txt
- [ ] two: Write two.txt
- [ ] three: Write three.txt
- [ ] last: Write last.txt (after: one, two, three)
`;

test('Claude, Codex and Copilot workers finish one plan with no dialog, and Codex commits from its sandbox', async () => {
  const started = new Set<string>();
  const script = workerScript((task, { tools }) => {
    started.add(task);
    const [sync, ...rest] = commitSteps(`Add ${task}`, { [`${task}.txt`]: `${task}\n` });
    // No task ends until three have begun, so each worker has one.
    const waitForOthers = async () => {
      await eventually(() => expect(started.size).toBeGreaterThanOrEqual(3), 120_000);
      return { kind: 'run', command: 'git status' } as const;
    };
    const isCodex = tools.includes('exec');
    return [sync, waitForOthers, ...(isCodex ? ['touch "$DROVER_HOME/outside"'] : []), ...rest];
  });
  const lab = await openLab({ providers: ['claude', 'codex', 'copilot'], script, trusted: false });

  await lab.swarm(PLAN, '--agents', '3', '--no-leader', '--trust');
  await lab.ok('swarm', 'wait', 't', '--timeout', '4m');

  const { tasks } = await lab.json('swarm', 'status', 't');
  const providers = new Set<string>();
  for (const { id, status, assignee, commit } of tasks) {
    expect(status).toBe('done');
    expect(lab.git('show', `${commit}:${id}.txt`)).toBe(id);
    providers.add((await getAgent(lab.db, assignee)).provider);
  }
  expect([...providers].sort()).toEqual(['claude', 'codex', 'copilot']);
  expect(lab.git('ls-tree', '--name-only', tasks.at(-1).commit)).toBe('last.txt\none.txt\nthree.txt\ntwo.txt');

  expect(lab.model.requests.some(({ toolResult }) => /outside.*Read-only/.test(toolResult ?? ''))).toBe(true);
  expect(existsSync(join(lab.home.dir, 'outside'))).toBe(false);
});
