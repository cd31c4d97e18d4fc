import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { openLab } from '../support/lab.ts';
import { ending } from '../support/workers.ts';

const STUB = 'export const add = () => 3;\n';
const REAL = 'export const add = (a, b) => a + b;\n';
const TEST = `import assert from 'node:assert';
import { test } from 'node:test';
import { add } from './add.mjs';
test('adds', () => assert.equal(add(1, 2), 3));
`;

test('a Claude Code worker and a Codex reviewer finish a plan with one rejection, in the default sandbox', async () => {
  const worker = workerScript((_task, { history, input }) => {
    const rejected = [...history.map(({ text }) => text), input].join().includes('It only knows 1 + 2');
    return commitSteps('Add add()', { 'add.mjs': rejected ? REAL : STUB });
  });
  const looks = [];
  const script = (request) => {
    const { system, history, toolResult } = request;
    if (!system.includes('You are the reviewer')) return worker(request);
    const calls = history.filter(({ role }) => role === 'assistant').length;
    if (calls === 0) return { kind: 'run', command: 'cat code/add.mjs; touch code/add.mjs; drover task add More' };
    if (calls > 1) return { kind: 'say', text: 'That is my verdict.' };
    looks.push(toolResult);
    // One verdict by the command, and one by the tool.
    return toolResult.includes('a + b')
      ? { kind: 'mcp', tool: 'task_review', input: { id: 'add', verdict: 'pass', reason: 'It adds' } }
      : { kind: 'run', command: 'drover task review add --verdict reject --reason "It only knows 1 + 2"' };
  };
  const config = { swarm: { permissions: undefined } };
  const lab = await openLab({ providers: ['claude', 'codex'], script, config, trusted: false });
  lab.write('add.mjs', 'export const add = () => 0;\n');
  lab.write('add.test.mjs', TEST);
  lab.git('add', '.');
  lab.git('commit', '--quiet', '--message=Test add()');

  const flags = ['--provider', 'claude', '--agents', '1', '--no-leader', '--verify-cmd', 'node --test', '--review'];
  expect(await lab.swarm('- [ ] add: Write add(a, b) in add.mjs\n', ...flags)).toContain('codex reads each hand-in');
  const { status, report } = await ending(lab, '3m');

  expect(status).toBe(0);
  expect(lab.git('show', `${report.result_commit}:add.mjs`)).toBe(REAL.trim());
  expect(report.reviews).toMatchObject(
    ['reject', 'pass'].map((verdict) => ({ task: 'add', provider: 'codex', verdict })),
  );
  expect(readFileSync(report.report_md_path, 'utf8')).toContain('in the opinion of an agent (codex): It only knows');
  expect(looks).toHaveLength(2);
  for (const look of looks) expect(look).toMatch(/Read-only file system.*may not run \\?"task add/s);
});
