import { once } from 'node:events';
import { connect } from 'node:net';
import { basename, dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { DroverError, EXIT, messageOf } from '../../system/errors.ts';

/** The caller sends its words as one line of JSON and then its input. It gets these back, one to a line. */
export type Reply = { out: string } | { err: string } | { status: number };

/** Inside a sandbox, `drover` has its parent outside run the command. Returns the exit status. */
export async function relay(path: string, given: readonly string[]): Promise<number> {
  const { words, input } = await withFileRead(given);
  const socket = await reach(path);
  socket.write(`${JSON.stringify(words)}\n`);
  // Any other command must leave its input to whatever the shell runs next.
  const reads = input === undefined && readsInput(words);
  if (reads) process.stdin.pipe(socket);
  else socket.end(input ?? '');
  try {
    for await (const line of createInterface({ input: socket })) {
      const reply: Reply = JSON.parse(line);
      if ('status' in reply) return reply.status;
      if ('out' in reply) process.stdout.write(reply.out);
      else process.stderr.write(reply.err);
    }
    return EXIT.failed;
  } finally {
    socket.destroy();
    if (reads) process.stdin.destroy();
  }
}

function readsInput(words: readonly string[]): boolean {
  if (words[0] === 'hook' || words[0] === 'mcp') return true;
  if (words[0] === 'send') return words.includes('-');
  return words.some((word, at) =>
    /^--(description|msg)[= ]-$/.test(word.includes('=') ? word : `${word} ${words[at + 1]}`),
  );
}

/** A file is read here, with the sandbox's rights and from its folder, and goes outside as the command's input. */
async function withFileRead(words: readonly string[]): Promise<{ words: readonly string[]; input?: string }> {
  const at = words.findIndex((word) => /^--description-file(=|$)/.test(word));
  const [, joined] = /=(.*)/s.exec(words[at] ?? '') ?? [];
  const file = joined ?? words[at + 1];
  // The command itself says what is wrong with the rest.
  if (at < 0 || file === undefined || words.some((word) => /^--description(=|$)/.test(word))) return { words };
  const rewritten = words.toSpliced(at, joined === undefined ? 2 : 1, '--description', '-');
  if (file === '-') return { words: rewritten };
  return { words: rewritten, input: (await import('../../system/files.ts')).readUserFile(file, 'description') };
}

async function reach(path: string): Promise<ReturnType<typeof connect>> {
  try {
    // A socket's address holds about 100 bytes, which a whole path may not fit in.
    process.chdir(dirname(path));
    const socket = connect({ path: basename(path), allowHalfOpen: true });
    await once(socket, 'connect');
    return socket.on('error', () => {});
  } catch (error) {
    throw new DroverError('failed', `this sandbox's socket does not answer: ${messageOf(error)}`);
  }
}
