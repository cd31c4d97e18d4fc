import { messageOf } from '../../system/errors.ts';
import { contentOf } from './content.ts';
import { errorKindOf } from './error-kind.ts';
import type { Layout, Question } from './layout.ts';
import type { Capture, Dialog, ErrorKind, Field, Reading, ScreenState } from './reading.ts';
import { type Match, type Region, rowsOf, type Screen, search } from './regions.ts';
import { resetTime } from './reset-time.ts';
import { parseRows, type Row, textOf } from './rows.ts';

/** How to read one program's screens. */
export interface ScreenReader {
  layout(rows: readonly Row[]): Layout;
  /** The first that matches decides. */
  rules: readonly Rule[];
  /** Signs of a shell or subagent running behind the composer. */
  background: readonly Match[];
  /** Signs of a vim mode: `insert` where the interrupt key first only leaves it, `normal` where it drops a paste. */
  vim?: { insert?: Match; normal?: Match };
  /** The choices that take typed text, by their labels. */
  fields?: readonly ({ label: RegExp } & Pick<Field, 'opens' | 'optional'>)[];
  /** Finds the model's reasoning in the status rows, where a change of it is progress. */
  heading?: RegExp;
  /** The program has no known composer, so `idle` cannot wait for one. */
  composerless?: boolean;
}

export interface Rule extends Match {
  name: string;
  state: ScreenState;
  /** Must match too. */
  and?: Match;
  unless?: Match;
  /** The kind of the dialog that is showing. */
  dialog?: Dialog['kind'];
  /** Left out, it is judged from the matched text. */
  errorKind?: ErrorKind;
  /** Where a cap's reset time is written, when not in `region`. */
  resetIn?: readonly Region[];
}

/** A dialog of this kind, at which the agent waits. The rule is named after the kind. */
export function dialogRule(kind: Dialog['kind'], test: Match & Pick<Rule, 'and'>): Rule {
  return { name: kind, state: 'blocked', dialog: kind, ...test };
}

const UNKNOWN: Reading = {
  state: 'unknown',
  rule: 'no-match',
  evidence: '',
  composer: null,
  dialog: null,
  background: false,
  resetsAt: null,
  errorKind: null,
  content: '',
};

/** Reads one frame. It never throws. A reset time is worked out as if its message were first seen at `now`. */
export function readScreen(reader: ScreenReader, capture: Capture, now: number): Reading {
  try {
    const rows = parseRows(capture.ansi);
    return judge(reader, { capture, rows, layout: reader.layout(rows) }, now);
  } catch (error) {
    return { ...UNKNOWN, rule: 'reader-failed', evidence: messageOf(error) };
  }
}

function judge(reader: ScreenReader, screen: Screen, now: number): Reading {
  const { composer, dialog } = screen.layout;
  const vim = (['insert', 'normal'] as const).find(
    (mode) => reader.vim?.[mode] && search(screen, reader.vim[mode]) !== null,
  );
  const seen: Reading = {
    ...UNKNOWN,
    ...(vim && { vim }),
    dialog: dialog && named(reader, dialog, 'other'),
    background: reader.background.some((match) => search(screen, match) !== null),
    content: contentOf(screen.layout, reader.heading),
    transcript: textOf(screen.layout.transcript),
  };
  for (const rule of reader.rules) {
    const evidence = evidenceFor(rule, screen);
    if (evidence === null || (rule.state === 'idle' && !mayBeIdle(reader, screen.layout))) continue;
    // An empty composer beside a dialog, or any on a screen in doubt, is not one to type into.
    const atDialog = dialog !== null || rule.state === 'blocked';
    const takesKeys = rule.state !== 'unknown' && !(atDialog && composer?.text === '');
    return {
      ...seen,
      state: rule.state,
      rule: rule.name,
      evidence,
      composer: composer && takesKeys ? composer.text : null,
      dialog: dialog && named(reader, dialog, rule.dialog ?? 'other'),
      resetsAt: rule.state === 'capped' ? resetOf(rule, screen, now) : null,
      errorKind: rule.errorKind ?? (rule.state === 'errored' ? errorKindOf(evidence) : null),
    };
  }
  return seen;
}

function named(reader: ScreenReader, { partial, ...question }: Question, kind: Dialog['kind']): Dialog {
  const fields = (reader.fields ?? []).map(({ label, ...how }): Field => {
    return { choice: question.choices.findLastIndex((choice) => label.test(choice.label)), ...how };
  });
  const open = kind === 'question' && question.choices.length === 0;
  const field = open ? { choice: null } : fields.find(({ choice }) => choice !== -1);
  // The other kinds approve nothing that a model wrote.
  const approves = kind === 'permission' || kind === 'other';
  return { kind, ...question, ...(field && { field }), ...(partial && approves && { partial }) };
}

function evidenceFor(rule: Rule, screen: Screen): string | null {
  const evidence = search(screen, rule);
  if (evidence === null || (rule.and && search(screen, rule.and) === null)) return null;
  return rule.unless && search(screen, rule.unless) !== null ? null : evidence;
}

/** Keys are sent to an idle screen, so no rule, built in or configured, can waive this. */
function mayBeIdle(reader: ScreenReader, { composer, dialog }: Layout): boolean {
  return dialog === null && (composer ? composer.text === '' : reader.composerless === true);
}

function resetOf(rule: Rule, screen: Screen, now: number): number | null {
  const times = (rule.resetIn ?? [rule.region]).map((region) => resetTime(textOf(rowsOf(screen, region)), now));
  return times.find((time) => time !== null) ?? null;
}
