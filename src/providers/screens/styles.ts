/** A colour as 0xRRGGBB; null is the terminal's own. */
type Color = number | null;

export interface Style {
  bold: boolean;
  dim: boolean;
  italic: boolean;
  reverse: boolean;
  color: Color;
  background: Color;
}

export const PLAIN: Style = { bold: false, dim: false, italic: false, reverse: false, color: null, background: null };

export const STYLE_NAMES = ['bold', 'dim', 'italic', 'reverse', 'gray', 'red', 'colored'] as const;
export type StyleName = (typeof STYLE_NAMES)[number];

/** Colours are judged by hue, so that a rule holds across themes and colour depths. */
export function hasStyle(style: Style, name: StyleName): boolean {
  if (name !== 'gray' && name !== 'red' && name !== 'colored') return style[name];
  if (style.color === null) return false;
  const [red, green, blue] = [style.color >> 16, (style.color >> 8) & 255, style.color & 255];
  const colored = Math.max(red, green, blue) - Math.min(red, green, blue) > 32;
  if (name === 'colored') return colored;
  if (name === 'gray') return !colored && green > 56 && green < 200;
  return red - Math.max(green, blue) > 48 && green - blue < 40;
}

/** It stands for a grey's brightness, from 0 to 255. */
export function greenOf(color: number): number {
  return (color >> 8) & 255;
}

const SWITCHES: Record<number, Partial<Style>> = {
  0: PLAIN,
  1: { bold: true },
  2: { dim: true },
  3: { italic: true },
  7: { reverse: true },
  22: { bold: false, dim: false },
  23: { italic: false },
  27: { reverse: false },
  39: { color: null },
  49: { background: null },
};

/** Applies the parameters of one SGR sequence. */
export function applyCodes(before: Style, parameters: string): Style {
  const style = { ...before };
  const codes = parameters.split(';').map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 38) style.color = takeColor(codes);
    else if (code === 48) style.background = takeColor(codes);
    else if (code === 58) takeColor(codes);
    else if (code >= 30 && code <= 37) style.color = paletteColor(code - 30);
    else if (code >= 40 && code <= 47) style.background = paletteColor(code - 40);
    else if (code >= 90 && code <= 97) style.color = paletteColor(code - 82);
    else if (code >= 100 && code <= 107) style.background = paletteColor(code - 92);
    else Object.assign(style, SWITCHES[code]);
  }
  return style;
}

function takeColor(codes: number[]): number {
  if (codes.shift() === 5) return paletteColor(codes.shift() ?? 0);
  const [red = 0, green = 0, blue = 0] = codes.splice(0, 3);
  return rgb(red, green, blue);
}

/** Close to xterm's palette: 16 named colours, a 6×6×6 cube and a ramp of greys. */
function paletteColor(index: number): number {
  if (index >= 232) return 0x010101 * (8 + 10 * (index - 232));
  if (index >= 16) {
    const level = (step: number): number => (step % 6 === 0 ? 0 : 55 + 40 * (step % 6));
    return rgb(level(Math.floor((index - 16) / 36)), level(Math.floor((index - 16) / 6)), level(index - 16));
  }
  if (index === 7) return 0xc0c0c0;
  if (index === 8) return 0x808080;
  const full = index < 8 ? 205 : 255;
  return rgb(index & 1 ? full : 0, index & 2 ? full : 0, index & 4 ? full : 0);
}

function rgb(red: number, green: number, blue: number): number {
  return (red << 16) | (green << 8) | blue;
}
