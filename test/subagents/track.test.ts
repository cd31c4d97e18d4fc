import { describe, expect, test } from 'vitest';
import { loadEnvironment, saveEnvironment } from '../../src/agents/launch/environment.ts';
import { takeHook } from '../../src/hooks/hook.ts';
import { subagentTools } from '../../src/mcp/subagents.ts';
import { pendingMessages } from '../../src/store/messages.ts';
import { guardStep } from '../../src/subagents/guard.ts';
import { extendSubagent, fenceSubagent, spawnSubagent } from '../../src/subagents/registry.ts';
import { pruneSubagents, watchRegistry } from '../../src/subagents/sweep.ts';
import { viewSubagentInFull } from '../../src/subagents/view.ts';
import { heads, openParent } from './parent.ts';

describe('on recordings of the real programs', () => {
  test("Claude's finished, capped, killed and hung subagents each get their due", async () => {
    const parent = await openParent('claude', { recorded: true });
    expect(heads(await parent.sweep())).toEqual(['AGENT_INTERRUPTED capped-one gen=1']);
    expect(await parent.states()).toEqual([
      'bg-child 1 done',
      'capped-one 1 interrupted',
      'fine-one 1 done',
      'fore-one 1 done',
      'hung-one 1 running',
      'to-stop 1 failed',
    ]);
    expect((await parent.rows()).map(viewSubagentInFull)[1]).toMatchObject({
      cause: "You've hit your 5-hour limit · resets 10:38am (UTC)",
      resetsAt: '2026-12-25T10:38:44.000Z',
      prompt: 'CAP:9000',
    });
    parent.pass(10);
    expect(heads(await parent.sweep())).toEqual(['AGENT_STALE hung-one gen=1 idle=10m']);
    parent.pass(150);
    expect(heads(await parent.sweep())).toContain('AGENT_RESET capped-one gen=1');
    expect(await parent.sweep()).toEqual([]);
  });

  test("Copilot's are told apart in one file, and its mail names the MCP tools", async () => {
    const parent = await openParent('copilot', { recorded: true });
    expect(heads(await parent.sweep())).toEqual(['AGENT_FAILED bad-it gen=1']);
    expect(await parent.states()).toEqual(['bad-it 1 failed', 'fine-it 1 done', 'hung-it 1 running']);
    parent.pass(10);
    expect(await parent.sweep()).toEqual([expect.stringContaining('subagent_fence with {"name":"hung-it","gen":1}')]);
  });

  test("Codex's are not taken for aborted because of the history that they inherit", async () => {
    const parent = await openParent('codex', { recorded: true });
    expect(await parent.sweep()).toEqual([]);
    expect(await parent.states()).toEqual(['fine 1 done', 'hung 1 done']);
  });
});

test('a subagent that never takes a turn is flagged once, retries being no progress, and probed before a fence', async () => {
  const { claude, sweep, pass } = await openParent();
  claude.launch('a1', 'Fix the parser');
  const mail: Record<number, string[]> = {};
  for (let minute = 1; minute <= 60; minute++) {
    pass(1);
    claude.own('a1', { type: 'api-request' });
    const now = await sweep();
    if (now.length > 0) mail[minute] = heads(now);
    if (minute === 10)
      expect(now[0]).toMatch(/landed.*SendMessage.*extend --name fix-the-parser --gen 1.*TaskStop.*fence/s);
  }
  expect(mail).toEqual({
    10: ['AGENT_STALE fix-the-parser gen=1 idle=10m'],
    15: ['AGENT_PROBE fix-the-parser gen=1 retry=1/2'],
    20: ['AGENT_PROBE fix-the-parser gen=1 retry=2/2'],
    25: ['AGENT_FENCE fix-the-parser gen=1 idle=25m'],
    45: ['AGENT_OVERDUE fix-the-parser gen=1'],
  });
});

test('one that is called completed while its own job runs stays open, and is flagged', async () => {
  const { claude, sweep, pass, states } = await openParent();
  claude.launch('a1', 'Run it');
  claude.say('a1', 'The job is started.', 'end_turn');
  claude.notify('a1', 'completed', 'Agent "Run it" is waiting on its own background work');
  expect(await sweep()).toEqual([]);
  pass(11);
  expect(heads(await sweep())).toEqual(['AGENT_STALE run-it gen=1 idle=11m']);
  expect(await states()).toEqual(['run-it 1 running']);
});

