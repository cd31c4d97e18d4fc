import { once } from 'node:events';
import { connect } from 'node:net';
import { basename, dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { DroverError, EXIT, messageOf } from '../../system/errors.ts';

/** The caller sends its words as one line of JSON and then its input. It gets these back, one to a line. */
export type Reply = { out: string } | { err: string } | { status: number };

/** Inside a sandbox, `drover` has its parent outside run the command. Returns the exit status. */
export async function relay(path: string, words: readonly string[]): Promise<number> {
  const socket = await reach(path);
  socket.write(`${JSON.stringify(words)}\n`);
  // Any other command must leave its input to whatever the shell runs next.
  const reads = words[0] === 'hook' || words[0] === 'mcp' || (words[0] === 'send' && words.includes('-'));
  if (reads) process.stdin.pipe(socket);
  else socket.end();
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
