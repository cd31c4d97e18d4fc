import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { Observer } from '../../src/agents/observe/observer.ts';
import { enterPaste } from '../../src/mail/deliver.ts';
import { getAgent } from '../../src/store/agents.ts';
import { pendingMessages } from '../../src/store/messages.ts';
import { shellLine } from '../../src/system/shell.ts';
import { isInUse, paste, pressEnter } from '../../src/system/tmux/keys.ts';
import { listPanes } from '../../src/system/tmux/panes.ts';
import { Tmux } from '../../src/system/tmux/server.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { DROVER, heard, openTerminal, recorder } from './helpers.ts';

/** Sends a message that must not be delivered. A witness's delivery shows that the watchdog has had its chance. */
async function sendInVain(lab, name, text) {
  const { id } = await lab.json('send', name, text);
  await lab.ok('send', 'witness', 'a later message', '--wait', '60s');
  expect(await pendingMessages(lab.db, name)).toMatchObject([{ id, status: 'queued' }]);
}

test('awkward messages arrive whole, once and in order, though the first Enter is lost', async () => {
  const lab = await openQuickLab();
  await lab.spawn('api', '--permissions', 'all', '--', '--drop-enter');
  await lab.apart.ok('hold');
  const texts = ['fix it;', ';', '-n', 'Enter', '!touch marker', '/exit', '#{pane_id} \\', 'two\nlines 🐑'];
  const ids = (await Promise.all(texts.map((text) => lab.json('send', 'api', text)))).map(({ id }) => id);
  const long = `${'word '.repeat(20_000)}end`;
  const { id } = JSON.parse((await lab.apart.drover(['send', 'api', '-', '--json'], { input: long })).stdout);
  const order = (await pendingMessages(lab.db)).map((message) => message.id);
  await lab.apart.ok('release');

  await eventually(async () => expect(await pendingMessages(lab.db)).toEqual([]));
  for (const [index, text] of texts.entries()) await heard(lab, `[drover ${ids[index]} from user] ${text} `);
  await heard(lab, `drover inbox --id ${id}`);
  expect(lab.model.requests[0].input.match(/(?<=\[drover )\w+/g)).toEqual(order);
  expect(await lab.apart.ok('inbox', 'api', '--id', id)).toContain(long);
  expect(existsSync(join(lab.repo, 'marker'))).toBe(false);
});

test("a person's draft and copy mode hold mail back, and copy mode is left once they have gone", {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  await Promise.all([lab.spawn('api'), lab.spawn('witness')]);
  const terminal = await openTerminal(lab);
  terminal.type(`${DROVER} attach api`);
  await terminal.shows('scripted agent');
  terminal.keys('-l', 'half a sente');
  await lab.reaches('api', 'draft');
  await sendInVain(lab, 'api', 'after the draft');
  terminal.type('nce');
  await heard(lab, 'after the draft');
  expect(lab.model.requests.map(({ input }) => input)).toContain('half a sentence');

  const { placement } = await lab.reaches('api', 'idle');
  lab.tmux('copy-mode', '-t', placement.pane);
  await sendInVain(lab, 'api', 'after the scroll');
  expect(lab.tmux('display-message', '-p', '-t', placement.pane, '#{pane_in_mode}')).toBe('1');
  lab.tmux('detach-client', '-s', '=api');
  await heard(lab, 'after the scroll');
});

test('tmux itself refuses a paste or an Enter that would follow a key that no look has seen', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.spawn('api');
  const tmux = new Tmux(lab.env.DROVER_TMUX_SOCKET);
  const api = async () => (await listPanes(tmux)).find(({ session }) => session === 'api');
  const terminal = await openTerminal(lab);
  terminal.type(`${DROVER} attach api`);
  await terminal.shows('scripted agent');
  await eventually(async () => expect(isInUse(await api())).toBe(false));
  const seen = await api();

  terminal.keys('-l', 'half');
  await terminal.shows('half');
  // The clock stands still from that key on, however slow the machine is.
  const clock = vi.spyOn(Date, 'now').mockReturnValue((await api()).touchedAt + 1999);
  onTestFinished(() => clock.mockRestore());
  expect([await paste(tmux, seen, ' more'), await pressEnter(tmux, seen)]).toEqual([false, false]);
  clock.mockReturnValue(Date.now() + 2000);
  expect([await paste(tmux, seen, ' more'), await pressEnter(tmux, seen)]).toEqual([true, true]);
  clock.mockRestore();
  await heard(lab, 'half more');
});

test.each(['-g', '-t=api:'])(
  "keys from a control-mode client hold mail back too, beside the owner's hook set with %s",
  { tags: 'long' },
  async (scope) => {
    const lab = await openQuickLab();
    await lab.spawn('api');
    lab.tmux('set-hook', scope, 'after-send-keys', 'set-option -ga @keys x');
    const tmux = new Tmux(lab.env.DROVER_TMUX_SOCKET);
    const api = async () => (await listPanes(tmux))[0];
    const iterm = execFile('tmux', ['-S', tmux.socket, '-C', 'attach'], {
      env: lab.env,
    });
    onTestFinished(() => void iterm.stdin.end());
    await eventually(async () => expect(await api()).toMatchObject({ attached: true, countsControlKeys: true }));
    // Or a look that began earlier could set the hook once more, which counts as a key.
    await lab.ok('watchdog', 'stop');
    const seen = await api();
    // The next key falls in a later second, and the clock stands still however slow the machine is.
    await eventually(() => expect(Date.now()).toBeGreaterThan(seen.touchedAt + 1100));
    const clock = vi.spyOn(Date, 'now').mockReturnValue(seen.touchedAt + 3000);
    onTestFinished(() => clock.mockRestore());
    expect([await paste(tmux, seen, 'one'), await pressEnter(tmux, seen), isInUse(await api())]).toEqual([
      true,
      true,
      false,
    ]);

    // A key that draws nothing, sent as iTerm2 sends it.
    iterm.stdin.write(`send -t ${seen.id} 0x7f\n`);
    await eventually(() => expect(lab.tmux('show-options', '-gv', '@keys')).toBe('xx'));
    expect([await paste(tmux, seen, 'two'), await pressEnter(tmux, seen), isInUse(await api())]).toEqual([
      false,
      false,
      true,
    ]);
    clock.mockRestore();
    if (scope !== '-g') return;
    await lab.ok('watchdog', 'start');
    await lab.ok('send', 'api', 'after the pause', '--wait', '60s');
  },
);

