import { shellQuote } from '../../src/system/shell.ts';

/** A script for a pane. It waits until its text shows, since a busy tmux drops what a program prints just as it ends. */
export function printAndExit(text: string, status: number): string {
  const word = shellQuote(text);
  return `echo ${word} >&2; until tmux capture-pane -p | grep -qF ${word}; do sleep 0.05; done; exit ${status}`;
}
