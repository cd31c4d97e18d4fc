import { expect, test } from 'vitest';
import { waitForState } from '../../src/reports/wait.ts';
import { updateAgent } from '../../src/store/agents.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { addMessage } from '../../src/store/messages.ts';
import { openLab } from '../support/lab.ts';
import { storeTeam } from '../support/stored-team.ts';

/** This host's watchdog is stopped, and `t-agent-1` is idle on the host `box`. */
async function openWithFarWorker() {
  const lab = await openLab();
  const { host } = lab.home;
  const { ctx } = await storeTeam(lab, {
    workers: 1,
    spread: { clones: { [host]: lab.repo, box: '/clone' }, preferred: host },
  });
  await updateAgent(lab.db, { name: 't-agent-1', generation: 1 }, { host: 'box', wanted: 'running', state: 'idle' });
  return { ctx };
}

test("whether queued mail will start a turn depends on the agent's host, not on the one that waits", async () => {
  const { ctx } = await openWithFarWorker();
  await addMessage(ctx.db, { name: 't-agent-1', team: 't' }, { sender: 'user', type: 'message', text: 'hello' });
  await expect(waitForState(ctx, 't-agent-1', ['idle'], 1)).rejects.toMatchObject({ kind: 'timeout' });
  await updateHost(ctx.db, 'box', { held: true });
  expect(await waitForState(ctx, 't-agent-1', ['idle'], 1)).toMatchObject({ state: 'idle' });
});
