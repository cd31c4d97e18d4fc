import type { Dialog } from '../../providers/screens/reading.ts';
import { getAgent } from '../../store/agents.ts';
import { lastEntry } from '../../store/journal.ts';
import { operating } from '../../store/operator.ts';
import type { Agent } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { atomically } from '../../store/transaction.ts';
import { waitFor } from '../../system/clock.ts';
import { DroverError } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';
import { isInUse, openToKeys, pressKeys } from '../../system/tmux/keys.ts';
import type { Context } from '../context.ts';
import { type AgentHandle, Observer } from '../observe/observer.ts';
import { markSeen } from '../state.ts';
import { wakeWatchdog } from '../wake.ts';
import { type Answered, holds, pickFor, type Reply } from './choices.ts';
import { dialogId, isSameDialog } from './identity.ts';
import { DialogKeys, dialogChanged, KEY_MS } from './keys.ts';

/** How long a program's screen and records may disagree about a dialog that is opening or closing. */
const OPENING_MS = 1500;

/** Limits an answer to the dialog of that id, or to one that holds that text. */
export interface Expected {
  id?: string | undefined;
  holding?: string | undefined;
}

/** The dialog that is showing. One that is only just opening is given a moment to be drawn and recorded. */
export async function currentDialog(ctx: Context, agent: Agent, observer = new Observer(ctx)): Promise<Dialog | null> {
  let dialog: Dialog | null = null;
  const isSettled = async (): Promise<boolean> => {
    const evidence = await observer.look(agent);
    dialog = evidence.kind === 'alive' ? evidence.reading.dialog : null;
    if (evidence.kind !== 'alive') return true;
    if (!dialog) return evidence.records.activity !== 'waiting' && evidence.reading.state !== 'blocked';
    const unrecorded = dialog.kind === 'permission' && evidence.source !== null && dialog.opening === undefined;
    return !unrecorded || (Date.now() - agent.since > OPENING_MS && agent.state === 'blocked');
  };
  await waitFor(isSettled, OPENING_MS, 50);
  return dialog;
}

/** A person's answer. */
export async function answerDialog(
  ctx: Context,
  name: string,
  reply: Reply,
  expected: Expected = {},
): Promise<Answered> {
  if (expected.holding !== undefined && oneLine(expected.holding) === '')
    throw new DroverError('usage', '--dialog is empty, so it would fit any dialog. Nothing was pressed.');
  const agent = await getAgent(ctx.db, name);
  if (isElsewhere(ctx.db, agent)) return ctx.ask(agent.host, 'answer', { name, ...reply, expected });
  const observer = new Observer(ctx);
  const answered = await lastEntry(ctx.db, name, 'answer');
  const dialog = await currentDialog(ctx, agent, observer);
  if (!dialog)
    throw new DroverError(
      'refused',
      `agent "${name}" is not at a dialog, so nothing was pressed.`,
      `See it: drover peek ${name}`,
    );
  if (expected.id !== undefined && (await dialogId(ctx.db, agent, dialog)) !== expected.id) throw dialogChanged(agent);
  if (expected.holding !== undefined && !holds(dialog, expected.holding)) throw dialogChanged(agent);
  const pick = pickFor(name, dialog, reply);
  const done = await operating(ctx.db, 'agents', name, async () => {
    // Of two answers at once, one is refused: its Enter would land on whatever the program asks next.
    if ((await lastEntry(ctx.db, name, 'answer')) !== answered) throw dialogChanged(agent);
    return new DialogKeys({ ctx, observer, agent }, dialog).answer(pick, 'a person');
  });
  if (done.ticked !== undefined) return done;
  // The next dialog can follow with no working screen between, and needs an alert of its own.
  await atomically(ctx.db, async (tx) => {
    const { state, history } = await getAgent(tx, name);
    if (state === 'blocked')
      await markSeen(tx, agent, 'answered', { since: Date.now(), history: { ...history, told: [] } });
  });
  await wakeWatchdog(ctx);
  return done;
}

/** The watchdog's own answer. It never waits for whoever else is answering, starting or stopping the agent. */
export function choose(handle: AgentHandle, dialog: Dialog, label: string): Promise<Answered> {
  const { ctx, agent } = handle;
  const busy = new DroverError(
    'refused',
    `agent "${agent.name}" is being answered, started or stopped by something else, so nothing was pressed.`,
  );
  const pick = { label, index: dialog.choices.findIndex((choice) => choice.label === label) };
  return operating(ctx.db, 'agents', agent.name, () => new DialogKeys(handle, dialog).answer(pick, 'drover'), busy);
}

/** Presses the program's cancel key, if a fresh look shows that same dialog. It picks no choice, so approves none. */
export function cancelDialog(handle: AgentHandle, dialog: Dialog, key: string): Promise<void> {
  const { ctx, agent } = handle;
  const keys = new DialogKeys(handle, dialog);
  // One of the program's own panels can have a clock in it.
  const isIt = (later: Dialog): boolean =>
    dialog.kind === 'other' ? later.kind === 'other' : isSameDialog(dialog, later);
  return operating(ctx.db, 'agents', agent.name, async () => {
    const tmux = ctx.tmux(agent.socket);
    const pane = (await keys.look(isIt))?.evidence.pane;
    if (!pane || isInUse(pane) || !(await openToKeys(tmux, pane))) return;
    if (await pressKeys(tmux, pane, key)) await waitFor(async () => (await keys.look(isIt)) === null, KEY_MS, 20);
  });
}
