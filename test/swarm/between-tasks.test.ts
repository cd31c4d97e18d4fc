import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { Observer } from '../../src/agents/observe/observer.ts';
import { deliverMail } from '../../src/mail/deliver.ts';
import { getMessage, updateMessages } from '../../src/store/messages.ts';
import { openAttempts } from '../../src/store/tasks.ts';
import { getTeam } from '../../src/store/teams.ts';
import { claimTasks, startAttempt } from '../../src/swarm/team/dispatch.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('no message starts a turn while the worktree is cleared for a task', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.swarm('- [ ] one: Do it\n', '--agents', '1', '--no-leader');
  const agent = await lab.reaches('t-agent-1', 'idle');
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  const { id } = await lab.json('send', agent.name, 'hello');
  const claim = () => claimTasks(ctx, 't', 1, () => true);
  const deliver = async () => {
    await deliverMail({ ctx, agent, observer: new Observer(ctx) }, (message) => message.id === id);
    return (await getMessage(lab.db, id)).status;
  };

  await updateMessages(lab.db, [{ id }], ['queued'], { status: 'unconfirmed' });
  expect(await claim()).toBe(false);
  await updateMessages(lab.db, [{ id }], ['unconfirmed'], { status: 'queued' });
  expect(await claim()).toBe(true);
  expect(await deliver()).toBe('queued');

  const [attempt] = await openAttempts(lab.db, { team: 't' });
  await startAttempt(ctx, await getTeam(lab.db, 't'), attempt);
  await eventually(async () => expect(await deliver()).toBe('delivered'));
});
