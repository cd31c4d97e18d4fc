import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Dialog } from '../providers/screens/reading.ts';
import { getAgent, updateAgent } from '../store/agents.ts';
import { aboutAgent, lastEntry, record } from '../store/journal.ts';
import { operating } from '../store/operator.ts';
import type { Agent, Db } from '../store/schema.ts';
import { isElsewhere } from '../store/sharing.ts';
import { atomically } from '../store/transaction.ts';
import { waitFor } from '../system/clock.ts';
import { DroverError } from '../system/errors.ts';
import { oneLine } from '../system/text.ts';
import { isInUse, openToKeys, pressKeys } from '../system/tmux/keys.ts';
import type { Context } from './context.ts';
import type { Sight } from './evidence.ts';
import { Observer } from './observer.ts';
import { wakeWatchdog } from './wake.ts';

/** How long a program is given to draw the effect of one key. */
const KEY_MS = 3000;
/** Claude Code ignores keys for the first 0.2 s of a dialog, so that typing ahead cannot answer it. */
const DEAF_MS = 400;
const MOVES = { column: ['Up', 'Down'], row: ['Left', 'Right'] } as const;

/**
 * Tells one dialog from any that asks something else, offers other choices or comes from another launch. A program may
 * ask the same thing twice, so each answer also ends every id that was given out before it.
 */
export async function dialogId(db: Db, { name, generation }: Agent, { text, choices }: Dialog): Promise<string> {
  const answered = await lastEntry(db, name, 'answer');
  const identity = JSON.stringify([generation, answered, text, choices.map(({ label }) => label)]);
  return createHash('sha256').update(identity).digest('hex').slice(0, 16);
}

/**
 * A person's answer. `expected` limits it to the dialog of that id, or to one that holds that text.
 * Returns the label that was picked.
 */
export async function answerDialog(
  ctx: Context,
  name: string,
  label: string,
  expected: { id?: string; holding?: string } = {},
): Promise<string> {
  if (expected.holding !== undefined && oneLine(expected.holding) === '')
    throw new DroverError('usage', '--dialog is empty, so it would fit any dialog. Nothing was pressed.');
  const agent = await getAgent(ctx.db, name);
  if (isElsewhere(ctx.db, agent)) return ctx.ask(agent.host, 'answer', { name, label, expected });
  const observer = new Observer(ctx);
  const evidence = await observer.look(agent);
  const dialog = evidence.kind === 'alive' ? evidence.reading.dialog : null;
  if (!dialog)
    throw new DroverError(
      'refused',
      `agent "${name}" is not at a dialog, so nothing was pressed.`,
      `See it: drover peek ${name}`,
    );
  if (expected.id !== undefined && (await dialogId(ctx.db, agent, dialog)) !== expected.id) throw changed(agent);
  if (!oneLine(dialog.text).includes(oneLine(expected.holding ?? ''))) throw changed(agent);
  const picked = findChoice(agent, dialog, label);
  await choose(ctx, observer, agent, dialog, picked, 'a person');
  // The next dialog can follow with no working screen between, and needs an alert of its own.
  await atomically(ctx.db, async (tx) => {
    const { state, history } = await getAgent(tx, name);
    if (state === 'blocked') await updateAgent(tx, agent, { since: Date.now(), history: { ...history, told: [] } });
  });
  await wakeWatchdog(ctx);
  return picked;
}

/** Of two answers at once, one is refused: its Enter would land on whatever the program asks next. */
export function choose(...request: Parameters<typeof pressChoice>): Promise<void> {
  const [ctx, , { name }] = request;
  const busy = new DroverError(
    'refused',
    `agent "${name}" is being answered, started or stopped by something else, so nothing was pressed.`,
    `See it: drover peek ${name}`,
  );
  return operating(ctx.db, 'agents', name, () => pressChoice(...request), busy);
}

/** Presses the program's cancel key, if a fresh look shows a dialog of that kind. It picks no choice, so approves none. */
export function cancelDialog(
  ctx: Context,
  observer: Observer,
  agent: Agent,
  { dialog, key }: { dialog: Dialog; key: string },
): Promise<void> {
  const look = async (): Promise<Sight | null> => {
    const sight = await observer.look(agent);
    return sight.kind === 'alive' && !sight.intruder && sight.reading.dialog?.kind === dialog.kind ? sight : null;
  };
  return operating(ctx.db, 'agents', agent.name, async () => {
    const tmux = ctx.tmux(agent.socket);
    const sight = await look();
    if (!sight || isInUse(sight.pane) || !(await openToKeys(tmux, sight.pane))) return;
    if (await pressKeys(tmux, sight.pane, key)) await waitFor(async () => (await look()) === null, KEY_MS, 20);
  });
}

