import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';

const STDIO = new URL('../../src/system/stdio.ts', import.meta.url).href;

/** Touching Node's own streams leaves the descriptors non-blocking, as a parent can. */
function run(body: string) {
  const code = `import { exitWithReader, readPipedInput, writeOut } from '${STDIO}'; process.stdin; process.stdout; ${body}`;
  return spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', code]);
}

test('input that comes late, and output that fills the pipe, arrive whole and in order', async () => {
  const child = run(`const reading = readPipedInput(); console.error('reading');
    writeOut(await reading); writeOut('end'); console.error('written');`);
  const input = 'é'.repeat(2_000_000);
  child.stdin.write('first');
  await once(child.stderr, 'data');
  child.stdin.end(input);
  expect((await text(child.stdout)) === `first${input}end`).toBe(true);
});

test.each([
  ['leaves the exit status as it is', '', 9],
  ['ends a command that has no end of its own', 'exitWithReader();', 0],
])('a reader that leaves early %s', async (_, first, status) => {
  const child = run(`${first} await readPipedInput(); writeOut('x'.repeat(1e6)); process.exitCode = 9;`);
  child.stdout.destroy();
  child.stdin.end();
  expect(await once(child, 'exit')).toEqual([status, null]);
});
