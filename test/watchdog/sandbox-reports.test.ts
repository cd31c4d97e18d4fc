import { expect, test } from 'vitest';
import { takeReport } from '../../src/agents/sandbox/reports.ts';
import { getAgent } from '../../src/store/agents.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { openLab } from '../support/lab.ts';
import { seedAgent } from '../support/night.ts';

const NAME = 'api';

async function openSandboxed() {
  const lab = await openLab();
  await updateHost(lab.db, lab.home.host, { mode: 'stopped' });
  await seedAgent(lab.db, NAME, { host: lab.home.host, state: 'idle' });
  const report = async (kind, env = {}) => {
    const generation = String((await getAgent(lab.db, NAME)).generation);
    const identity = { DROVER_AGENT: NAME, DROVER_GENERATION: generation, DROVER_CONFINED: '1' };
    await takeReport(kind, 'hooks was replaced', { ...lab.env, ...identity, ...env });
  };
  const alerts = async () => (await lab.journal()).filter(({ alert }) => alert);
  return { lab, report, alerts };
}

test('a file that keeps being replaced restarts a sandbox twenty times an hour, and then a person is told', async () => {
  const { lab, report, alerts } = await openSandboxed();
  const history = { sandboxRenewals: [Date.now() - 3_700_000, ...Array(18).fill(Date.now())] };
  await lab.db.updateTable('agents').set({ history }).execute();
  await report('renew');
  await report('renew');
  const renewed = await getAgent(lab.db, NAME);
  expect(renewed).toMatchObject({ wanted: 'running', pending: 'launch', generation: 3 });
  expect([renewed.history.restarts, await alerts()]).toEqual([undefined, []]);

  await report('renew');
  expect(await getAgent(lab.db, NAME)).toMatchObject({ wanted: 'stopped', state: 'exited', generation: 3 });
  expect(await alerts()).toMatchObject([{ event: 'breaker', text: expect.stringContaining('hooks was replaced') }]);
});

test('only a current sandbox can ask for a restart, and an ended one can still alert', async () => {
  const { lab, report, alerts } = await openSandboxed();
  await expect(report('renew', { DROVER_CONFINED: '' })).rejects.toThrow('only the parent of a sandbox');
  await expect(report('renew', { DROVER_GENERATION: '0' })).rejects.toThrow('has replaced this one');
  await report('alert', { DROVER_GENERATION: '0' });
  expect(await getAgent(lab.db, NAME)).toMatchObject({ generation: 1, pending: null });
  expect(await alerts()).toMatchObject([{ event: 'sandbox', agent: NAME }]);
});
