import { expect, test } from 'vitest';
import { processTable } from '../../src/system/process-table.ts';
import { family, isAlive } from '../../src/system/processes.ts';
import { heard, openShell } from '../lifecycle/helpers.ts';
import { eventually, openLab } from '../support/lab.ts';

async function startByHand(provider, command) {
  const lab = await openLab({ providers: [provider] });
  const shell = await openShell(lab, 'work');
  shell.type(`${command} 'Please SAY:before adoption'`);
  await eventually(() => expect(lab.timesHeard('before adoption'), shell.screen()).toBe(1), 120_000);
  return lab;
}

test.each([
  ['claude', 'claude'],
  ['codex', 'codex --no-daemon'],
  ['copilot', 'copilot -i'],
  ['grok', 'grok'],
  ['gemini', 'gemini --session-id 11111111-2222-4333-8444-555555555555 -i'],
])('%s, started by hand in a shell, is adopted, gets mail and keeps its conversation', async (provider, command) => {
  const lab = await startByHand(provider, command);
  await eventually(async () => expect((await lab.json('adopt', '--all', '--dry-run')).adopted[0].resumes).toBe(true));
  const { adopted } = await lab.json('adopt', '--all');
  expect(adopted).toMatchObject([{ name: 'work', provider, cwd: lab.repo, resumes: true }]);
  await lab.ok('send', 'work', 'SAY:after adoption', '--wait', '60s');
  await heard(lab, 'SAY:after adoption');
  await lab.reaches('work', 'idle');

  await lab.ok('restart', 'work');
  await lab.ok('send', 'work', 'SAY:after the restart', '--wait', '60s');
  await heard(lab, 'SAY:after the restart');
  expect(
    lab.model.requests
      .at(-1)
      .history.map(({ text }) => text)
      .join(),
  ).toMatch(/before adoption.*after adoption/s);
  expect(lab.timesHeard('SAY:before adoption')).toBe(1);
});

test("a Codex on the shared daemon gets mail, and stopping it spares the user's other sessions", async () => {
  const lab = await startByHand('codex', 'codex');
  expect(await lab.json('adopt', 'work', '--name', 'work')).toMatchObject({ restart: null, conversation: null });
  await lab.ok('send', 'work', 'SAY:after adoption', '--wait', '60s');
  await heard(lab, 'SAY:after adoption');
  const { placement } = await lab.reaches('work', 'idle');
  const daemon = family(placement.process, processTable.all()).filter(({ pid }) =>
    processTable.argv(pid).includes('app-server'),
  );
  expect(daemon).not.toEqual([]);
  await lab.ok('stop', 'work');
  expect(isAlive(placement.process)).toBe(false);
  expect(daemon.every(isAlive)).toBe(true);
});
