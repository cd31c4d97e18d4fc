import { expect, test } from 'vitest';
import { eventually, openLab } from '../support/lab.ts';
import { FAILING_CHECK, loopingModel } from '../support/looping.ts';

const CHECK = 'sh check.sh';

test.each(['claude', 'codex'])(
  'a %s worker in a loop is told, renewed and parked, each within 15 repeats',
  async (provider) => {
    const { script, stretches } = loopingModel(CHECK);
    const lab = await openLab({ providers: [provider], script });
    lab.write('check.sh', FAILING_CHECK);
    lab.git('add', '.');
    lab.git('commit', '-m', 'Add the check');
    await lab.swarm(
      '- [ ] fix: Mend the check\n',
      '--agents',
      '1',
      '--no-leader',
      '--trust',
      '--permissions',
      'sandbox',
    );
    expect((await lab.drover(['swarm', 'wait', 't', '--timeout', '3m'])).status).toBe(1);

    const evidence = /`sh check.sh` gave ".*no module leftpad/;
    console.info(`${provider} ran it ${stretches.map(({ runs }) => runs).join(', ')} times`);
    expect(stretches).toMatchObject([
      { isNew: true, told: expect.stringContaining('Task fix') },
      { isNew: false, told: expect.stringMatching(evidence) },
      { isNew: true, told: expect.stringMatching(new RegExp(`Task fix[^]*${evidence.source}`)) },
    ]);
    expect(Math.max(...stretches.map(({ runs }) => runs))).toBeLessThanOrEqual(15);
    const { tasks } = await lab.json('swarm', 'status', 't');
    expect(tasks).toMatchObject([{ status: 'blocked', reason: expect.stringMatching(evidence) }]);
  },
);

test.each(['claude', 'codex', 'copilot', 'grok', 'gemini', 'opencode'])(
  'a loop of %s is broken under --on-stall recover',
  async (provider) => {
    const { script, stretches } = loopingModel(CHECK);
    const lab = await openLab({
      providers: [provider],
      script: (request) => (stretches.length < 2 ? script(request) : { kind: 'say', text: 'I will stop.' }),
    });
    lab.write('check.sh', FAILING_CHECK);
    await lab.spawn('a', '--trust', '--permissions', 'sandbox', '--on-stall', 'recover', '--prompt', 'Mend the check');
    await eventually(() => expect(stretches[1]?.told).toMatch(/`sh check.sh` gave ".*no module leftpad/), 180_000);
    console.info(`${provider} ran it ${stretches[0]?.runs} times`);
    expect(stretches[0]?.runs).toBeLessThanOrEqual(15);
    expect(await lab.journalled('loop')).toMatchObject({ alert: true });
  },
);
