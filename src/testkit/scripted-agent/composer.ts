const LONG_PASTE = { characters: 800, lines: 4 };

/** The text being typed. A long paste shows as a placeholder and is deleted as one piece. */
export class Composer {
  private pieces: { text: string; shown: string }[] = [];
  private longPastes = 0;

  get shown(): string {
    return this.pieces.map((piece) => piece.shown).join('');
  }

  type(text: string): void {
    for (const character of text) this.pieces.push({ text: character, shown: character });
  }

  paste(text: string): void {
    const lines = text.split('\n').length;
    if (text.length < LONG_PASTE.characters && lines < LONG_PASTE.lines) this.type(text);
    else this.pieces.push({ text, shown: `[Pasted text #${++this.longPastes}]` });
  }

  backspace(): void {
    this.pieces.pop();
  }

  /** Empties the composer and returns what it held. */
  take(): string {
    const text = this.pieces.map((piece) => piece.text).join('');
    this.pieces = [];
    return text;
  }
}
