import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { currentWindows } from '../../src/store/quotas.ts';
import { listAttempts } from '../../src/store/tasks.ts';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { eventually, openLab } from '../support/lab.ts';
import { ending, gate } from '../support/workers.ts';

const HOUR = 3_600_000;

/** A subscription of which each request uses 6 points. Its five-hour window resets that long after the last. */
function subscription(start: number, resetAfterMs = HOUR) {
  const plan = { used: start, peak: start, resetsAt: 0, resets: 0, charge };
  const weekly = { usedPercent: 12, resetsAt: Date.now() + 100 * HOUR };
  function charge() {
    if (plan.used > 60 && Date.now() >= plan.resetsAt) Object.assign(plan, { used: 0, resets: 1 });
    plan.resetsAt = Math.ceil((Date.now() + (plan.resets > 0 ? 5 * HOUR : resetAfterMs)) / 1000) * 1000;
    // As it stood before this request, which is the harder case.
    const fiveHour = { usedPercent: plan.used, resetsAt: plan.resetsAt };
    plan.used += 6;
    plan.peak = Math.max(plan.peak, plan.used);
    return { fiveHour, weekly };
  }
  return plan;
}

test.each([
  ['claude', 'edits'],
  ['codex', 'sandbox'],
])('%s under %s keeps a reserve, and goes on after the reset under another watchdog', async (provider, level) => {
  const plan = subscription(31, 12_000);
  const script = () => {
    const windows = plan.charge();
    return {
      ...(plan.resets > 0 ? { kind: 'say', text: 'Done.' } : { kind: 'run', command: `echo ${plan.used}` }),
      windows,
    };
  };
  const lab = await openLab({ providers: [provider], script, subscription: true });
  await lab.spawn('api', '--permissions', level, '--reserve', '25%', '--prompt', 'Please work');
  const { text } = await lab.journalled('wound-down');
  expect(text).toContain(`${provider}'s five-hour window has no room above the reserve of 25%, so it rests until`);
  expect(await currentWindows(lab.db, plan.resetsAt - 1)).toMatchObject([
    { provider, window: 'five-hour', usedPercent: plan.used - 6, resetsAt: plan.resetsAt },
    { provider, window: 'weekly', usedPercent: 12 },
  ]);
  await lab.reaches('api', 'idle');
  process.kill(await lab.watchdog(), 'SIGKILL');

  await eventually(() => expect(lab.model.requests.at(-1).input).toContain('there is room again'));
  expect(plan.resets).toBe(1);
  expect(plan.peak).toBeGreaterThan(60);
  expect(plan.peak).toBeLessThanOrEqual(75);
  await eventually(async () => expect((await currentWindows(lab.db, Date.now()))[0].usedPercent).toBe(0));
});

test("Codex takes over from Claude Code at its reserve, with Claude's work so far", async () => {
  const plan = subscription(31);
  const begun = gate();
  const steps = workerScript((task, { tools }) => {
    if (tools.includes('exec'))
      return [
        () => begun.opened.then(() => ({ kind: 'run', command: 'true' })),
        ...commitSteps(`Do ${task}`, { [`${task}.txt`]: 'codex' }),
      ];
    begun.open();
    return [{ write: 'loose.txt', content: 'loose' }, ...Array.from({ length: 20 }, (_, step) => `echo ${step}`)];
  });
  const script = async (request) => ({
    ...(await steps(request)),
    windows: request.tools.includes('exec')
      ? { weekly: { usedPercent: 5, resetsAt: Date.now() + HOUR } }
      : plan.charge(),
  });
  const lab = await openLab({ providers: ['claude', 'codex'], script, subscription: true });
  const flags = ['--order', 'parallel', '--no-leader', '--permissions', 'sandbox', '--reserve', '25%'];
  await lab.swarm('- [ ] a\n- [ ] b\n- [ ] c', ...flags);
  const { status, report } = await ending(lab, '200s');
  expect(status).toBe(0);
  expect(plan.peak).toBeLessThanOrEqual(75);
  const attempts = (await listAttempts(lab.db, 't')).map(({ agent, outcome }) => `${agent} ${outcome}`);
  expect(attempts.sort()).toEqual(['t-agent-1 released', ...Array(3).fill('t-agent-2 done')]);
  expect(lab.git('log', '--all', '--format=%s', '--', 'loose.txt')).not.toBe('');
  expect(report.tasks).toHaveLength(3);
  expect((await getAgent(lab.db, 't-agent-1')).reason).toContain('reserve of 25%');
});

test.each(['claude', 'codex'])('a team of %s waits at its reserve, and finishes after the reset', async (provider) => {
  const plan = subscription(31, 15_000);
  const steps = workerScript(() =>
    plan.resets > 0 ? commitSteps('Finish', { 'a.txt': 'a' }) : Array.from({ length: 20 }, (_, step) => `echo ${step}`),
  );
  const script = async (request) => ({ windows: plan.charge(), ...(await steps(request)) });
  const lab = await openLab({ providers: [provider], script, subscription: true });
  await lab.swarm('- [ ] a', '--agents', '1', '--no-leader', '--permissions', 'sandbox', '--reserve', '25%');
  expect((await ending(lab, '200s')).status).toBe(0);
  expect(plan.resets).toBe(1);
  expect(plan.peak).toBeLessThanOrEqual(75);
  expect((await listAttempts(lab.db, 't')).map(({ outcome }) => outcome)).toEqual(['released', 'done']);
});

test.each([
  [null, 'edits'],
  ['../home/.claude/settings.json', 'sandbox'],
  ['.claude/settings.json', 'edits'],
  ['.claude/settings.local.json', 'sandbox'],
])("Claude Code's windows are read, and the status line of %s under %s is as it was", async (file, level) => {
  const plan = subscription(40);
  const script = () => ({ kind: 'say', text: 'Noted.', windows: plan.charge() });
  const lab = await openLab({ providers: ['claude'], script, subscription: true });
  const statusLine = {
    type: 'command',
    command: `grep -o '"five_hour":{"used_percentage":[0-9]*' | sed 's/.*:/mine /'`,
  };
  if (file) lab.write(file, JSON.stringify({ statusLine }));
  await lab.spawn('api', '--permissions', level, '--prompt', 'Please answer');
  await eventually(async () => expect((await currentWindows(lab.db, Date.now()))[0]?.usedPercent).toBe(40));
  await lab.reaches('api', 'idle');
  await eventually(async () => {
    const screen = await lab.screen('api');
    const footer = screen.split(/^─+$/m).at(-1).split('\n').slice(1);
    expect(footer).toEqual([...(file ? ['  mine 40'] : []), expect.stringContaining('shift+tab to cycle')]);
    expect(screen).not.toContain('drover-quota');
  });
});
