import { digestOf } from '../../system/digest.ts';
import type { Declaration } from '../config-schema.ts';
import type { WindowReading } from '../quota.ts';
import type { Marks, Usage, UsageBatch } from '../usage.ts';
import { fileAt, openRecord } from './files.ts';
import { numberAt, parseJson, textAt, timeAt } from './json.ts';
import { linesFrom } from './lines.ts';

/** Bounds the memory of a long reading, and how long its transactions keep other writers waiting. */
const BATCH = 500;

const STAMP_BYTES = 1024;

/** No turn uses more, so a larger number is damage. */
const MAX_TOKENS = 1e10;

/** A record with no id of its own is known by its place. */
export type Found = Omit<Usage, 'id'> & { id: string | undefined };

/** How one program's transcripts record usage. */
export interface UsageFormat {
  /** Only lines that hold one of these are parsed. */
  signs: readonly string[];
  /** `memory` is the file's own, and is stored with the place where its reading ends. */
  read(row: unknown, memory: Record<string, string>): Found | Found[] | null;
  windows?(row: unknown, memory: Record<string, string>): WindowReading[];
}

/** The usage that has been added to a transcript of JSON lines since its mark. */
export async function* usageIn(path: string | null, marks: Marks, format: UsageFormat): AsyncGenerator<UsageBatch> {
  const file = path === null ? null : fileAt(path);
  if (path === null || !file?.isFile()) return;
  const known = marks[path];
  if ((known?.offset ?? 0) === file.size) return;
  const isSame = known && known.offset < file.size && known.stamp === (await stampAt(path, known.offset));
  const mark = isSame ? known : { offset: 0 };

  const memory = { ...known?.memory };
  let { offset } = mark;
  let usage: Usage[] = [];
  let windows: WindowReading[] = [];
  const batch = async (): Promise<UsageBatch> => {
    const reached = { offset, stamp: await stampAt(path, offset), memory: { ...memory } };
    return { usage, windows, marks: { [path]: reached } };
  };
  for await (const { bytes, end } of linesFrom(path, offset, file.size)) {
    const row = format.signs.some((sign) => bytes.includes(sign)) && parseJson(bytes.toString());
    const found = row ? format.read(row, memory) : null;
    if (row && format.windows) windows.push(...format.windows(row, memory));
    for (const each of [found || []].flat()) usage.push({ ...each, id: each.id || `${path} ${offset} ${each.at}` });
    offset = end;
    if (usage.length < BATCH) continue;
    yield batch();
    [usage, windows] = [[], []];
  }
  if (offset !== mark.offset) yield batch();
}

/** What comes just before a mark shows whether the file has been written anew, which may keep its inode. */
async function stampAt(path: string, offset: number): Promise<string> {
  const file = await openRecord(path);
  const length = Math.min(offset, STAMP_BYTES);
  const { buffer } = await file.read(Buffer.alloc(length), 0, length, offset - length).finally(() => file.close());
  return digestOf(buffer.toString('latin1')).slice(0, 12);
}

/** The format of a program that the config file declares. */
export function declaredFormat(fields: NonNullable<Declaration['usage']>): UsageFormat {
  const { at, id = '', model = '', input, cached = '', cacheWrites = '', output } = fields;
  return {
    signs: [`"${input.split('.').at(-1)}"`],
    read(row) {
      if (numberAt(row, input) === undefined) return null;
      const epoch = numberAt(row, at);
      return {
        id: textAt(row, id),
        // As milliseconds, a smaller number would be before 1974.
        at: epoch === undefined ? timeAt(row, at) : epoch < 1e11 ? epoch * 1000 : epoch,
        model: textAt(row, model),
        input: tokensAt(row, input),
        cached: tokensAt(row, cached),
        cacheWrites: tokensAt(row, cacheWrites),
        output: tokensAt(row, output),
      };
    },
  };
}

/** The sum of the counts at these paths. One that is missing, negative or absurd counts as 0. */
export function tokensAt(value: unknown, ...paths: string[]): number {
  const counts = paths.map((path) => numberAt(value, path) ?? 0);
  return counts.reduce((sum, count) => sum + (count > 0 && count <= MAX_TOKENS ? Math.ceil(count) : 0), 0);
}
