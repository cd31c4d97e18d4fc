import { openRecord } from './files.ts';

const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

interface Line {
  bytes: Buffer;
  /** Where the line starts in the file. */
  offset: number;
}

interface WholeLine {
  bytes: Buffer;
  /** Where the next line starts. */
  end: number;
}

/** A longer line is given as empty, so that no record can take all the memory. The largest message fits, escaped. */
export const MAX_LINE_BYTES = 32 * 1024 * 1024;

/** Empty until the file's first line is whole. */
export async function firstLine(path: string): Promise<string> {
  for await (const { bytes } of linesFrom(path, 0, Number.POSITIVE_INFINITY)) return bytes.toString();
  return '';
}

/**
 * The lines between two offsets, in order, each with the offset to go on from. One that is still being written is left
 * out, unless it is too long already: then the next reading need not pass it again, and takes its rest for a broken line.
 */
export async function* linesFrom(path: string, start: number, end: number): AsyncGenerator<WholeLine> {
  let pieces: Buffer[] = [];
  let [lineStart, position] = [start, start];
  const isTooLong = (): boolean => position - lineStart > MAX_LINE_BYTES;
  for await (let chunk of (await openRecord(path)).createReadStream({ start, end: end - 1 })) {
    for (let cut = chunk.indexOf(NEWLINE); cut >= 0; cut = chunk.indexOf(NEWLINE)) {
      position += cut + 1;
      yield { bytes: Buffer.concat(isTooLong() ? [] : [...pieces, chunk.subarray(0, cut)]), end: position };
      [pieces, lineStart] = [[], position];
      chunk = chunk.subarray(cut + 1);
    }
    position += chunk.length;
    if (isTooLong()) pieces = [];
    else pieces.push(chunk);
  }
  if (isTooLong()) yield { bytes: Buffer.alloc(0), end: position };
}

/** The lines between two offsets, last first. The first one yielded is empty, or is still being written. */
export async function* linesFromEnd(path: string, start: number, end: number): AsyncGenerator<Line> {
  const file = await openRecord(path);
  try {
    let pieces: Buffer[] = [];
    let lineEnd = end;
    const lineAt = (offset: number, parts: Buffer[]): Line => ({
      bytes: Buffer.concat(lineEnd - offset > MAX_LINE_BYTES ? [] : parts),
      offset,
    });
    for (let position = end; position > start; ) {
      const length = Math.min(CHUNK_BYTES, position - start);
      position -= length;
      let { buffer: chunk } = await file.read(Buffer.alloc(length), 0, length, position);
      for (let cut = chunk.lastIndexOf(NEWLINE); cut >= 0; cut = chunk.lastIndexOf(NEWLINE)) {
        yield lineAt(position + cut + 1, [chunk.subarray(cut + 1), ...pieces]);
        [pieces, lineEnd] = [[], position + cut];
        chunk = chunk.subarray(0, cut);
      }
      if (lineEnd - position > MAX_LINE_BYTES) pieces = [];
      else pieces.unshift(chunk);
    }
    yield lineAt(start, pieces);
  } finally {
    await file.close();
  }
}
