import { recent } from '../../system/recent.ts';
import { fileAt } from './files.ts';
import { parseJson } from './json.ts';
import { linesFrom } from './lines.ts';

interface Position<State> {
  inode: number;
  offset: number;
  state: State;
}

/** Folds a growing file of JSON lines into a state. Asked again, it reads only what was added since. */
export class Ledger<State> {
  readonly #readings = recent<Promise<Position<State> | null>>();

  /** Only lines that hold one of `marks` are parsed. The first reading leaves out all but the last `tailBytes`. */
  constructor(
    private readonly marks: readonly string[],
    private readonly start: () => State,
    private readonly add: (state: State, row: unknown, line: string) => void,
    private readonly tailBytes = Number.POSITIVE_INFINITY,
  ) {}

  async read(path: string | null): Promise<State> {
    if (path === null) return this.start();
    // Readers of one file take turns, and one that fails makes the next start over.
    const before = this.#readings.get(path)?.catch(() => null) ?? Promise.resolve(null);
    const reading = before.then((position) => this.#advance(path, position));
    this.#readings.set(path, reading);
    return (await reading)?.state ?? this.start();
  }

  async #advance(path: string, known: Position<State> | null): Promise<Position<State> | null> {
    const file = fileAt(path);
    if (!file) return null;
    const same = known?.inode === file.ino && known.offset <= file.size;
    const position = same
      ? known
      : { inode: file.ino, offset: Math.max(0, file.size - this.tailBytes), state: this.start() };
    if (position.offset === file.size) return position;

    for await (const { bytes: line, end } of linesFrom(path, position.offset, file.size)) {
      const text = this.marks.some((mark) => line.includes(mark)) && line.toString();
      if (text) this.add(position.state, parseJson(text), text);
      position.offset = end;
    }
    return position;
  }
}
