import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { waitForState } from '../../src/reports/wait.ts';
import { updateAgent } from '../../src/store/agents.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { addMessage } from '../../src/store/messages.ts';
import { openAttempts } from '../../src/store/tasks.ts';
import { claimTasks } from '../../src/swarm/team/dispatch.ts';
import { openLab } from '../support/lab.ts';
import { storeTeam } from '../support/stored-team.ts';

/** This host's watchdog is stopped, and `t-agent-1` is idle on the host `box`. */
async function openWithFarWorker() {
  const lab = await openLab();
  const { host } = lab.home;
  const team = await storeTeam(lab, { spread: { clones: { [host]: lab.repo, box: '/clone' }, preferred: host } });
  await updateAgent(lab.db, { name: 't-agent-1', generation: 1 }, { host: 'box', wanted: 'running', state: 'idle' });
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  return { ctx, team };
}

test('no task is claimed for a worker whose host would not start it', async () => {
  const { ctx, team } = await openWithFarWorker();
  await team.task('one', { status: 'open' });
  for (const paused of [{ held: true }, { held: false, mode: 'observe-only' }, { mode: 'stopped' }]) {
    await updateHost(ctx.db, 'box', paused);
    expect(await claimTasks(ctx, 't', 1, () => true)).toBe(false);
  }
  await updateHost(ctx.db, 'box', { mode: 'on' });
  await claimTasks(ctx, 't', 1, () => true);
  expect(await openAttempts(ctx.db)).toMatchObject([{ task: 'one', agent: 't-agent-1' }]);
});

test("whether queued mail will start a turn depends on the agent's host, not on the one that waits", async () => {
  const { ctx } = await openWithFarWorker();
  await addMessage(ctx.db, { name: 't-agent-1', team: 't' }, { sender: 'user', type: 'message', text: 'hello' });
  await expect(waitForState(ctx, 't-agent-1', ['idle'], 1)).rejects.toMatchObject({ kind: 'timeout' });
  await updateHost(ctx.db, 'box', { held: true });
  expect(await waitForState(ctx, 't-agent-1', ['idle'], 1)).toMatchObject({ state: 'idle' });
});
