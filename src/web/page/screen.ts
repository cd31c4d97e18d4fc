import { Terminal } from '@xterm/xterm';
import type { Screen } from '../../reports/live.ts';

const FONT_PX = { least: 10, most: 13 } as const;
/** The width of a monospaced character, over its font size, rounded up. */
const CELL_RATIO = 0.61;

adaptToPolicy();

/** An agent's screen, for looking at. It takes no keys. */
export class ScreenView {
  readonly #terminal: Terminal;

  constructor(private readonly box: HTMLElement) {
    const style = getComputedStyle(box);
    this.#terminal = new Terminal({
      disableStdin: true,
      scrollback: 0,
      fontFamily: style.fontFamily,
      theme: { background: style.backgroundColor, foreground: style.color },
      minimumContrastRatio: 3,
    });
    this.#terminal.attachCustomKeyEventHandler(() => false);
    this.#terminal.open(box);
  }

  show({ lines, width }: Screen): void {
    const fitting = Math.floor((2 * (this.box.clientWidth - 24)) / (width * CELL_RATIO)) / 2;
    this.#terminal.options.fontSize = Math.min(FONT_PX.most, Math.max(FONT_PX.least, fitting));
    this.#terminal.resize(width, Math.max(1, lines.length));
    // No cursor and no wrapping, then each row over the one before.
    const frame = `\x1b[?25l\x1b[?7l\x1b[H${lines.map((line) => `\x1b[2K${line}`).join('\r\n')}\x1b[J`;
    this.#terminal.write(frame);
  }

  dispose(): void {
    this.#terminal.dispose();
  }
}

/** xterm.js writes style elements and style attributes, and has no option for a nonce. This has the policy allow both. */
function adaptToPolicy(): void {
  const nonce = document.querySelector('script')?.nonce ?? '';
  const create = document.createElement.bind(document);
  document.createElement = (tag: string): HTMLElement => {
    const element = create(tag);
    if (tag === 'style') element.nonce = nonce;
    if (tag === 'span') element.setAttribute = setByProperty;
    return element;
  };
}

function setByProperty(this: HTMLElement, name: string, value: string): void {
  if (name === 'style') this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}