test('a line that was pasted for a generic agent is submitted though a person has just attached', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.ok('spawn', 'repl', '--provider', 'generic', '--', 'sed', 's/^/got /');
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  const handle = { ctx, observer: new Observer(ctx), agent: await getAgent(ctx.db, 'repl') };
  lab.tmux('send-keys', '-t', '=repl:', '-l', 'a line');
  const terminal = await openTerminal(lab);
  terminal.type(`${DROVER} attach repl`);
  await terminal.shows('a line');
  expect(await enterPaste(handle, 'a line', 'new')).toBe(true);
  await terminal.shows('got a line');
});

test('no key reaches a dialog but the choice that a person names', async () => {
  const lab = await openQuickLab();
  await Promise.all([lab.spawn('api', '--prompt', 'RUN:touch marker'), lab.spawn('witness')]);
  await lab.reaches('api', 'blocked');
  await sendInVain(lab, 'api', 'status?');
  expect(await lab.json('explain', 'api')).toMatchObject({
    state: 'blocked',
    rule: 'permission',
    screen: { dialog: { choices: [{ label: 'Yes', selected: true }, { label: 'No' }] } },
  });

  const asAgent = { env: { DROVER_AGENT: 'witness', DROVER_GENERATION: '1' } };
  expect(await lab.drover(['answer', 'api', 'Yes'], asAgent)).toMatchObject({ status: 3 });
  expect(await lab.run('answer', 'api', '3')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/1. Yes\s+2. No/),
  });
  expect(await lab.run('answer', 'api', 'Yes', '--dialog', 'npm test')).toMatchObject({ status: 3 });
  expect(await lab.json('answer', 'api', 'no', '--dialog', 'touch marker')).toEqual({ name: 'api', choice: 'No' });
  await heard(lab, 'status?');
  expect(await lab.run('answer', 'api', 'Yes')).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('not at a dialog'),
  });
  expect(existsSync(join(lab.repo, 'marker'))).toBe(false);
});

test('a trust question is answered by label, and only under --trust', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  const program = fileURLToPath(new URL('trust-question.mjs', import.meta.url));
  const [yes, no] = ['Yes, I trust this folder', 'No, exit'];
  for (const [order, labels] of Object.entries({ 'yes-first': [yes, no], 'no-first': [no, yes] })) {
    const claude = recorder(lab, 'claude', shellLine(['exec', process.execPath, program, ...labels]));
    const spawn = (...args) => lab.drover(['spawn', ...args], { env: { PATH: claude.PATH } });
    expect((await spawn(`${order}-asked`)).stdout).toContain('asked is blocked');
    await spawn(order, '--trust');
    await eventually(async () => expect(await lab.screen(order)).toContain(`chose ${yes}`));
    expect(await lab.screen(`${order}-asked`)).toContain(`❯ ${labels[0]}`);
  }
});

test('a generic agent gets its mail as lines, and a shell that has its terminal gets nothing', async () => {
  const lab = await openQuickLab();
  lab.write(
    'repl.sh',
    'while printf "> " && read -r line; do echo "got: $line"; case $line in *quit*) exec bash --norc; esac; done',
  );
  await Promise.all([
    lab.ok('spawn', 'repl', '--provider', 'generic', '--prompt', 'hello', '--', 'sh', 'repl.sh'),
    lab.spawn('witness'),
  ]);
  await lab.ok('send', 'repl', 'quit', '--wait', '60s');
  expect((await lab.screen('repl')).match(/(?<=got: .*\] )\w+/g)).toEqual(['hello', 'quit']);
  await lab.reaches('repl', 'unknown');
  await sendInVain(lab, 'repl', 'x; touch marker');
  expect(existsSync(join(lab.repo, 'marker'))).toBe(false);
});

test('mail reaches a pane that is synchronized and in copy mode, and not its neighbour', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  for (const [name, scope] of Object.entries({ window: '-w', pane: '-p' })) {
    await lab.spawn(name);
    const { pane } = (await lab.reaches(name, 'idle')).placement;
    const neighbour = lab.tmux('split-window', '-dP', '-F', '#{pane_id}', '-t', pane, `cat > ${lab.dir}/${name}`);
    for (const id of [pane, neighbour]) lab.tmux('set-option', scope, '-t', id, 'synchronize-panes', 'on');
    lab.tmux('copy-mode', '-t', pane);
    await lab.ok('send', name, `only for this ${name}`, '--wait', '60s');
    await heard(lab, `only for this ${name}`);

    expect(lab.tmux('show-options', '-pv', '-t', pane, 'synchronize-panes')).toBe(scope === '-p' ? 'on' : '');
    lab.tmux('send-keys', '-t', pane, 'for both', 'Enter');
    await eventually(() => expect(lab.read(`../${name}`)).toBe('for both\n'));
  }
});
