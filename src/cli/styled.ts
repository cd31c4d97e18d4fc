import { type Terminal, terminalOf } from '../reports/terminal.ts';

/** Prints text that has colours of its own. `render` must have made whatever it quotes plain. */
export function printStyled(render: (terminal: Terminal) => string): void {
  process.stdout.write(`${render(terminalOf(process.stdout))}\n`);
}
