import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { pendingMessages, updateMessages } from '../../src/store/messages.ts';
import { shellLine } from '../../src/system/shell.ts';
import { recorder } from '../lifecycle/helpers.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

const LISTENER = 'while read -r line; do echo "$line" >> ../heard; case $line in *crash*) exit 1;; esac; done';

test('a program with no records gets each message once, whether the watchdog dies before the paste or the Enter', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab({ timings: { confirm: '1s' } });
  await lab.ok('watchdog', 'stop');
  await lab.spawn('a', '--provider', 'generic', '--', 'sh', '-c', LISTENER);
  const heard = () => lab.read('../heard').match(/(?<=\] )\w+/g);

  // What a watchdog leaves when it is killed between storing a paste and making it.
  await lab.ok('send', 'a', 'first');
  const typing = { at: Date.now(), generation: 1, text: 'first', enters: 0 };
  await updateMessages(lab.db, await pendingMessages(lab.db), ['queued'], { status: 'unconfirmed', typing, pastes: 1 });
  await lab.ok('watchdog', 'start');
  await eventually(() => expect(heard()).toEqual(['first']));

  const watchdog = await lab.watchdog();
  const sent = lab.ok('send', 'a', 'second', '--wait', '60s');
  await eventually(async () => expect(await lab.screen('a')).toContain('second'));
  process.kill(watchdog, 'SIGKILL');
  await sent;

  // A message that the program died of has arrived.
  await lab.ok('send', 'a', 'crash', '--wait', '60s');
  // The echo of a question is no dialog.
  await lab.ok('send', 'a', 'last, is it? (y/n)', '--wait', '60s');
  await eventually(() => expect(heard()).toEqual(['first', 'second', 'crash', 'last']));
  expect(await lab.status('a')).toMatchObject({ generation: 2 });
});

test('a Claude that keeps no records is sent nothing twice, and is tried again after a logout', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab({ timings: { confirm: '2500ms' } });
  const program = fileURLToPath(new URL('../lifecycle/stand-in.mjs', import.meta.url));
  const { PATH } = recorder(lab, 'claude', shellLine(['exec', process.execPath, program]));
  await lab.drover(['spawn', 'a', '--tick', '1s'], { env: { PATH, HEARD: join(lab.dir, 'heard') } });

  await lab.ok('send', 'a', 'glimpsed', '--wait', '60s');
  await lab.ok('send', 'a', 'UNSHOWN');
  expect(await lab.journalled('unconfirmed')).toMatchObject({ alert: true });

  const loggedOut = lab.write('../heard.out', '');
  await lab.ok('send', 'a', 'work');
  await lab.journalled('account');
  rmSync(loggedOut);
  await lab.journalled('recovered');
  expect(lab.read('../heard').match(/(?<=user\] )\w+/g)).toEqual(['glimpsed', 'UNSHOWN', 'work']);
});
