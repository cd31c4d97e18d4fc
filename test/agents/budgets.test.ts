import { expect, test } from 'vitest';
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
    console.log(provider, 'requests', paid(), 'asides', lab.model.answered.length - paid());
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
    console.log(await lab.screen('api'));
    expect(await lab.json('watchdog', 'status')).toMatchObject({ mode: 'stopped' });

    await lab.ok('watchdog', 'start');
    expect(await lab.reaches('api', 'idle')).toMatchObject({ reason: 'its budget of 21.2K tokens is spent' });
    await lab.ok('send', 'api', 'Are you there?');
    console.log(provider, 'requests', paid(), 'asides', lab.model.answered.length - paid());
    expect(paid()).toBeLessThanOrEqual(21 + 2);

    isDone = true;
    await lab.ok('budget', 'api', String(100 * PER_REQUEST));
    await eventually(() => expect(lab.model.requests.at(-1)?.input).toMatch(/there is room again.*Are you there/s));
  },
);
