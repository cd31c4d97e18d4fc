import { cpSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { processTable } from '../../src/system/process-table.ts';
import { family, identify } from '../../src/system/processes.ts';
import { shimPath } from '../../src/system/shim.ts';
import { heard, recorder, showing } from '../lifecycle/helpers.ts';
import { eventually, openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

async function connect(lab, command, args) {
  const client = new Client({ name: 'test', version: '0' });
  const transport = new StdioClientTransport({ command, args, env: lab.env });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return isError
      ? { error: content[0].text }
      : /^[[{]/.test(content[0].text)
        ? JSON.parse(content[0].text)
        : content[0].text;
  };
  return { client, call, pid: transport.pid };
}

const as = (lab, name, generation = 1) =>
  connect(lab, shimPath(lab.home), ['mcp', '--agent', name, '--generation', `${generation}`]);

test('the server that a launch is given acts as that agent alone, until it is replaced', async () => {
  const lab = await openQuickLab();
  await lab.spawn('peer');
  const claude = recorder(lab, 'claude', showing('claude/blocked--login--120x40'));
  await lab.drover(['spawn', 'api', '--detach'], { env: { PATH: claude.PATH } });
  const { args } = claude.ran();
  const server = JSON.parse(readFileSync(args[args.indexOf('--mcp-config') + 1], 'utf8')).mcpServers.drover;
  const { client, call } = await connect(lab, server.command, server.args);

  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(['send', 'inbox', 'status', 'task_done']));
  expect(names.filter((name) => /^(answer|stop|restart|spawn|release|rm)|merge/.test(name))).toEqual([]);

  const { id } = await call('send', { to: 'peer', text: 'hello there' });
  await heard(lab, `[drover ${id} from api] hello there`);
  expect(await call('send', { to: 'peer', text: 'x', from: 'user' })).toEqual({
    error: expect.stringContaining('from'),
  });
  expect(await call('send', { to: 'nobody', text: 'x' })).toEqual({ error: expect.stringContaining('no agent named') });
  expect(await call('inbox', { id })).toEqual({ error: `you have no message ${id}.` });
  await lab.ok('send', 'api', 'for api');
  expect(await call('inbox')).toMatchObject([{ from: 'user', text: 'for api' }]);
  expect((await call('status')).agents.map(({ name }) => name)).toEqual(['api', 'peer']);

  const posing = await lab.apart.drover(server.args, { env: { DROVER_AGENT: 'peer', DROVER_GENERATION: '1' } });
  expect(posing).toMatchObject({ status: 3, stderr: expect.stringContaining('only as itself') });

  await lab.ok('stop', 'api');
  expect(await call('send', { to: 'peer', text: 'late' })).toEqual({ error: expect.stringContaining('been stopped') });
});

test('a team plans, works and hands in through the tools alone', { tags: 'rare' }, async () => {
  const lab = await openQuickLab();
  await lab.ok(
    ...'swarm create --name t --goal Greet --provider scripted --isolation worktree --agents 1'.split(' '),
    '--verify-cmd',
    '',
  );
  const [leader, worker] = await Promise.all([as(lab, 't-leader'), as(lab, 't-agent-1')]);

  expect(await leader.call('task_add', { title: 'Write hello', description: 'In hello.txt' })).toMatchObject({
    id: '1',
  });
  expect(await leader.call('task_add', { title: 'Translate it', after: [1] })).toMatchObject({ after: ['1'] });
  expect(await worker.call('task_seal')).toEqual({ error: expect.stringContaining('may not run "task seal"') });
  expect(await leader.call('task_add', { title: 'x', changes_tests: 'why' })).toEqual({
    error: expect.stringContaining('is for a person'),
  });
  await leader.call('task_add', { title: 'Draft', id: 'draft' });
  expect(await leader.call('task_edit', { id: 'draft', after: [1] })).toMatchObject({ title: 'Draft', after: ['1'] });
  expect(await leader.call('task_remove', { id: 'draft' })).toMatchObject({ id: 'draft' });
  await leader.call('task_seal');

  // A worker can act on a task only once it has been told of it.
  await heard(lab, 'In hello.txt');
  expect(await worker.call('task_show')).toContain('In hello.txt');
  expect(await worker.call('task_sync')).toEqual({ task: '1', merged: false });
  expect(await worker.call('task_done')).toEqual({ error: expect.stringContaining('committed nothing') });
  const { cwd } = (await getAgent(lab.db, 't-agent-1')).spec;
  lab.write(`${cwd}/hello.txt`, 'hello\n');
  lab.git('-C', cwd, 'add', '-A');
  lab.git('-C', cwd, 'commit', '-m', 'Write hello');
  expect(await worker.call('task_done', { summary: 'wrote it', changes_tests: 'not needed' })).toMatchObject({
    declared: { changesTests: 'not needed' },
    approval: null,
    status: 'done',
    summary: 'wrote it',
  });
  expect(await leader.call('task_diff', { id: 1 })).toContain('+hello');

  await heard(lab, 'Translate it');
  expect(await worker.call('task_show')).toContain('Translate it');
  await worker.call('task_block', { reason: 'Into which language?' });
  await heard(lab, 'Into which language?');
  await eventually(async () => expect(await leader.call('task_list')).toMatchObject([{}, { status: 'blocked' }]));
  await leader.call('task_retry', { id: '2', note: 'Welsh' });
  await eventually(async () => expect(await worker.call('task_show')).toContain('Welsh'));
  await leader.call('task_skip', { id: '2', reason: 'Not needed' });
  await eventually(async () =>
    expect(await leader.call('swarm_status')).toMatchObject({ ok: false, awaitingApproval: true }),
  );
  await lab.ok('task', 'approve', '2');
  expect(await leader.call('swarm_status')).toMatchObject({ finalized: true, ok: true });
});

test('a watchdog that the server starts is not its descendant, so it outlives the agent', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.spawn('api');
  await lab.db.updateTable('hosts').set({ mode: 'on' }).execute();
  const { call, pid } = await as(lab, 'api');
  await call('send', { to: 'api', text: 'a note' });
  const watchdog = await lab.watchdog();
  expect(family(identify(pid), processTable.all()).map((each) => each.pid)).not.toContain(watchdog);
});

test('a call that comes with the end of the input is still answered', async () => {
  const lab = await openLab();
  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'status', arguments: {} } })}\n`;
  const { status, stdout } = await lab.drover(['mcp'], { input });
  expect(status).toBe(0);
  expect(JSON.parse(JSON.parse(stdout).result.content[0].text).agents).toEqual([]);
});

test('the server goes on answering after an upgrade has removed its files', async () => {
  const lab = await openLab();
  const dist = join(lab.dir, 'install/dist');
  cpSync('dist', dist, { recursive: true });
  symlinkSync(realpathSync('node_modules'), join(dist, '../node_modules'));
  const { call } = await connect(lab, process.execPath, [join(dist, 'drover.js'), 'mcp']);
  rmSync(dist, { recursive: true });
  // An error goes through the scanner for secrets, which nothing has needed so far.
  expect((await call('send', { to: 'nobody', text: 'hello' })).error).toContain('no agent named "nobody"');
});

test('a request past the limit is named, with status 2', async () => {
  const lab = await openLab();
  const { status, stderr } = await lab.drover(['mcp'], { input: '\0'.repeat(11 * 1024 * 1024) });
  expect([status, stderr]).toEqual([2, expect.stringContaining('larger than 10 MB')]);
});
