import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { Observer } from '../../src/agents/observe/observer.ts';
import { confirmTyped } from '../../src/mail/confirm.ts';
import { getMessage, pendingMessages, updateMessages } from '../../src/store/messages.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

/** An idle agent with one message that is stored as pasted, and no watchdog. */
async function openWithPaste(changes) {
  const lab = await openQuickLab({ timings: { confirm: changes.confirm ?? '1h' } });
  await lab.ok('watchdog', 'stop');
  await lab.spawn('a');
  const agent = await lab.reaches('a', 'idle');
  const { id } = await lab.json('send', 'a', 'hello');
  const typing = { at: Date.now() - 10_000, generation: changes.generation, text: id, enters: changes.enters ?? 0 };
  const pasted = { status: 'unconfirmed', typing, pastes: changes.pastes };
  await updateMessages(lab.db, await pendingMessages(lab.db), ['queued'], pasted);
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  return { lab, id, handle: { ctx, agent, observer: new Observer(ctx) } };
}

test('a paste that is drawn just after a look is in the composer, and not delivered', async () => {
  const { lab, id, handle } = await openWithPaste({ generation: 1, pastes: 1 });
  const before = await handle.observer.look(handle.agent);
  lab.tmux('send-keys', '-t', '=a:', '-l', id);
  await eventually(async () => expect(await lab.screen('a')).toContain(id));
  vi.spyOn(handle.observer, 'look').mockResolvedValueOnce(before);
  expect(await confirmTyped(handle)).toBe(false);
});

test('a message whose third paste was lost to a crash is typed again', async () => {
  const { lab, handle } = await openWithPaste({ generation: 0, pastes: 3 });
  await confirmTyped(handle);
  expect(await pendingMessages(lab.db)).toMatchObject([{ status: 'queued' }]);
});

test('a paste whose Enter was swallowed, and that a person typed after and cleared, is typed again', async () => {
  const { lab, id, handle } = await openWithPaste({ generation: 1, pastes: 3, enters: 1, confirm: '1s' });
  lab.tmux('send-keys', '-t', '=a:', '-l', `${id} and half a thought of somebody else`);
  await eventually(async () => expect(await lab.screen('a')).toContain('somebody else'));
  expect(await confirmTyped(handle)).toBe(false);
  lab.tmux('send-keys', '-t', '=a:', 'C-u');
  await eventually(async () => expect(await confirmTyped(handle)).toBe(true));
  expect(await getMessage(lab.db, id)).toMatchObject({ status: 'queued' });
});

test('a paste that was lost to a crash is not typed again if its task has been taken away', async () => {
  const { lab, id, handle } = await openWithPaste({ generation: 0, pastes: 1 });
  await updateMessages(lab.db, [{ id }], ['unconfirmed'], { attempt: 1 });
  await confirmTyped(handle);
  expect(await getMessage(lab.db, id)).toMatchObject({ status: 'withdrawn' });
});