/**
 * Moves the selection to `label` one key at a time, and presses Enter once a fresh look shows it selected.
 * It stops, and throws, as soon as the screen shows anything but that same dialog.
 */
async function pressChoice(
  ctx: Context,
  observer: Observer,
  agent: Agent,
  dialog: Dialog,
  label: string,
  by: string,
): Promise<void> {
  const labels = dialog.choices.map((choice) => choice.label);
  const target = labels.indexOf(label);
  const look = async (): Promise<{ sight: Sight; at: number } | null> => {
    const sight = await observer.look(agent);
    if (sight.kind !== 'alive' || sight.intruder) return null;
    const now = sight.reading.dialog;
    if (now?.text !== dialog.text || now.choices.map((choice) => choice.label).join('\n') !== labels.join('\n'))
      return null;
    return { sight, at: now.choices.findIndex((choice) => choice.selected) };
  };
  const press = async ({ pane }: Sight, key: string): Promise<void> => {
    const tmux = ctx.tmux(agent.socket);
    if ((await openToKeys(tmux, pane)) && (await pressKeys(tmux, pane, key))) return;
    throw new DroverError(
      'refused',
      `the pane of "${agent.name}" is not taking keys; it may be in copy mode.`,
      attachHint(agent),
    );
  };

  await sleep(DEAF_MS);
  let seen = await look();
  for (let moves = 0; seen && seen.at !== target; moves++) {
    const from = seen.at;
    if (from < 0 || moves > labels.length)
      throw new DroverError('failed', 'drover cannot tell which choice is selected.', attachHint(agent));
    await press(seen.sight, MOVES[dialog.layout][from < target ? 1 : 0]);
    seen = await waitFor(async () => look().then((next) => next?.at !== from && next), KEY_MS, 20);
  }
  if (!seen) throw changed(agent);
  await record(ctx.db, aboutAgent(agent), {
    event: 'answer',
    text: `${by} chose "${label}"`,
    detail: { dialog: dialog.text },
  });
  seen = await look();
  if (seen?.at !== target) throw changed(agent);
  await press(seen.sight, 'Enter');
  // The same question can come twice in a row, so Enter is never pressed again, and new records count as an effect.
  const { progress } = seen.sight.records;
  const taken = async (): Promise<boolean> => {
    const now = await look();
    return now === null || now.sight.records.progress !== progress;
  };
  if (await waitFor(taken, KEY_MS, 20)) return;
  throw new DroverError(
    'failed',
    `"${label}" was pressed, but "${agent.name}" still shows the dialog.`,
    attachHint(agent),
  );
}

/** The whole label, or a start that only one label has. "Yes" never picks "Yes, and don't ask again" beside it. */
function findChoice(agent: Agent, dialog: Dialog, wanted: string): string {
  const fold = (text: string): string => oneLine(text).toLowerCase().replaceAll('’', "'");
  const labels = dialog.choices.map(({ label }) => label);
  const exact = labels.filter((label) => fold(label) === fold(wanted));
  const [match, ...others] = exact.length > 0 ? exact : labels.filter((label) => fold(label).startsWith(fold(wanted)));
  if (match !== undefined && others.length === 0 && fold(wanted) !== '') return match;
  if (labels.length === 0)
    throw new DroverError('failed', "drover cannot read this dialog's choices.", attachHint(agent));
  const problem = match === undefined ? 'is not a choice' : 'fits more than one choice';
  throw new DroverError('usage', `${JSON.stringify(wanted)} ${problem}. The choices are:`, ...labels);
}

function changed(agent: Agent): DroverError {
  return new DroverError(
    'refused',
    `agent "${agent.name}" is no longer at that dialog, so it was not answered.`,
    `See it: drover peek ${agent.name}`,
  );
}

function attachHint(agent: Agent): string {
  return `Answer it yourself: drover attach ${agent.name}`;
}