test('an overload that is reported as completed is recorded as interrupted, with the prompt and partial output', async () => {
  const { claude, sweep, rows } = await openParent();
  claude.launch('a1', 'Audit', 'Audit every file');
  claude.say('a1', 'Three files are clean.');
  claude.own('a1', {
    type: 'assistant',
    isApiErrorMessage: true,
    apiErrorStatus: 429,
    message: { content: 'Rejected (429)' },
  });
  claude.notify('a1', 'completed');
  expect(await sweep()).toEqual([expect.stringMatching(/^AGENT_INTERRUPTED .*429.*Three files are clean/s)]);
  expect((await rows()).map(viewSubagentInFull)).toMatchObject([
    { status: 'interrupted', cause: 'Rejected (429)', prompt: 'Audit every file', output: 'Three files are clean.' },
  ]);
});

test('a warning that has not been typed is withdrawn when the subagent moves, and a new silence is a new cause', async () => {
  const { ctx, claude, sweep, pass } = await openParent();
  claude.launch('a1', 'Fix it');
  pass(10);
  expect(await sweep()).toHaveLength(1);
  claude.say('a1', 'Here again.');
  pass(9);
  expect(await sweep()).toEqual([]);
  expect(await pendingMessages(ctx.db)).toEqual([]);
  pass(1);
  expect(heads(await sweep())).toEqual(['AGENT_STALE fix-it gen=1 idle=10m']);
  claude.finish('a1', 'Done.');
  expect(await sweep()).toEqual([]);
  expect(await pendingMessages(ctx.db)).toEqual([]);
});

test('an extension ends the probing, and sleep grants fresh grace', async () => {
  const { ctx, registry, claude, sweep, pass } = await openParent();
  claude.launch('a1', 'Fix it');
  pass(10);
  await sweep();
  await extendSubagent(ctx, registry, { name: 'fix-it', gen: 1, minutes: 15 });
  pass(20);
  expect(await sweep()).toEqual([]);

  claude.say('a1', 'Working.');
  pass(600);
  const woke = Date.now();
  expect(await sweep(woke)).toEqual([]);
  pass(10);
  expect(heads(await sweep(woke))).toEqual(['AGENT_OVERDUE fix-it gen=1', 'AGENT_STALE fix-it gen=1 idle=610m']);
});

test('a respawn fences its silent forerunner, while a namesake beside a healthy one gets a row of its own', async () => {
  const { claude, sweep, pass, states } = await openParent();
  claude.launch('a1', 'Review', 'part one');
  claude.launch('a2', 'Review', 'part two');
  pass(10);
  await sweep();
  claude.launch('a3', 'Review', 'part two');
  expect(await sweep()).toEqual([expect.stringMatching(/^AGENT_UNFENCED review.2 gen=1 .*id a2.*TaskStop/s)]);
  claude.finish('a2', 'Late, but done.');
  await sweep();
  expect(await states()).toEqual(['review 1 running', 'review.2 1 fenced', 'review.2 2 running']);
});

test('a fenced subagent that works on is reported once, and never gets a row again', async () => {
  const { ctx, registry, claude, sweep, states } = await openParent();
  claude.launch('a1', 'Job');
  await sweep();
  await fenceSubagent(ctx, registry, { name: 'job' });
  claude.notify('a1', 'killed');
  claude.resume('a1');
  expect(heads(await sweep())).toEqual(['AGENT_UNFENCED job gen=1']);
  claude.say('a1', 'More.');
  expect(await sweep()).toEqual([]);
  expect(await states()).toEqual(['job 1 fenced']);
});

test('a resumed subagent is a new generation, and an incomplete hand-back is not done', async () => {
  const { claude, sweep, states } = await openParent();
  claude.launch('a1', 'Job');
  claude.finish('a1', 'Half.\nSTATUS: INCOMPLETE — the docs');
  expect(await sweep()).toEqual([expect.stringMatching(/^AGENT_INCOMPLETE job gen=1 .*the docs/s)]);
  claude.resume('a1');
  await sweep();
  expect(await states()).toEqual(['job 1 failed', 'job 2 running']);
  claude.finish('a1', 'STATUS: COMPLETE');
  expect(await sweep()).toEqual([]);
  expect(await states()).toEqual(['job 1 failed', 'job 2 done']);
});

test('the third launch is refused with a report, a person is told once, and only a person can allow it', async () => {
  const parent = await openParent();
  const { ctx, claude, registry, conversation } = parent;
  const launch = async () =>
    guardStep(ctx.db, await parent.agent(), { kind: 'launch', conversation, description: 'Job', prompt: '' });
  claude.launch('a1', 'Job');
  claude.fail('a1', 'Overloaded');
  await parent.sweep();
  expect(await launch()).toBeNull();
  claude.launch('a2', 'Job');
  claude.fail('a2', 'Request timed out');
  expect(await parent.sweep()).toEqual([expect.stringMatching(/do not respawn.*What died.*Overloaded.*timed out/s)]);
  expect(await launch()).toMatch(/What died.*What was tried.*Rows.*--parent api --name job --task Job --force/s);
  expect(await parent.alerts()).toEqual([expect.stringContaining('limit on attempts')]);

  const request = { name: 'job', task: 'Job', force: true };
  await spawnSubagent(ctx.as(null), registry, request);
  expect(await launch()).toBeNull();
  claude.launch('a3', 'Job');
  await parent.sweep();
  expect((await parent.rows()).at(-1)).toMatchObject({ gen: 3, agentId: 'a3', status: 'running', observed: true });
});

