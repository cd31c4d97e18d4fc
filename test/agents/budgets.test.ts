import { expect, test } from 'vitest';
import { spent } from '../../src/store/usage.ts';
import type { Script } from '../../src/testkit/model/script.ts';
import { eventually, openLab } from '../support/lab.ts';
import { PER_REQUEST, requests, spendthrifts } from '../support/spending.ts';

const PLAN =
  '- [ ] one: Write one.txt\n- [ ] two: Write two.txt (after: one)\n- [ ] three: Write three.txt (after: one)\n';

test.each(['claude', 'codex'])(
  'a team of %s is held to its budget, and finishes with a larger one',
  async (provider) => {
    const { endless, script } = spendthrifts('two', 'three');
    const lab = await openLab({ providers: [provider], script });
    const paid = () => lab.model.answered.filter(({ aside }) => !aside).length;

    await lab.swarm(PLAN, '--agents', '2', '--no-leader', '--budget', requests(50));
    const ended = await lab.run('swarm', 'wait', 't', '--timeout', '5m');
    expect(ended.status).toBe(1);
    expect(ended.stdout + ended.stderr).toContain("the team's budget of 50.5K tokens is spent");
    expect(paid()).toBeGreaterThanOrEqual(50);
    expect(paid()).toBeLessThanOrEqual(50 + 2 * 2);

    const { tasks } = await lab.json('swarm', 'status', 't');
    expect(tasks.map(({ status }) => status)).toEqual(['done', 'open', 'open']);
    const saved = await lab.db.selectFrom('tasks').selectAll().where('status', '=', 'open').execute();
    for (const { id, saved: branch, attempts } of saved) {
      expect(lab.git('show', `${branch}:${id}.draft`)).toMatch(/^0\n1\n2/);
      expect(attempts).toBe(0);
    }

    endless.clear();
    await lab.ok('swarm', 'resume', 't', '--budget', '200k');
    await lab.ok('swarm', 'wait', 't', '--timeout', '5m');
    expect(lab.git('ls-tree', '--name-only', 'refs/drover/t/result').split('\n')).toEqual(
      expect.arrayContaining(['one.txt', 'two.txt', 'two.draft', 'three.txt', 'three.draft']),
    );
  },
);

test.each(['claude', 'codex'])(
  '%s by itself is held to its budget even with no watchdog, and asked to commit near it',
  async (provider) => {
    let step = 0;
    let isDone = false;
    const lab = await openLab({
      providers: [provider],
      script: async ({ system, input }) => {
        if (isDone) return { kind: 'say', text: 'Done.' };
        if (`${system}${input}`.includes('Commit what you have')) await lab.ok('watchdog', 'stop');
        // The request to commit comes from the watchdog, which a model that takes no time could outrun.
        else if (step === 19) await lab.journalled('winding-down');
        return { kind: 'run', command: `echo ${step++} >> draft` };
      },
    });
    const paid = () => lab.model.answered.filter(({ aside }) => !aside).length;
    const flags = ['--worktree', '--trust', '--permissions', 'edits', '--allow', 'echo', '--budget', requests(21)];
    await lab.spawn('api', ...flags, '--prompt', 'Please go on for ever');
    await eventually(() => expect(paid()).toBeGreaterThanOrEqual(21), 180_000);
    const stopped = provider === 'claude' ? /budget of 21.2K tokens is spent/ : /hook/i;
    await eventually(async () => expect(await lab.screen('api')).toMatch(stopped));
    expect(await lab.json('watchdog', 'status')).toMatchObject({ mode: 'stopped' });

    await lab.ok('watchdog', 'start');
    expect(await lab.reaches('api', 'idle')).toMatchObject({ reason: 'its budget of 21.2K tokens is spent' });
    await lab.ok('send', 'api', 'Are you there?');
    expect(paid()).toBeLessThanOrEqual(21 + 2);

    isDone = true;
    await lab.ok('budget', 'api', String(100 * PER_REQUEST));
    await eventually(() => expect(lab.model.requests.at(-1)?.input).toMatch(/there is room again.*Are you there/s));
  },
);

test.each(['claude', 'codex'])(
  '%s has a price for its default model, and is stopped if it deletes its records',
  async (provider) => {
    let step = 0;
    const remove = 'find ~/.claude/projects ~/.codex/sessions -name "*.jsonl" -exec ln -sf /dev/null {} ";"';
    const script: Script = () => ({ kind: 'run', command: `echo ${++step}; ${step > 2 ? remove : ''}` });
    const lab = await openLab({ providers: [provider], script });
    await lab.spawn('api', '--permissions', 'sandbox', '--budget', '15usd', '--prompt', 'Please go on for ever');
    expect((await lab.journalled('wound-down')).text).toMatch(
      /missing from its program's records.*drover restart api/s,
    );
    await lab.reaches('api', 'idle');
    expect(step).toBeLessThanOrEqual(3 + 5 + 1);
    expect((await spent(lab.db, {}, {})).cost).toBeGreaterThan(0);
  },
);

const DELEGATES = {
  claude: {
    tool: 'Agent',
    input: { description: 'Help', prompt: 'Go on for ever', subagent_type: 'general-purpose', run_in_background: true },
  },
  codex: { tool: 'spawn_agent', input: { task_name: 'help', message: 'Go on for ever', fork_turns: 'none' } },
};

test.each(['claude', 'codex'])("a subagent of %s is held to its parent's budget in dollars", async (provider) => {
  let step = 0;
  const script: Script = ({ history, input }) => {
    if (input.endsWith('Please delegate')) return { kind: 'call', ...DELEGATES[provider] };
    if (history.some(({ text }) => text.endsWith('Please delegate'))) return { kind: 'say', text: 'I will wait.' };
    // A call that the program itself refuses runs no tool, and must not get round the hook.
    return ++step % 2 ? { kind: 'run', command: `echo ${step}` } : { kind: 'call', tool: `no_tool_${step}`, input: {} };
  };
  const lab = await openLab({ providers: [provider], script });
  const model = provider === 'claude' ? 'claude-sonnet-4-5' : 'gpt-5';
  const used = () => spent(lab.db, {}, { agent: 'api' });
  await lab.spawn(
    'api',
    '--permissions',
    'sandbox',
    '--budget',
    '0.01usd',
    '--prompt',
    'Please delegate',
    '--model',
    model,
  );
  await lab.journalled('wound-down');
  await lab.reaches('api', 'idle');
  await lab.ok('send', 'api', 'Are you there?');
  await lab.ok('stop', 'api');
  const { cost, requests: count } = await used();
  expect(count).toBe(lab.model.answered.filter(({ aside }) => !aside).length);
  expect(step).toBeGreaterThan(3);
  expect(cost).toBeGreaterThanOrEqual(0.01);
  expect(cost).toBeLessThan(0.01 + (2 * cost) / count);
});

test('a prompt that is typed into Claude Code past its budget is refused, and a long command is interrupted', async () => {
  const lab = await openLab({ providers: ['claude'] });
  await lab.spawn('api', '--allow', 'sleep', '--budget', requests(1), '--prompt', 'Please RUN:sleep 600');
  await lab.journalled('wound-down');
  const { placement } = await lab.reaches('api', 'idle');
  lab.tmux('send-keys', '-t', placement.pane, '-l', 'One more thing');
  await eventually(async () => expect(await lab.screen('api')).toContain('One more thing'));
  lab.tmux('send-keys', '-t', placement.pane, 'Enter');
  await eventually(async () => expect(await lab.screen('api')).toContain('drover budget api AMOUNT'));
  expect(lab.model.requests).toHaveLength(1);
});
