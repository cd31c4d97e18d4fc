import type { SCREEN_STATES } from '../../store/schema.ts';

export type ScreenState = (typeof SCREEN_STATES)[number];

/** Why a turn failed: it may pass by itself, needs a login or money, or the conversation is too long. */
export type ErrorKind = 'passing' | 'auth' | 'credit' | 'context' | 'other';

/** One frame of a pane. Only `ansi` is always known: a saved capture has nothing else. */
export interface Capture {
  /** The output of `tmux capture-pane -p -e`. */
  ansi: string;
  title?: string;
  cursor?: { x: number; y: number; visible: boolean };
  width?: number;
}

export interface Dialog {
  /** `loop` is the program asking whether a model that repeats itself may go on. */
  kind: 'trust' | 'limit' | 'permission' | 'question' | 'loop' | 'other';
  /** What is asked, with its indentation and blank lines. It stays the same while the selection moves. */
  text: string;
  /** In screen order, without numbers or markers. Empty when they cannot be read. */
  choices: { label: string; selected: boolean; description?: string }[];
  /** Whether Up and Down, or Left and Right, move the selection. */
  layout: 'column' | 'row';
  /** The number of the first choice on show, in a list that has scrolled past 1. */
  first?: number;
  /** The key that ticks a box, where Enter does not. */
  tickKey?: string;
  /** What sends the ticked boxes, where the program has a key for that and draws no button. */
  button?: { label: string; key: string };
  /** Where it takes typed text. */
  field?: Field;
  /** Where in `text` the screen draws a shell command. */
  command?: { start: number; end: number };
  /** `text` is only a part of what is asked, so nothing may be approved. */
  partial?: true;
  /** What the screen shows, where the program's records have made `text` exact. */
  drawn?: string;
  /** Differs between two dialogs that ask the same thing, such as the id of the tool call. */
  opening?: string;
}

export interface Field {
  /** The index of the choice that takes the text; null in a dialog with no choices. */
  choice: number | null;
  /** The key that readies the field, where selecting its choice does not. */
  opens?: string;
  /** The choice can be made with no text too. */
  optional?: boolean;
  /** It is a plain prompt on the screen's last line, which may not echo what is typed. */
  line?: boolean;
}

/** What one frame says. */
export interface Reading {
  state: ScreenState;
  /** The name of the rule that decided. */
  rule: string;
  /** The text that the rule matched. */
  evidence: string;
  /** Text typed into the composer, without placeholders or suggestions; null when no composer takes keys. */
  composer: string | null;
  dialog: Dialog | null;
  /** A shell or subagent is running behind the composer. */
  background: boolean;
  /** The composer's vim mode, where that changes what a key does. Left out otherwise. */
  vim?: 'insert' | 'normal';
  /** When a usage cap ends, in epoch milliseconds. */
  resetsAt: number | null;
  errorKind: ErrorKind | null;
  /** The screen's text outside the composer, with spinners and timers removed: a change in it is progress. */
  content: string;
  /** The conversation above the live parts, as it is drawn. */
  transcript?: string;
}
