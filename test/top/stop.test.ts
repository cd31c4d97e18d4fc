import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import * as halt from '../../src/agents/lifecycle/halt.ts';
import { readHerd } from '../../src/reports/herd.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { Session } from '../../src/top/session.ts';
import { openLab } from '../support/lab.ts';
import { seedAgent } from '../support/night.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { stepTeam } from '../support/stored-team.ts';

test('a stop that leaves a process alive is shown as a failure', async () => {
  // No process that a test can start outlives SIGKILL.
  vi.spyOn(halt, 'endAgentProcesses').mockResolvedValue({ survivors: [4242], spared: [] });
  const lab = await openLab();
  await updateHost(lab.db, lab.home.host, { mode: 'stopped' });
  const stopped = { wanted: 'stopped', state: 'stopped' };
  await seedAgent(lab.db, 'api', { host: lab.home.host, socket: lab.env.DROVER_TMUX_SOCKET, ...stopped });
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  const session = new Session(ctx, await readHerd(ctx), { draw() {}, quit() {}, attach: async () => '' });
  for (const sequence of 'xy') session.press({ sequence });
  await session.finish();
  expect(session.notice).toMatchObject({ failed: true, text: expect.stringContaining('would not end: 4242') });
});

test('a team that is shut down meanwhile is shown with its unfinished tasks', async () => {
  const lab = await openQuickLab();
  const { ctx } = await stepTeam(lab, ['a'], { workers: 1 });
  const session = new Session(ctx, await readHerd(ctx), { draw() {}, quit() {}, attach: async () => '' });
  await lab.ok('swarm', 'shutdown', 't');
  await session.refresh();
  expect(session.herd.needs).toMatchObject([{ kind: 'unfinished', command: 'drover swarm resume t' }]);
});
