import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../providers/shared/json.ts';
import { EXIT } from '../../system/errors.ts';
import { SANDBOX_COMMANDS } from '../rights.ts';
import type { Reply } from './relay.ts';

/** Words that only print help, which `RIGHTS` does not list. */
const HELP = /^(help|--help|-h|--version|-V)$/;
/** How the commands that a sandbox may run begin. The command itself checks the rest. */
const STARTS = [...new Set(SANDBOX_COMMANDS.map((command) => command.replace(/^(task|subagent) .*/, '$1')))];
const MAX_REQUEST_BYTES = 8 * 1024 * 1024;

const request = z.array(z.string().refine((word) => !word.includes('\0')));

export interface Service {
  /** The `drover` that runs each command, with this process's environment. That is what says who is calling. */
  drover: string;
  /** Runs before each command, and before each thing that an MCP client sends. */
  prepare(): Promise<void>;
}

/** Serves one sandbox's `drover` commands, hooks and MCP tools until this process exits. */
export async function serveSocket(path: string, service: Service): Promise<void> {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on('error', () => {});
    serve(socket, service).catch(() => socket.destroy());
  });
  const cwd = process.cwd();
  rmSync(path, { force: true });
  // By its name alone, since a socket's address holds about 100 bytes.
  process.chdir(dirname(path));
  await once(server.listen(basename(path)), 'listening');
  process.chdir(cwd);
}

async function serve(socket: Socket, { drover, prepare }: Service): Promise<void> {
  const send = (reply: Reply): boolean => socket.write(`${JSON.stringify(reply)}\n`);
  const finish = (status: number): void => {
    send({ status });
    socket.end();
  };
  const chunks: AsyncIterator<Buffer> = socket.iterator({ destroyOnReturn: false });
  let head = Buffer.alloc(0);
  while (!head.includes('\n')) {
    const { done, value } = await chunks.next();
    if (done || head.length > MAX_REQUEST_BYTES) throw new Error('no request came');
    head = Buffer.concat([head, value]);
  }
  const words = request.parse(parseJson(head.subarray(0, head.indexOf('\n')).toString()));
  if (!isAllowed(words)) {
    send({
      err: `drover: "${words.slice(0, words[0] === 'swarm' ? 2 : 1).join(' ')}" cannot be run from a sandbox.\n  These can: ${STARTS.filter((start) => !/^(hook|mcp)$/.test(start)).join(', ')}\n`,
    });
    return finish(EXIT.refused);
  }

  if (words[0] !== 'hook') await prepare();
  const child = spawn(drover, words, { cwd: '/' });
  child.stdout.setEncoding('utf8').on('data', (out: string) => send({ out }));
  child.stderr.setEncoding('utf8').on('data', (err: string) => send({ err }));
  child.on('error', () => finish(EXIT.notFound)).on('close', (status) => finish(status ?? EXIT.failed));
  child.stdin.on('error', () => {}).write(head.subarray(head.indexOf('\n') + 1));
  // A caller that has ended its input looks like one that has died, until something is written to it.
  const pulse = setInterval(() => send({ out: '' }), 1000);
  socket.on('close', () => {
    clearInterval(pulse);
    child.kill();
  });
  for (let chunk = await chunks.next(); !chunk.done; chunk = await chunks.next()) {
    if (words[0] === 'mcp') await prepare();
    // No faster than the command reads, or an endless input would pile up here.
    await new Promise((written) => child.stdin.write(chunk.value, written));
  }
  child.stdin.end();
}

function isAllowed(words: readonly string[]): boolean {
  const starts = (command: string): boolean => command.split(' ').every((word, index) => words[index] === word);
  return words.length === 0 || HELP.test(words[0] ?? '') || [...STARTS, 'swarm --help'].some(starts);
}