test('subagents are lost with their parent, even one that the watchdog had not yet seen', async () => {
  const { claude, sweep, change, pass, states } = await openParent();
  claude.launch('a1', 'Seen');
  claude.launch('a2', 'Finished');
  await sweep();
  claude.launch('a3', 'Unseen');
  claude.finish('a2', 'Done.');
  pass(1);
  await change({ generation: 2, launchedAt: Date.now() });
  claude.notify('a1', 'stopped');
  claude.launch('a4', 'Fresh');
  expect(heads(await sweep())).toEqual(['AGENT_INTERRUPTED seen gen=1', 'AGENT_INTERRUPTED unseen gen=1']);
  expect(await states()).toEqual(['finished 1 done', 'fresh 1 running', 'seen 1 interrupted', 'unseen 1 interrupted']);
  await change({ wanted: 'stopped', state: 'stopped' });
  expect(await sweep()).toEqual([]);
  expect(await states()).toContain('fresh 1 interrupted');
});

test('a parent that has forgotten its subagents gets the roster, and a repeated spawn names the live one', async () => {
  const { ctx, registry, claude, sweep, conversation } = await openParent();
  claude.launch('a1', 'Survey the code');
  await sweep();
  const payload = { session_id: conversation, source: 'compact' };
  expect(await takeHook(ctx, 'claude', 'SessionStart', payload)).toContain('survey-the-code gen=1, id a1');
  await expect(spawnSubagent(ctx, registry, { name: 'survey-the-code', task: 't' })).rejects.toThrow('with the id a1');
});

test('a pruned subagent is not found again', async () => {
  const { ctx, claude, sweep, pass, states } = await openParent();
  claude.launch('a1', 'Job');
  claude.fail('a1', 'Overloaded');
  await sweep();
  pass(31 * 24 * 60);
  await pruneSubagents(ctx.db, Date.now() - ctx.config.timings.journal);
  expect(await sweep()).toEqual([]);
  expect(await states()).toEqual([]);
});

test("the MCP tools work on the caller's own registry, which they bring up to date", async () => {
  const { ctx, claude, pass } = await openParent();
  const call = async (verb: string, input: object) => {
    const tool = subagentTools.find(({ name }) => name === `subagent_${verb}`);
    return tool?.run(ctx, tool.input.parse(input));
  };
  claude.launch('a1', 'Job');
  expect(await call('active', {})).toMatchObject([{ name: 'job', agentId: 'a1' }]);
  expect(await call('fence', { name: 'job' })).toMatchObject({ status: 'fenced' });
  await expect(call('check', { name: 'job', gen: 1 })).rejects.toThrow('is fenced');
  await call('spawn', { name: 'job', task: 'T', deadline_min: 1 });
  await call('update', { name: 'job', gen: 2, agent_id: 'x' });
  await call('extend', { name: 'job', gen: 2, minutes: 1 });
  pass(2);
  expect(await call('watch', {})).toMatchObject([{ event: 'AGENT_OVERDUE', name: 'job', gen: 2 }]);
  expect(await call('get', { name: 'job' })).toMatchObject([{ prompt: 'Do it' }, { agentId: 'x', extensions: 1 }]);
  await expect(call('spawn', { name: 'b', task: 'T', force: true })).rejects.toThrow('force');
});

test("someone who watches an agent's registry does not take its warning away", async () => {
  const parent = await openParent();
  parent.claude.launch('a1', 'Survey');
  parent.pass(10);
  const printed: string[] = [];
  const options = { interval: 60, stale: true, once: true };
  await watchRegistry(parent.ctx, parent.registry, options, (_row, { kind }) => printed.push(kind));
  expect(printed).toEqual(['STALE']);
  expect(heads(await parent.sweep())).toEqual(['AGENT_STALE survey gen=1 idle=10m']);
});

test("a subagent's error and last words are kept and mailed without secrets", async () => {
  const { ctx, claude, sweep, rows } = await openParent();
  saveEnvironment(ctx.home, 'api', { ...loadEnvironment(ctx.home, 'api'), DB_PASS: 'made-up-word' });
  claude.launch('a1', 'Migrate');
  claude.say('a1', 'Trying made-up-word');
  claude.fail('a1', 'API Error: made-up-word is wrong');
  const said = JSON.stringify([await sweep(), await rows()]);
  expect(said).toContain('[DB_PASS] is wrong');
  expect(said).not.toContain('made-up-word');
});
