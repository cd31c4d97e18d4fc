const WIDE = /[\p{Emoji_Presentation}\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u;

/** Breaks text into rows of at most `width` cells, at spaces where it can. Control characters become spaces. */
export function wrap(text: string, width: number): string[] {
  return text.split('\n').flatMap((line) => wrapLine(line.replace(/\p{Cc}/gu, ' '), width));
}

export function cellsOf(text: string): number {
  let cells = 0;
  for (const character of text) cells += WIDE.test(character) ? 2 : 1;
  return cells;
}

function wrapLine(line: string, width: number): string[] {
  const rows: string[] = [];
  let row = '';
  let cells = 0;
  for (const character of line) {
    if (cells + cellsOf(character) > width) {
      const cut = row.lastIndexOf(' ') + 1 || row.length;
      rows.push(row.slice(0, cut));
      row = row.slice(cut);
      cells = cellsOf(row);
    }
    row += character;
    cells += cellsOf(character);
  }
  return [...rows, row];
}
