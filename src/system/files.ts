import {
  appendFileSync,
  closeSync,
  type Dirent,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  promises,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { DroverError, hasCode, messageOf, nullOn, orNull } from './errors.ts';
import { run } from './run.ts';

const MB = 1024 * 1024;
const MAX_INPUT_BYTES = 5 * MB;

/** Makes a folder, which `fill` furnishes, unless it exists. Of several processes that try, all see one whole folder. */
export function makeFolderOnce(path: string, fill: (draft: string) => void): void {
  if (isDirectory(path)) return;
  const draft = `${path}.${process.pid}.tmp`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true, mode: 0o700 });
  try {
    fill(draft);
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!isDirectory(path)) throw error;
  }
}

/** `rm -rf`, also where a tool has made folders read-only, as Go does with its modules. */
export async function removeFolder(path: string): Promise<void> {
  try {
    await promises.rm(path, { recursive: true, force: true });
  } catch {
    await run('chmod', ['-R', 'u+rwX', path]).catch(() => {});
    await promises.rm(path, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Copies a folder whole, with its links as they are, to a path where there is nothing yet. */
export async function copyFolder(from: string, to: string): Promise<void> {
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  const { status, stderr } = await run('cp', ['-RPp', from, to]);
  if (status !== 0) throw new DroverError('failed', `${from} could not be copied: ${stderr.trim()}`);
}

/** Whether `path` is `folder` or lies below it. Both are absolute, and links are not followed. */
export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** The path without symbolic links, as far as it exists. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

/** Replaces one of drover's own files whole, so that a reader never sees half of it. */
export function writeWhole(path: string, content: string, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, content, { mode });
  renameSync(draft, path);
}

/** Appends the lines that are not at the file's end already, as they are if a crash came between writing and noting it. */
export function appendNewLines(path: string, lines: readonly string[]): void {
  const file = openSync(path, 'a+', 0o600);
  try {
    const { size } = fstatSync(file);
    const tail = Buffer.alloc(Math.min(size, Buffer.byteLength(lines.join('\n')) + 1));
    readSync(file, tail, 0, tail.length, size - tail.length);
    const present = new Set(tail.toString().split('\n'));
    const text = lines.flatMap((line) => (present.has(line) ? [] : `${line}\n`)).join('');
    if (text !== '') appendFileSync(file, size === 0 || tail.at(-1) === 0x0a ? text : `\n${text}`);
  } finally {
    closeSync(file);
  }
}

export function readIfExists(path: string): string | null {
  return nullOn(['ENOENT', 'ENOTDIR'], () => readBytes(path, Number.POSITIVE_INFINITY).toString());
}

/** Reads a plain file of up to `most` bytes. A pipe or a device may never end, so it is read only up to the limit on input. */
function readBytes(path: string, most: number, name = `file ${path}`): Buffer {
  const file = openSync(path, 'r');
  try {
    const stats = fstatSync(file);
    if (stats.isFile() && stats.size <= most) return readFileSync(file);
    const bytes = Buffer.allocUnsafe(MAX_INPUT_BYTES + 1);
    for (let size = 0; size < bytes.length; ) {
      const count = readSync(file, bytes, size, bytes.length - size, null);
      if (count === 0) return bytes.subarray(0, size);
      size += count;
    }
    throw tooLarge(name, MAX_INPUT_BYTES);
  } finally {
    closeSync(file);
  }
}

/** Changes whenever the file is written or replaced. Null if it cannot be seen. */
export function stampOf(path: string): string | null {
  const file = orNull(() => statSync(path));
  return file && `${file.ino} ${file.size} ${file.mtimeMs} ${file.ctimeMs}`;
}

export function isDirectory(path: string): boolean {
  return orNull(() => statSync(path).isDirectory()) ?? false;
}

/** None for a folder that is missing or cannot be read. */
export function entriesOf(folder: string): Dirent[] {
  return orNull(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Reads a file that a person wrote, in UTF-8 or in UTF-16 with its byte order mark, with any line ending. `what` names it in errors. */
export function readUserFile(path: string, what: string): string {
  const name = `${what} ${path}`;
  let bytes: Buffer;
  try {
    bytes = readBytes(path, MAX_INPUT_BYTES, name);
  } catch (error) {
    if (error instanceof DroverError) throw error;
    if (hasCode(error, 'ENOENT')) throw unreadable(name, 'there is no such file');
    throw unreadable(name, hasCode(error, 'EISDIR') ? 'it is a folder' : messageOf(error));
  }
  return decodeUserText(bytes, name);
}

/** `readUserFile`, for standard input. */
export async function readUserInput(what: string): Promise<string> {
  return decodeUserText(await readInput(what, MAX_INPUT_BYTES), `${what} from standard input`);
}

/** A message is often another program's output, such as a diff, so a byte that is not UTF-8 is replaced and not refused. */
export async function readMessageInput(): Promise<string> {
  const bytes = await readInput('message', MAX_INPUT_BYTES, "Put it in a file, and send the file's path.");
  return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8').decode(bytes);
}

/** All of standard input. It is refused as soon as it passes `most` bytes, since it may never end. */
export async function readInput(what: string, most: number, ...hints: string[]): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > most) throw tooLarge(`${what} from standard input`, most, ...hints);
  }
  return Buffer.concat(chunks);
}

function decodeUserText(bytes: Buffer, name: string): string {
  const text = orNull(() => new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes));
  if (text === null || text.includes('\0'))
    throw unreadable(name, 'it is not UTF-8, nor UTF-16 with a byte order mark. Save it as UTF-8');
  return text.replace(/\r\n?/g, '\n');
}

export function tooLarge(name: string, most: number, ...hints: string[]): DroverError {
  return unreadable(name, `it is larger than ${most / MB} MB`, ...hints);
}

function unreadable(name: string, why: string, ...hints: string[]): DroverError {
  return new DroverError('usage', `cannot read the ${name}: ${why}.`, ...hints);
}
