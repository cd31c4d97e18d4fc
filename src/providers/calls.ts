import { basename } from 'node:path';
import type { Purpose } from './call-log/purpose.ts';
import type { Dialog } from './screens/reading.ts';
import { isObject, textAt } from './shared/json.ts';

/** A tool call that a program has recorded, and that has no result yet. A permission dialog is about one of these. */
export interface Call {
  id: string;
  /** For a shell tool, its command. */
  command?: string;
  /** Words by which a dialog for it is known: a command's description, a file's name, a tool's name. */
  subject?: string;
  /** The path or address that it acts on. */
  target?: string;
  /** The rest of its input, for a person to read. */
  details: string;
  /** Text that a person must see, such as a file's content. Where a dialog lacks it, `details` are added. */
  body?: string;
}

/** A tool call that has had its result. */
export interface FinishedCall {
  /** The same for the same call with the same result. */
  key: string;
  purpose: Purpose;
  startedAt: number;
  at: number;
  /** The call and its result, whole and with any secrets. Only one that repeats an earlier call has them. */
  words?: { call: string; result: string };
}

const PATH_KEYS = ['file_path', 'filePath', 'notebook_path', 'path', 'fileName'];

/** Reads a tool's input. Programs name their tools differently, but their fields much alike. */
export function callOf(id: string, tool: string, input: unknown): Call {
  const fields = Object.entries(isObject(input) ? input : { input });
  const command = textAt(input, 'command') ?? textAt(input, 'cmd');
  if (command !== undefined && !tool.includes('__')) {
    // Such as a folder to run in, or leave to run outside a sandbox.
    const others = fields.filter(
      ([key, value]) => !/^(command|cmd|description)$/.test(key) && (value === true || typeof value === 'string'),
    );
    const details = others.map(([key, value]) => `With ${key}: ${value}`).join('\n');
    return { id, command, subject: textAt(input, 'description'), details };
  }
  const path = PATH_KEYS.map((key) => textAt(input, key)).find(Boolean);
  const named = textAt(input, 'url') ?? (textAt(input, 'plan') && 'plan') ?? /(?<=__)(?!.*__).+/.exec(tool)?.[0];
  const lines = fields.map(([key, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
    return `${key}:${text?.includes('\n') ? '\n' : ' '}${text}`;
  });
  const texts = fields.flatMap(([, value]) => (typeof value === 'string' && value !== path ? [value] : []));
  const [body] = texts.toSorted((one, other) => other.length - one.length);
  return {
    id,
    body,
    target: path ?? textAt(input, 'url'),
    subject: path ? basename(path) : named,
    details: [tool, ...lines].join('\n'),
  };
}

/**
 * The dialog with what the screen has wrapped, altered or left out put back from the call that it is about.
 * A call counts only if it agrees with all that the screen shows, and no different call does.
 */
export function withCalls(dialog: Dialog, calls: readonly Call[]): Dialog {
  const known = { ...dialog, opening: calls[0]?.id ?? dialog.opening };
  // Text typed into a refusal takes away the label by which its dialog was known as a permission.
  if (dialog.kind !== 'permission' && dialog.kind !== 'other') return known;
  const [call, ...others] = calls.filter((each) => agrees(dialog, each));
  if (!call) return goesOn(dialog, calls) ? { ...known, partial: true } : known;
  if (others.some(({ command, details }) => command !== call.command || details !== call.details)) return known;

  const { text, command, partial } = dialog;
  const exact = command ? text.slice(0, command.start) + visible(call.command ?? '') + text.slice(command.end) : text;
  const shown = squashed(text);
  const lacks = partial || call.body?.split('\n').some((line) => !shown.includes(squashed(line)));
  const rest = lacks && call.details ? `\n\n${command ? '' : 'In full: '}${visible(call.details)}` : '';
  return { ...dialog, text: exact + rest, drawn: text, command: undefined, partial: undefined, opening: call.id };
}

function agrees(dialog: Dialog, { command, subject, target }: Call): boolean {
  const named = (): boolean =>
    Boolean(subject) && squashed(dialog.text + dialog.choices.map(({ label }) => label)).includes(squashed(subject));
  const shown = shownCommand(dialog);
  if (command === undefined) {
    const cutShort = dialog.partial && /\S*\/\S+$/.exec(dialog.text)?.[0];
    return shown === null && (named() || Boolean(cutShort && target?.startsWith(cutShort)));
  }
  if (shown === null) return false;
  if (shown === '') return named();
  return dialog.partial ? squashed(command).includes(shown) : squashed(command) === shown;
}

/** Whether the program may have cut a command short with no sign of it. */
function goesOn(dialog: Dialog, calls: readonly Call[]): boolean {
  const shown = shownCommand(dialog);
  return shown !== null && calls.some(({ command }) => command !== undefined && squashed(command).startsWith(shown));
}

function shownCommand({ text, command }: Dialog): string | null {
  return command ? squashed(text.slice(command.start, command.end)) : null;
}

/** Without all that a screen cannot be trusted to keep: spaces, line breaks and characters that draw nothing. */
export function squashed(text = ''): string {
  return text.replace(/[\s\p{Cc}\p{Cf}\p{M}\ufffd]/gu, '');
}

/** Characters that would hide or rearrange text are spelled out, since the shell gets them all the same. */
function visible(text: string): string {
  const code = (character: string): string => (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return text.replace(/(?![\n\t ])[\p{Cc}\p{Cf}\p{Z}]/gu, (character) => `<U+${code(character).padStart(4, '0')}>`);
}
