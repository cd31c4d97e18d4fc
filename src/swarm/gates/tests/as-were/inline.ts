// Tests that are written in the same file as the code: Rust's test modules and doc tests, Python's and Vitest's.

/** A stretch of a file. It is the same one before and after a change if its key is. */
interface Piece {
  key: string;
  start: number;
  text: string;
  /** It documents the code beside it, so it comes and goes with that. */
  doc: boolean;
}

/** Comments, strings and characters, in which brackets mean nothing; and then brackets and semicolons. */
const TOKEN = /\/\/.*|\/\*[\s\S]*?\*\/|\br(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'|[{}[\]();]/gu;
const RUST_TEST =
  /^[ \t]*(?:#\[.*\]\s*)*?#\[(?:cfg\((?:all\()?test\b.*?|(?:\w+::)?test)\]\s*(?:#\[.*\]\s*|\/\/.*\s*)*(?:pub(?:\(.*?\))? |async )*((?:mod|fn|use|impl|struct|enum|const|static|macro_rules)\b[^{;(=]*)/gm;
const RUST_DOC = /(?:^[ \t]*\/\/[/!].*\n)+(?=(?:\s*#\[.*\n)*\s*(.*))/gm;
const PYTHON_DOC = /(?<=(?:^|\b(?:def|class) (\w+)[^"']*?:)\s*)r?("""|''')[\s\S]*?\2/g;
const IN_SOURCE = /^if \(import\.meta\.vitest\) \{\n[\s\S]*?^\}/gm;

export function mayHaveInlineTests(path: string): boolean {
  return /\.(rs|py|[cm]?[jt]sx?)$/.test(path);
}

/** The inline tests that a file has, without their layout, so that they are known again in another file. */
export function inlineTests(path: string, text: string): string[] {
  return piecesOf(path, text).map(squeezed);
}

/** The new code with the old inline tests. Those that are `moved` are in another file now, unchanged, and stay there. */
export function restoreInline(path: string, old: string, now: string, moved: ReadonlySet<string>): string {
  const olds = piecesOf(path, old);
  let [text, at] = ['', 0];
  for (const piece of piecesOf(path, now)) {
    const index = olds.findIndex(({ key }) => key === piece.key);
    const [was] = index < 0 ? [] : olds.splice(index, 1);
    text += now.slice(at, piece.start) + (was?.text ?? (piece.doc || moved.has(squeezed(piece)) ? piece.text : ''));
    at = piece.start + piece.text.length;
  }
  const dropped = olds.filter((piece) => !piece.doc && !moved.has(squeezed(piece)));
  return text + now.slice(at) + dropped.map((piece) => `\n${piece.text}\n`).join('');
}

function piecesOf(path: string, text: string): Piece[] {
  const find = (pattern: RegExp, doc: boolean): Piece[] =>
    [...text.matchAll(pattern)].map(({ 0: whole, 1: key = '', index }) => ({
      key: key.trim(),
      start: index,
      text: whole,
      doc,
    }));
  if (path.endsWith('.py'))
    return text.includes('>>>') ? find(PYTHON_DOC, true).filter((doc) => doc.text.includes('>>>')) : [];
  if (!path.endsWith('.rs')) return find(IN_SOURCE, false);
  const items = find(RUST_TEST, false).map((item) => ({
    ...item,
    text: wholeItem(text.slice(item.start), item.text.length),
  }));
  const docs = find(RUST_DOC, true)
    .filter((doc) => doc.text.includes('```'))
    .map((doc) => ({ ...doc, key: doc.text.trim().startsWith('//!') ? '//!' : `/// ${doc.key.split(/[(<{:=;]/)[0]}` }));
  // What lies inside a test module goes with it.
  let end = 0;
  return [...items, ...docs]
    .sort((a, b) => a.start - b.start)
    .filter((piece) => {
      if (piece.start < end) return false;
      end = piece.start + piece.text.length;
      return true;
    });
}

/** A Rust item, up to its closing brace or its semicolon. Its head ends at `from`. */
function wholeItem(text: string, from: number): string {
  let depth = 0;
  for (const { 0: token, index } of text.slice(from).matchAll(TOKEN)) {
    if ('{[('.includes(token)) depth++;
    if ('}])'.includes(token)) depth--;
    const end = from + index + 1;
    if (depth === 0 && (token === ';' || (token === '}' && text[end] !== ';'))) return text.slice(0, end);
  }
  return text;
}

function squeezed({ text }: Piece): string {
  return text.replace(/\s+/g, '');
}
