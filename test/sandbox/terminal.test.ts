import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findOwned, isAlive } from '../../src/system/processes.ts';
import { DROVER, heard, openTerminal } from '../lifecycle/helpers.ts';
import { eventually, openLab } from '../support/lab.ts';

const PROGRAM = `
process.on('SIGINT', () => console.log('interrupted'));
process.stdout.on('resize', () => console.log('width', process.stdout.columns));
process.on('SIGTERM', () => setTimeout(() => (fs.writeFileSync('tidied', ''), process.exit()), 200));
setInterval(() => {}, 1000);
console.log('up');`;

test('any program gets Ctrl-C and its size, and time to tidy up when it is stopped', async () => {
  const lab = await openLab({ timings: { stop: '30s' } });
  await lab.spawn('a', '--provider', 'generic', '--permissions', 'sandbox', '--', 'node', '-e', PROGRAM);
  const shows = (text) => eventually(async () => expect(await lab.screen('a')).toContain(text));
  await shows('up');
  lab.tmux('send-keys', '-t', 'a', 'C-c');
  await shows('interrupted');
  lab.tmux('resize-window', '-t', 'a', '-x', '101');
  await shows('width 101');
  await lab.ok('stop', 'a');
  expect(existsSync(join(lab.repo, 'tidied'))).toBe(true);
});

test('a killed agent takes its whole sandbox with it, and comes back in its conversation', async () => {
  const lab = await openLab();
  await lab.spawn('a', '--permissions', 'sandbox', '--prompt', 'RUN:env -i setsid sleep 600 & touch started');
  await eventually(() => lab.read('started'));
  const { conversation, placement } = await lab.reaches('a', 'idle');
  const processes = findOwned(placement.process, `${lab.home.id}:a:`);
  await lab.kill('a');
  expect(await lab.reaches('a', 'idle', 2)).toMatchObject({ conversation });
  expect(processes.length).toBeGreaterThan(4);
  expect(processes.filter(isAlive)).toEqual([]);
  await lab.ok('send', 'a', 'Still there?');
  await heard(lab, 'Still there?');
});

test("on a person's terminal it passes its status on, and cannot type at their shell", async () => {
  const lab = await openLab();
  const terminal = await openTerminal(lab);
  lab.write('type.pl', 'my $key = "x"; ioctl(STDIN, 0x5412, $key) or print "refused: $!\\n"; exit 7;');
  terminal.type(`${DROVER} spawn --provider generic --permissions sandbox -- perl type.pl; echo "status $?"`);
  await terminal.shows('status 7');
  expect(terminal.screen()).toContain('refused: Operation not permitted');
});
