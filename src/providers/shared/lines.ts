import { openRecord } from './files.ts';

const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

interface Line {
  bytes: Buffer;
  /** Where the line starts in the file. */
  offset: number;
}

/** Empty until the file's first line is whole. */
export async function firstLine(path: string): Promise<string> {
  for await (const line of wholeLines(path)) return line.toString();
  return '';
}

/** The lines between two offsets, in order, without one that is still being written. */
export async function* wholeLines(path: string, start = 0, end = Number.POSITIVE_INFINITY): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  for await (let chunk of (await openRecord(path)).createReadStream({ start, end: end - 1 })) {
    for (let cut = chunk.indexOf(NEWLINE); cut >= 0; cut = chunk.indexOf(NEWLINE)) {
      yield Buffer.concat([...pieces, chunk.subarray(0, cut)]);
      pieces = [];
      chunk = chunk.subarray(cut + 1);
    }
    pieces.push(chunk);
  }
}

/** The lines between two offsets, last first. The first one yielded is empty, or is still being written. */
export async function* linesFromEnd(path: string, start: number, end: number): AsyncGenerator<Line> {
  const file = await openRecord(path);
  try {
    let pieces: Buffer[] = [];
    for (let position = end; position > start; ) {
      const length = Math.min(CHUNK_BYTES, position - start);
      position -= length;
      let { buffer: chunk } = await file.read(Buffer.alloc(length), 0, length, position);
      for (let cut = chunk.lastIndexOf(NEWLINE); cut >= 0; cut = chunk.lastIndexOf(NEWLINE)) {
        yield { bytes: Buffer.concat([chunk.subarray(cut + 1), ...pieces]), offset: position + cut + 1 };
        pieces = [];
        chunk = chunk.subarray(0, cut);
      }
      pieces.unshift(chunk);
    }
    yield { bytes: Buffer.concat(pieces), offset: start };
  } finally {
    await file.close();
  }
}
