import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../../src/system/run.ts';
import { enclose, startEnclosed } from '../../src/system/sandbox/enclose.ts';
import { outsideTemp } from './inside.ts';

test("a command runs once, although another program's socket goes away as its sandbox starts", async () => {
  const dir = mkdtempSync(join(outsideTemp(), 'drover-'));
  const server = createServer().listen(join(dir, 'other.sock'));
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const enclosure = enclose({ rules: [], sockets: [], env: { PATH: process.env.PATH } });
  const outputs = [];
  const result = await startEnclosed(enclosure, async ([program, ...options]) => {
    rmSync(dir, { recursive: true, force: true });
    const attempt = await run(program, [...options, 'sh', '-c', 'echo ran; exit 1']);
    outputs.push(attempt.stdout);
    return attempt;
  });
  expect([result.status, outputs[0], outputs.join('')]).toEqual([1, '', 'ran\n']);
});
