import { expect, test } from 'vitest';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import type { Script } from '../../src/testkit/model/script.ts';
import { eventually, openLab } from '../support/lab.ts';

const PROVIDERS = ['claude', 'codex'];
const BUILD = 'sh build.sh';

test.each(PROVIDERS)('%s resumes exactly once after a cap with a near reset', async (provider) => {
  let resetsAt = 0;
  const script: Script = () => {
    // On a whole minute, since a screen shows no seconds, and may be read before the program's records are written.
    resetsAt ||= Math.ceil((Date.now() + 6000) / 60_000) * 60_000;
    return Date.now() < resetsAt ? { kind: 'cap', resetsAt } : { kind: 'say', text: 'Resumed.' };
  };
  const lab = await openLab({ providers: [provider], script, subscription: true, timings: { capGrace: '2s' } });
  await lab.spawn('a');
  await lab.ok('send', 'a', 'Do the work');
  await eventually(() => expect(lab.model.requests.length).toBeGreaterThan(1), 120_000);
  await lab.journalled('recovered');

  const states = (await lab.journal()).map(({ detail }) => detail?.state);
  expect(states).toContain('capped');
  expect(lab.model.requests.map(({ newest }) => newest)).toEqual([
    expect.stringContaining('Do the work'),
    expect.stringContaining('continue.'),
  ]);
  // Claude Code must not go on a second time by itself.
  expect(await lab.screen('a')).not.toContain('Continuing automatically');
  expect(await lab.status('a')).toMatchObject({ state: 'idle', generation: 1 });
});

test.each(PROVIDERS)(
  '%s: a hung API is recovered, a silent build is not touched, a tmux crash loses nothing',
  async (provider) => {
    let hangs = 1;
    const script: Script = (request) => {
      if (!request.input.includes('Do the work')) return keywordScript(request);
      return hangs-- > 0 ? { kind: 'hang' } : { kind: 'say', text: 'Recovered.' };
    };
    const lab = await openLab({ providers: [provider], script });
    lab.write('build.sh', 'touch started; while [ ! -e built ]; do :; done\n');
    const flags = ['--on-stall', 'recover', '--permissions', 'edits', '--allow', BUILD];
    await Promise.all([lab.spawn('hung', ...flags, '--stall', '8s'), lab.spawn('builder', ...flags, '--stall', '5s')]);
    await lab.ok('send', 'builder', `RUN:${BUILD}`);
    await eventually(() => lab.read('started'));
    await lab.ok('send', 'hung', 'Do the work');

    await lab.journalled('stalled', 'hung');
    lab.write('built', '');
    await eventually(async () => expect(await lab.screen('hung')).toContain('Recovered.'));
    const before = [await lab.reaches('hung', 'idle', 1), await lab.reaches('builder', 'idle', 1)];
    expect((await lab.journal({ agent: 'builder' })).filter(({ event }) => /stalled|interrupt/.test(event))).toEqual(
      [],
    );

    await lab.connected();
    process.kill(Number(lab.tmux('display', '-p', '#{pid}')), 'SIGKILL');
    for (const [{ name, conversation }, earlier] of [
      [before[0], 'Do the work'],
      [before[1], BUILD],
    ]) {
      expect(await lab.reaches(name, 'idle', 2)).toMatchObject({ conversation });
      await lab.ok('send', name, `SAY:back ${name}`, '--wait', '60s');
      const request = await eventually(
        () => lab.model.requests.find(({ newest }) => newest.includes(`back ${name}`)) ?? expect.fail(),
      );
      expect(request.history.map(({ text }) => text).join()).toContain(earlier);
    }
  },
);
