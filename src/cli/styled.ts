import { type Terminal, terminalOf } from '../reports/terminal.ts';
import { describeStdout, writeOut } from '../system/stdio.ts';

/** Prints text that has colours of its own. `render` must have made whatever it quotes plain. */
export function printStyled(render: (terminal: Terminal) => string): void {
  writeOut(`${render(terminalOf(describeStdout()))}\n`);
}
