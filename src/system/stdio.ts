// Node's stdin and stdout streams take milliseconds to load, and a hook or a status bar pays that at every call.
// So the descriptors are used directly, and the streams only where those would not block.
import { fstatSync, readSync, writeSync } from 'node:fs';
import { EXIT, hasCode } from './errors.ts';

const CHUNK_BYTES = 64 * 1024;

/** Once some output has gone through the stream the rest must follow it there, to stay in order. */
let streaming = false;

/** A reader such as `head` may leave before the end. The command goes on, since its exit status must still be true. */
let writeFailed = (error: unknown): void => {
  if (!hasCode(error, 'EPIPE')) process.exit(EXIT.failed);
};

/** For a command that must clear up before it exits. */
export function onWriteFailure(handler: (error: unknown) => void): void {
  writeFailed = handler;
}

/** For a command that would otherwise print for ever. */
export function exitWithReader(): void {
  onWriteFailure((error) => process.exit(hasCode(error, 'EPIPE') ? 0 : EXIT.failed));
}

export function writeOut(text: string): void {
  let rest = Buffer.from(text);
  try {
    while (!streaming && rest.length > 0) rest = rest.subarray(writeSync(1, rest));
  } catch (error) {
    if (hasCode(error, 'EAGAIN')) stdoutStream();
    else writeFailed(error);
  }
  if (streaming) process.stdout.write(rest);
}

/** For code that needs a stream. */
export function stdoutStream(): NodeJS.WriteStream {
  if (!streaming) process.stdout.on('error', (error) => writeFailed(error));
  streaming = true;
  return process.stdout;
}

/** Whether stdout is a terminal, and how wide. */
export function describeStdout(): { isTTY?: boolean; columns?: number } {
  return fstatSync(1).isCharacterDevice() ? stdoutStream() : {};
}

/** All of stdin, or null if it is a terminal. */
export async function readPipedInput(): Promise<string | null> {
  if (fstatSync(0).isCharacterDevice() && process.stdin.isTTY) return null;
  const chunks: Buffer[] = [];
  try {
    do {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      chunks.push(chunk.subarray(0, readSync(0, chunk)));
    } while (chunks.at(-1)?.length);
  } catch (error) {
    if (!hasCode(error, 'EAGAIN')) throw error;
    for await (const chunk of process.stdin) chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
