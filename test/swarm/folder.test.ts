import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { record } from '../../src/store/journal.ts';
import { addMessage } from '../../src/store/messages.ts';
import { writeFolder } from '../../src/swarm/team/folder.ts';
import { folderDuty } from '../../src/watchdog/duties/folders.ts';
import { readWorld } from '../../src/watchdog/world.ts';
import { openLab } from '../support/lab.ts';
import { storeTeam } from '../support/stored-team.ts';

test('each entry and message is written once, on one line, whatever was lost of the folder', async () => {
  const lab = await openLab();
  const team = await storeTeam(lab, { workers: 1 });
  const { ctx } = team;
  const files = () => ['watchdog.log', 'inbox/agent-1.jsonl', 'shared/incidents.log'].map(team.read);
  await writeFolder(ctx, 't');

  const about = { host: lab.home.host, team: 't', agent: 't-agent-1' };
  await record(lab.db, about, { event: 'stalled', text: 'two\nlines \x1b]0;title\x07', alert: true });
  await addMessage(lab.db, { name: 't-agent-1', team: 't' }, { sender: 't-leader', type: 'help', text: 'é\n{' });

  const cursor = team.read('.written');
  await writeFolder(ctx, 't');
  const written = files();
  expect(written[0]).toMatch(/\n\d{4}-\S+Z agent-1 stalled: two lines\n$/);
  expect(JSON.parse(written[1])).toMatchObject({ from: 'leader', to: 'agent-1', payload: { message: 'é\n{' } });
  expect(JSON.parse(written[2])).toMatchObject({ type: 'stalled', agent: 'agent-1' });

  // As after a crash between writing the lines and noting that.
  lab.write(join(team.dir, '.written'), cursor);
  await writeFolder(ctx, 't');
  expect(files()).toEqual(written);
  rmSync(team.dir, { recursive: true });
  await writeFolder(ctx, 't');
  expect(files()).toEqual(written);
});

test("the watchdog writes a team's folder only when something about that team has changed", async () => {
  const lab = await openLab();
  const team = await storeTeam(lab, { workers: 1 });
  const { ctx } = team;
  const duty = folderDuty(ctx);
  const writes = async () => {
    rmSync(join(team.dir, 'team.json'), { force: true });
    await duty.run(await readWorld(ctx.db, lab.home.host));
    return existsSync(join(team.dir, 'team.json'));
  };
  expect([await writes(), await writes()]).toEqual([true, false]);
  await record(lab.db, { host: lab.home.host, team: 'other' }, { event: 'state', text: 'idle' });
  expect(await writes()).toBe(false);
  await record(lab.db, { host: lab.home.host, team: 't' }, { event: 'state', text: 'idle' });
  expect([await writes(), await writes()]).toEqual([true, false]);
  await addMessage(lab.db, { name: 't-agent-1', team: 't' }, { sender: 'user', type: 'help', text: 'hello' });
  expect([await writes(), await writes()]).toEqual([true, false]);
});

test('detect-verify-cmd prints a command that --verify-cmd takes, and refuses a folder that is not there', async () => {
  const lab = await openLab();
  mkdirSync(join(lab.repo, 'empty'));
  lab.write('package.json', '\ufeff{"scripts": {"test": "vitest"}}');
  lab.write('pnpm-lock.yaml', '');
  expect(await lab.ok('swarm', 'detect-verify-cmd')).toBe('pnpm test\n');
  expect(await lab.ok('swarm', 'detect-verify-cmd', 'empty')).toBe(':\n');
  expect((await lab.run('swarm', 'detect-verify-cmd', 'missing')).status).toBe(2);
});
