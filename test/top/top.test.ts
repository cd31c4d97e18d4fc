import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { shellLine } from '../../src/system/shell.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { HEREDOC, LINES } from '../support/awkward-commands.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { HOSTILE, seedCrowd, seedNight } from '../support/night.ts';
import { openQuickLab } from '../support/quick-lab.ts';

/** Runs top at 80×24 under a shell, in a pane that stands for a terminal outside tmux. */
function openTop(lab: Lab) {
  const top = shellLine(['env', '-u', 'TMUX', 'CI=true', process.execPath, ENTRY, 'top']);
  const script = `echo before; modes=$(stty -g); ${top}; echo "status $?"; [ "$modes" = "$(stty -g)" ] && echo restored; cat`;
  lab.tmux('new-session', '-d', '-s', 'viewer', '-x', '80', '-y', '24', 'sh', '-c', script);
  const screen = () => lab.tmux('capture-pane', '-p', '-t', 'viewer:');
  return {
    screen,
    keys: (...keys: string[]) => lab.tmux('send-keys', '-t', 'viewer:', ...keys),
    shows: (text: string | RegExp) => eventually(() => expect(screen()).toMatch(text)),
    format: (format: string) => lab.tmux('display', '-p', '-t', 'viewer:', format),
  };
}

test('top follows an agent, and its keys send, answer, attach, restart and stop', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  const top = openTop(lab);
  await top.shows('No agents yet');
  await lab.spawn('api');
  await top.shows(/›\s+api\s+idle/);

  top.keys('s', 'RUN:touch approved', 'Enter');
  await top.shows(/! api is waiting at a dialog.*›! api\s+blocked.*❯ 1\. Yes/s);
  // Enter alone picks nothing.
  top.keys('a');
  await top.shows('api asks');
  top.keys('Enter', '1');
  await top.shows('› 1. Yes');
  expect(lab.git('status', '--short')).toBe('');
  top.keys('Enter');
  await top.shows('The command finished.');
  expect(lab.git('status', '--short')).toBe('?? approved');

  top.keys('Enter');
  await eventually(() => expect(lab.tmux('list-clients', '-t', 'api')).not.toBe(''));
  top.keys('typed while attached');
  await eventually(async () => expect(await lab.screen('api')).toContain('❯ typed while attached'));
  top.keys('C-b', 'd');
  await top.shows(/›\s+api\s+draft/);

  // A paste is no command, and any key but y declines.
  lab.tmux('set-buffer', 'xy', ';', 'paste-buffer', '-p', '-t', 'viewer:');
  top.keys('x', 'Enter', 'r', 'y');
  await lab.reaches('api', 'idle', 2);
  expect((await lab.journal()).map(({ event }) => event)).not.toContain('stop');
  await top.shows('Restarted api.');
  top.keys('x', 'y');
  await top.shows(/api\s+stopped/);
  expect(await getAgent(lab.db, 'api')).toMatchObject({ wanted: 'stopped' });

  top.keys('q');
  await top.shows(/^before\n.*detached.*\nstatus 0\nrestored$/);
  expect(top.format('#{alternate_on} #{cursor_flag}')).toBe('0 1');
});

test('top stays whole with 200 agents, hostile titles and a window that changes size', { tags: 'rare' }, async () => {
  const lab = await openQuickLab();
  await seedNight(lab, HOSTILE);
  await seedCrowd(lab.db, 200);
  const top = openTop(lab);
  const isWhole = (rows: number) =>
    eventually(() => {
      const lines = top.screen().split('\n');
      expect([lines.length, lines[0], lines.at(-1)]).toEqual([
        rows - 1,
        expect.stringMatching(/^drover {2}145 working/),
        expect.stringMatching(/^Enter attach/),
      ]);
    });
  await isWhole(24);
  top.keys('G');
  await top.shows(/205 of 205.*›\s+crew-19-agent-10/s);

  for (const [columns, rows] of [
    [50, 12],
    [200, 50],
  ] as const) {
    lab.tmux('resize-window', '-t', 'viewer:', '-x', String(columns), '-y', String(rows));
    await isWhole(rows);
  }
  lab.tmux('resize-window', '-t', 'viewer:', '-x', '140', '-y', '30');
  top.keys('/', 'pdf billing', 'Enter');
  await top.shows(/›\s+billing-agent-1\s+working.*Render invoices as PDF<script>window.pwned/);
  expect(top.screen()).not.toContain('crew-');
  expect(top.format('#{pane_title}')).not.toBe('pwned');
  top.keys('?');
  await top.shows('Select the next agent that needs you.');

  top.keys('C-c');
  await top.shows(/before\n+status 0\nrestored$/);
});

test('inside tmux, attaching switches the client and leaves top running', { tags: 'rare' }, async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.spawn('api');
  lab.tmux('new-session', '-d', '-s', 'desk', process.execPath, ENTRY, 'top');
  lab.tmux(
    'new-session',
    '-d',
    '-s',
    'viewer',
    'env',
    '-u',
    'TMUX',
    'tmux',
    '-S',
    lab.env.DROVER_TMUX_SOCKET,
    'attach',
    '-t',
    'desk',
  );
  const shows = (text: string) =>
    eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', 'viewer:')).toContain(text));
  await shows('Enter attach');
  lab.tmux('send-keys', '-t', 'viewer:', 'Enter');
  await eventually(() => expect(lab.tmux('list-clients', '-t', 'api')).not.toBe(''));
  lab.tmux('send-keys', '-t', 'viewer:', 'C-b', 'L', '?');
  await shows('Select the next agent that needs you.');
});

test('top without a terminal names the command to use instead', async () => {
  const lab = await openLab();
  expect(await lab.run('top')).toMatchObject({ status: 2, stderr: expect.stringContaining('drover status') });
});

test('a dialog taller than the terminal keeps its indentation, and is approved only after its last page', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab({
    script: ({ toolResult }) =>
      toolResult === null ? { kind: 'run', command: HEREDOC } : { kind: 'say', text: 'Done.' },
  });
  await lab.spawn('api', '--permissions', 'ask', '--prompt', 'Go on');
  await lab.reaches('api', 'blocked');
  const top = openTop(lab);
  await top.shows(/api\s+blocked/);
  top.keys('a');
  await top.shows(/\n {4}line 1\n.*more lines/s);
  top.keys('1', 'Enter');
  await top.shows(/api asks\n {4}line \d\d\n/);
  top.keys(...Array(6).fill('Space'));
  await top.shows('line 70\n  E');
  expect(lab.git('status', '--short')).toBe('');
  top.keys('Enter');
  await eventually(() => expect(lab.read('tall.txt')).toBe(LINES));
});
