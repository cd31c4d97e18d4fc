import { createHash } from 'node:crypto';
import { withCalls } from '../../providers/calls.ts';
import type { Provider, RecordSource, Records } from '../../providers/provider.ts';
import type { Dialog, Reading } from '../../providers/screens/reading.ts';
import { eventsWith } from '../../store/events.ts';
import type { Agent, Db } from '../../store/schema.ts';

// What makes a dialog the one that a person saw, and no other.

/** A prompt's own countdown, at the start of a sentence or a bracket on its last line. */
const COUNTDOWN =
  /(?<=(?:^|[([]|[.?!] )(?:abort|auto-?|cancel|continu|den|retry|timing out|times? out)[\w-]* in )\d+(?= ?s)/i;

/** The reading, with its dialog made exact and told from others like it by the program's records. */
export async function withRecords(
  reading: Reading,
  provider: Provider,
  source: RecordSource,
  { progress }: Records,
): Promise<Reading> {
  const { dialog } = reading;
  if (!dialog) return reading;
  if (!provider.readCalls) return { ...reading, dialog: { ...dialog, opening: progress ?? dialog.opening } };
  return { ...reading, dialog: withCalls(dialog, await provider.readCalls(source)) };
}

/** Tells one dialog from any that asks something else, offers other choices, or was opened at another time. */
export async function dialogId(db: Db, agent: Agent, dialog: Dialog): Promise<string> {
  const closed = await lastClosed(db, agent, dialog);
  const identity = [agent.generation, closed, dialog.opening, steady(dialog.text), labelsOf(dialog)];
  return createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 16);
}

/** Whether a later look shows the same dialog. A program may record a call a moment after it has drawn the dialog. */
export function isSameDialog(earlier: Dialog, later: Dialog): boolean {
  return asksTheSame(earlier, later) && labelsOf(earlier) === labelsOf(later);
}

/** The same, whatever has been typed into its choices. */
export function asksTheSame(earlier: Dialog, later: Dialog): boolean {
  if (earlier.opening !== undefined && earlier.opening !== later.opening) return false;
  return steady(earlier.text) === steady(earlier.drawn === undefined ? (later.drawn ?? later.text) : later.text);
}

/**
 * The journal's newest sign that a dialog went away: an answer, a dismissal, or any other state. A program with no
 * records can ask the same thing twice, so each of these ends every id that was given out before it.
 */
async function lastClosed(db: Db, { name }: Agent, { drawn }: Dialog): Promise<number | undefined> {
  // A dialog that was matched to a recorded call needs no states, which can be stored after it has opened.
  const states = drawn === undefined ? ['state' as const] : [];
  const entry = await db
    .selectFrom('journal')
    .select('seq')
    .where('agent', '=', name)
    .where('event', 'in', [...eventsWith('closesDialog'), ...states])
    .where((where) => where.or([where('event', '!=', 'state'), where('text', 'not like', 'blocked%')]))
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  return entry?.seq;
}

function steady(text: string): string {
  const last = text.lastIndexOf('\n') + 1;
  return /\?|\[y\/n\]/i.test(text.slice(last)) && !/["'`$]/.test(text.slice(last))
    ? text.slice(0, last) + text.slice(last).replace(COUNTDOWN, '')
    : text;
}

function labelsOf({ choices }: Dialog): string {
  return choices.map(({ label }) => label).join('\n');
}
