// @module-tag long
import { expect, test } from 'vitest';
import { scriptedProviderConfig } from '../../src/testkit/scripted-agent/declaration.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { heard, SCRIPTED } from './helpers.ts';

test('two agents in one folder resume their own conversations, even when a resume fails once', async () => {
  const flaky = { ...scriptedProviderConfig(), command: ['./flaky'] };
  const lab = await openQuickLab({
    config: { providers: { scripted: flaky } },
    timings: { restartDelays: ['0s', '0s', '0s'] },
  });
  lab.write('flaky', `#!/bin/sh\nrm "fail-$DROVER_AGENT" 2>/dev/null && exit 1\nexec ${SCRIPTED} "$@"\n`, 0o755);
  await Promise.all(['one', 'two'].map((name) => lab.spawn(name, '--prompt', `SAY:I am ${name}`)));
  await Promise.all(['one', 'two'].map((name) => heard(lab, `I am ${name}`)));
  const [one, two] = await Promise.all([lab.reaches('one', 'idle'), lab.reaches('two', 'idle')]);

  lab.write('fail-one', '');
  await Promise.all([lab.kill('one'), lab.kill('two')]);
  expect(await lab.reaches('one', 'idle', 3)).toMatchObject({ conversation: one.conversation });
  expect(await lab.reaches('two', 'idle', 2)).toMatchObject({ conversation: two.conversation });
  expect(await lab.screen('one')).toContain('● I am one');
  expect(await lab.screen('two')).toContain('● I am two');
  expect([lab.timesHeard('SAY:I am one'), lab.timesHeard('SAY:I am two')]).toEqual([1, 1]);
});

test('an agent that is killed before its first turn gets its brief again', async () => {
  const lab = await openQuickLab({ trusted: false });
  expect(await lab.spawn('api', '--prompt', 'SAY:my brief', '--', '--ask-trust')).toContain('is blocked');
  await lab.kill('api');
  await lab.reaches('api', 'blocked', 2);
  expect(lab.model.requests).toEqual([]);
  await lab.ok('answer', 'api', 'yes');
  await heard(lab, 'my brief');
});

test('an agent that is spawned again in another folder takes neither its trust nor its prompt along', async () => {
  const lab = await openQuickLab({ trusted: false });
  await lab.spawn('api', '--trust', '--prompt', 'SAY:clear this folder', '--', '--ask-trust');
  await heard(lab, 'clear this folder');
  await lab.ok('stop', 'api');
  lab.write('../elsewhere/file', '');

  const moved = await lab.run('spawn', 'api', '--cwd', '../elsewhere');
  expect(moved.stderr).toMatch(/It is in .*elsewhere, with --permissions ask/);
  expect((await lab.reaches('api', 'blocked', 2)).spec).toMatchObject({ trust: false, prompt: null });
});

test('a spawn says when no watchdog will look after the agent', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  expect(await lab.run('spawn', 'api', '--provider', 'scripted')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('The watchdog is stopped'),
  });
});
