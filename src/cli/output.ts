import { type Terminal, terminalOf } from '../reports/terminal.ts';
import { plainText } from '../system/text.ts';

export interface JsonOption {
  json?: boolean;
}

/** A result, on stdout. What it quotes of screens, messages and titles cannot control the terminal. */
export function print(text: string): void {
  if (text !== '') process.stdout.write(`${plainText(text)}\n`);
}

/** Prints text that has colours of its own. `render` must have made whatever it quotes plain. */
export function printStyled(render: (terminal: Terminal) => string): void {
  process.stdout.write(`${render(terminalOf(process.stdout))}\n`);
}

/** Progress or a warning, on stderr. */
export function notice(text: string): void {
  process.stderr.write(`${plainText(text)}\n`);
}

export function noticeIfLocked({ locked }: { locked?: true }): void {
  if (locked) notice('drover: another process keeps the store locked, so the newest requests may not be counted.');
}

/** Prints a result that may be too long to hold, no faster than it is read. It stops when the reader has gone. */
export async function printPieces(pieces: Iterable<string> | AsyncIterable<string>): Promise<void> {
  for await (const piece of pieces) {
    if (await new Promise((failed) => process.stdout.write(plainText(piece), failed))) return;
  }
}

/** Prints `value` on one line under `--json`, and `text` otherwise. */
export function report(options: JsonOption, value: unknown, text: string): void {
  print(options.json ? toJson(value) : text);
}

export function toJson(value: unknown): string {
  // JSON leaves these control characters as they are, and a terminal acts on some.
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escaped);
}

export function hasTerminal(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}

/** Rows in aligned columns. The last column is not padded. */
export function columns(rows: readonly (readonly string[])[]): string {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const line = (row: readonly string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}
