import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { shellLine } from '../../src/system/shell.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import type { Reply } from '../../src/testkit/model/script.ts';
import { recorder } from '../lifecycle/helpers.ts';
import { eventually, type Lab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

const CONTINUE = 'continue. This message is automatic, and is no answer or approval.';
const FINE: Reply = { kind: 'say', text: 'Fine.' };

const events = async (lab: Lab, event: string) => (await lab.journal()).filter((entry) => entry.event === event);

function launchThrough(lab: Lab, ...wrapper: string[]) {
  const config = parse(lab.read(lab.env.DROVER_CONFIG ?? ''));
  config.providers.scripted.command.unshift(...wrapper);
  lab.write(lab.env.DROVER_CONFIG ?? '', stringify(config));
}

test('a passing error gets three continues, then one alert', async () => {
  const script = (): Reply => ({ kind: 'fail', error: 'server' });
  const lab = await openQuickLab({ script, timings: { errorDelays: ['50ms', '100ms', '150ms'] } });
  await lab.spawn('a', '--prompt', 'Do the work');
  expect(await lab.journalled('incident')).toMatchObject({ alert: true });
  expect(lab.timesHeard(CONTINUE)).toBe(3);
  expect(await lab.status('a')).toMatchObject({ state: 'errored', generation: 1 });
});

test.each([
  ['an outage', 'server', 'outage'],
  ['a logout', 'auth', 'account'],
] as const)(
  'in %s one agent tries for all, with one alert, and its success releases the rest',
  { tags: 'rare' },
  async (_, error, event) => {
    let reply: Reply = { kind: 'fail', error };
    const lab = await openQuickLab({
      script: () => reply,
      timings: { tick: '1s', recovered: '500ms', errorDelays: ['1s'] },
    });
    const names = ['a', 'b', 'c'];
    await Promise.all(names.map((name) => lab.spawn(name)));
    await lab.ok('hold');
    await Promise.all(names.map((name) => lab.ok('send', name, 'Do the work')));
    await lab.ok('release');
    // More tries than one agent's budget holds.
    await eventually(async () => expect((await events(lab, 'nudge')).length).toBeGreaterThanOrEqual(3));
    expect(new Set((await events(lab, 'nudge')).map(({ agent }) => agent)).size).toBeLessThan(3);

    reply = FINE;
    await eventually(async () => expect(await events(lab, 'recovered')).toHaveLength(3));
    for (const name of names) await lab.reaches(name, 'idle', 1);
    expect((await lab.journal()).filter(({ alert }) => alert)).toMatchObject([{ event }]);
  },
);

test('after a logout, a message from a person is a try at once', { tags: 'rare' }, async () => {
  let reply: Reply = { kind: 'fail', error: 'auth' };
  const lab = await openQuickLab({ script: () => reply, timings: { tick: '1h' } });
  await lab.spawn('a', '--prompt', 'Do the work');
  await lab.journalled('account');
  reply = FINE;
  await lab.ok('send', 'a', 'I have logged in', '--wait', '60s');
  expect(await events(lab, 'nudge')).toHaveLength(1);
});

test('a capped agent has its mail held, is woken once at the reset, and waits again if it is still capped', {
  tags: 'long',
}, async () => {
  const resets: number[] = [];
  const early: string[] = [];
  const script = ({ newest }: { newest: string }): Reply => {
    if (Date.now() < (resets.at(-1) ?? 0)) early.push(newest);
    if (resets.length === 2) return FINE;
    resets.push(Math.ceil(Date.now() / 1000) * 1000 + 2000);
    return { kind: 'cap', resetsAt: resets.at(-1) ?? 0 };
  };
  const lab = await openQuickLab({ script });
  await lab.spawn('a');
  await lab.ok('send', 'a', 'Do the work');
  expect((await lab.reaches('a', 'capped')).resetsAt).toBe(resets[0]);
  await lab.ok('send', 'a', 'held mail');

  await eventually(() => expect(lab.timesHeard('held mail')).toBe(1));
  expect(early).toEqual([]);
  expect(lab.model.requests.map(({ newest }) => newest.includes(CONTINUE))).toEqual([false, true, true, false]);
});

test('in a usage-limit menu the waiting choice is taken by its label, wherever it stands', async () => {
  const lab = await openQuickLab();
  const menu = fileURLToPath(new URL('../lifecycle/trust-question.mjs', import.meta.url));
  const labels = ['Upgrade your plan', 'Stop and wait for limit to reset'];
  const { PATH } = recorder(lab, 'claude', shellLine(['exec', process.execPath, menu, ...labels]));
  await lab.drover(['spawn', 'a'], { env: { PATH } });
  await eventually(async () => expect(await lab.screen('a')).toContain('chose Stop and wait'));
});

test('a hang is stalled, recover interrupts then restarts on the fallback model, and a silent build is left alone', {
  tags: 'rare',
}, async () => {
  const script: typeof keywordScript = (request) =>
    request.model === 'slow' ? { kind: 'hang' } : keywordScript(request);
  const lab = await openQuickLab({ script });
  const stall = ['--stall', '2s', '--tick', '30s'];
  const recover = [...stall, '--on-stall', 'recover'];
  // It takes about a fifth of a core.
  const build = 'until [ -e built ]; do n=0; while [ $n -lt 15000 ]; do n=$((n + 1)); done; sleep 0.1; done';
  await Promise.all([
    lab.spawn('told', ...stall, '--prompt', 'Please HANG'),
    lab.spawn('swapped', ...recover, '--model', 'slow', '--fallback-model', 'quick', '--prompt', 'Do the work'),
    lab.spawn('builder', ...recover, '--stall', '4s', '--permissions', 'all', '--prompt', `Please RUN:${build}`),
  ]);

  await lab.reaches('told', 'stalled', 1);
  await eventually(() => expect(lab.model.requests.at(-1)).toMatchObject({ model: 'quick' }));
  await lab.reaches('swapped', 'idle', 2);
  lab.write('built', '');
  await lab.reaches('builder', 'idle', 1);

  const acts = async (agent: string) =>
    (await lab.journal({ agent })).map(({ event }) => event).filter((event) => /stalled|interrupt|revive/.test(event));
  expect(await acts('told')).toEqual(['stalled']);
  expect(await acts('swapped')).toEqual(['stalled', 'interrupt', 'revive']);
  expect(await acts('builder')).toEqual([]);
});

test('a dialog raises one alert and gets no key', async () => {
  const lab = await openQuickLab();
  await lab.spawn('a', '--tick', '200ms', '--prompt', 'Please RUN:touch approved');
  await lab.reaches('a', 'blocked');
  expect((await lab.run('send', 'a', '1', '--wait', '1s')).status).toBe(4);
  await lab.journalled('blocked');
  expect(await events(lab, 'blocked')).toHaveLength(1);
  expect(await lab.status('a')).toMatchObject({ state: 'blocked', queued: 1 });
  expect(lab.git('status', '--short')).toBe('');
});

test.each([false, true])(
  'a frozen program is stalled, and gets a message once (watchdog killed: %s)',
  { tags: 'rare' },
  async (kill) => {
    const lab = await openQuickLab({ timings: { confirm: '100ms' } });
    // tmux continues a pane's own process when it stops, so the program runs one level down.
    launchThrough(lab, 'sh', '-c', 'exec 3<&0; "$@" <&3 & echo $! > ../pid; wait', 'sh');
    await lab.spawn('a', '--stall', '3s');
    const pid = Number(lab.read('../pid'));
    process.kill(pid, 'SIGSTOP');
    await lab.ok('send', 'a', 'only once');
    if (kill) {
      // Between the paste and the note that it was not drawn.
      await eventually(() => expect(lab.tmux('display', '-p', '-t', '=a:', '#{@drover-typed}')).toMatch(/^pasted/));
      process.kill(await lab.watchdog(), 'SIGKILL');
    }
    expect((await lab.reaches('a', 'stalled')).reason).toMatch(/has not reacted to a message/);

    process.kill(pid, 'SIGCONT');
    await lab.journalled('delivered');
    await eventually(() => expect(lab.timesHeard('only once')).toBe(1));
  },
);

test('a program that loses a paste without a trace gets it again, and is not taken for frozen', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab({ timings: { confirm: '100ms' } });
  const drop = `const { stdin } = process, emit = stdin.emit;
    stdin.emit = (...args) => (String(args[1]).includes('only once') ? (stdin.emit = emit) : emit.apply(stdin, args));`;
  launchThrough(lab, 'env', `NODE_OPTIONS=-r ${lab.write('../drop.cjs', drop)}`);
  await lab.spawn('a', '--stall', '10s', '--on-stall', 'recover');
  await lab.ok('send', 'a', 'only once');
  await lab.journalled('delivered');
  await eventually(() => expect(lab.timesHeard('only once')).toBe(1));
  expect(await events(lab, 'requeued')).toHaveLength(1);
  expect([await events(lab, 'stalled'), (await lab.status('a')).generation]).toEqual([[], 1]);
});

test('a dialog that comes straight after an answered one raises an alert of its own', async () => {
  const lab = await openQuickLab();
  const ask = `printf '\\033[H\\033[J%s\\n Do you want to proceed with %s?\\n ❯ 1. Yes\\n   2. No\\n' ${'─'.repeat(80)} $n`;
  const { PATH } = recorder(lab, 'claude', `for n in one two; do ${ask}; read -r line; done`);
  await lab.drover(['spawn', 'a', '--tick', '200ms'], { env: { PATH } });
  await lab.journalled('blocked');
  await lab.ok('answer', 'a', 'Yes');
  await eventually(async () => expect((await events(lab, 'blocked'))[1]?.text).toContain('with two'));
});
