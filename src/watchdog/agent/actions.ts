import type { Dialog } from '../../providers/screens/reading.ts';
import type { NewEntry } from '../../store/journal.ts';

/** What is done in the same transaction that stores the decision, so that it happens exactly once. */
export type StoreAction =
  | { kind: 'relaunch'; entry: NewEntry; cutOff: boolean; model?: string }
  | { kind: 'retire'; state: 'stopped' | 'exited'; reason: string }
  /** A `nudge` is withdrawn if the agent gets going without it; the others are not. */
  | { kind: 'mail'; type: 'nudge' | 'resume' | 'refused' | 'commit'; text: string; aboutTask?: boolean }
  | { kind: 'withdraw'; type: 'nudge' | 'resume' | 'commit' }
  | { kind: 'tell-leader'; type: string; text: string; filed?: boolean }
  | { kind: 'take-task'; reason: string }
  /** Gives the task to a worker that has not gone in circles on it, and blocks it if there is none. */
  | { kind: 'pass-task'; reason: string }
  /** Does for the worker what its own `task block` would. */
  | { kind: 'block-task'; reason: string }
  /** Journals the entry with a quotation from `said`, which is cut only once its secrets are out. */
  | { kind: 'quote'; entry: NewEntry; said: string; next: string }
  /** With `once`, a person is notified only the first time that this is said of the task in hand, by any worker. */
  | { kind: 'journal'; entry: NewEntry; once?: string | undefined };

/** What is done at the pane after that transaction. Each reads the pane again first. */
export type PaneAction =
  /** With `typed`, it only finishes a paste that is under way. */
  | { kind: 'deliver'; only: 'all' | 'nudges' | 'typed' }
  /** Finds out what became of typed mail, and presses nothing. */
  | { kind: 'confirm' }
  /** Sends a draft, if it is still exactly `draft`, with `append` after it. */
  | { kind: 'enter'; draft: string; append?: string }
  | { kind: 'interrupt' }
  | { kind: 'choose'; dialog: Dialog; label: string }
  | { kind: 'cancel'; dialog: Dialog; key: string }
  /** Starts it again in a new conversation, with what it needs to go on. `why` completes "the last conversation …". */
  | { kind: 'renew'; entry: NewEntry; why: string };

export type Action = StoreAction | PaneAction;

const AT_PANE: readonly Action['kind'][] = ['deliver', 'confirm', 'enter', 'interrupt', 'choose', 'cancel', 'renew'];

export function isPaneAction(action: Action): action is PaneAction {
  return AT_PANE.includes(action.kind);
}
