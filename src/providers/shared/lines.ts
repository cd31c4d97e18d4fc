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
  const pieces: Buffer[] = [];
  for await (const chunk of (await openRecord(path)).createReadStream()) {
    const cut = chunk.indexOf(NEWLINE);
    if (cut >= 0) return Buffer.concat([...pieces, chunk.subarray(0, cut)]).toString();
    pieces.push(chunk);
  }
  return '';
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
