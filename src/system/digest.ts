import { createHash } from 'node:crypto';
import { createReadStream, type PathLike } from 'node:fs';

/** The SHA-256 of a file of any size, in hex. */
export async function digestFile(path: PathLike): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex');
}

/** The SHA-256 of a value's JSON, in hex. */
export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}
