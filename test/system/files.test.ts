import { chmodSync, existsSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appendNewLines, readIfExists, readUserFile, removeFolder, writeWhole } from '../../src/system/files.ts';
import { run } from '../../src/system/run.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { scratch } from '../support/scratch.ts';

function fileWith(content: string | Buffer) {
  const path = join(scratch(), 'file');
  writeFileSync(path, content);
  return path;
}

test('a file is replaced whole, is private, and leaves no draft', () => {
  const folder = join(scratch(), 'new');
  const path = join(folder, 'file');
  writeWhole(path, 'one');
  const before = statSync(path);
  writeWhole(path, 'two');
  expect(statSync(path).ino).not.toBe(before.ino);
  expect([readIfExists(path), readdirSync(folder)]).toEqual(['two', ['file']]);
  expect([statSync(path).mode & 0o777, statSync(folder).mode & 0o777]).toEqual([0o600, 0o700]);
});

test('a large folder is removed while other work goes on, even where it is read-only', async () => {
  const folder = join(scratch(), 'large');
  writeWhole(join(folder, 'module/file'), '');
  chmodSync(join(folder, 'module'), 0o500);
  const removing = removeFolder(folder);
  expect(existsSync(join(folder, 'module/file'))).toBe(true);
  await removing;
  expect(existsSync(folder)).toBe(false);
});

test.each([
  ['an empty file', '', 'b\nç\n'],
  ['other lines', 'a\n', 'a\nb\nç\n'],
  ['the first of them', 'a\nb\n', 'a\nb\nç\n'],
  ['all of them', 'a\nb\nç\n', 'a\nb\nç\n'],
  ['half a line', 'a\nhal', 'a\nhal\nb\nç\n'],
])('lines appended after %s are there once', (_, before, after) => {
  const path = fileWith(before);
  appendNewLines(path, ['b', 'ç']);
  expect(readFileSync(path, 'utf8')).toBe(after);
});

test('only a missing file reads as missing', () => {
  const dir = scratch();
  expect([readIfExists(join(dir, 'none')), readIfExists(join(fileWith(''), 'below'))]).toEqual([null, null]);
  expect(() => readIfExists(dir)).toThrow('EISDIR');
  expect(() => readIfExists('/dev/zero')).toThrow('larger than 5 MB');
});

test("a person's file reads the same in UTF-8 and UTF-16, with any line ending", () => {
  const marked = '\ufeffa: é\r\nb\r';
  const wide = () => Buffer.from(marked, 'utf16le');
  for (const bytes of [Buffer.from('a: é\nb\n'), Buffer.from(marked), wide(), wide().swap16()])
    expect(readUserFile(fileWith(bytes), 'plan')).toBe('a: é\nb\n');
});

test("a person's file that cannot be read is refused with the reason", () => {
  const huge = fileWith('');
  truncateSync(huge, 6 * 2 ** 20);
  const reasons = {
    [join(scratch(), 'none')]: 'there is no such file',
    [scratch()]: 'it is a folder',
    [huge]: 'it is larger than 5 MB',
    '/dev/zero': 'it is larger than 5 MB',
    [fileWith(Buffer.from('café au lait', 'latin1'))]: 'it is not UTF-8, nor UTF-16 with a byte order mark',
    [fileWith(Buffer.from('no mark', 'utf16le'))]: 'it is not UTF-8, nor UTF-16 with a byte order mark',
  };
  for (const [path, why] of Object.entries(reasons))
    expect(() => readUserFile(path, 'plan')).toThrow(`cannot read the plan ${path}: ${why}.`);
});

test.each([
  ['yes | drover send a -', 2, 'the message from standard input: it is larger than 5 MB'],
  ['yes | drover swarm inbox t --broadcast --msg -', 2, 'the message from standard input: it is larger than 5 MB'],
  ['yes | drover spawn a --prompt-file /dev/stdin', 2, 'the prompt file /dev/stdin: it is larger than 5 MB'],
  ['yes | drover hook claude Stop', 0, 'the event from standard input: it is larger than 32 MB'],
])('endless input is refused at the limit: %s', async (line, expected, why) => {
  const env = { PATH: process.env.PATH, HOME: scratch(), DROVER_HOME: scratch(), NODE: process.execPath, ENTRY };
  const script = line.replace('drover', '"$NODE" "$ENTRY"');
  const { status, stderr } = await run('sh', ['-c', script], { env, timeoutMs: 20_000 });
  expect([status, stderr]).toEqual([expected, expect.stringContaining(why)]);
});

test.runIf(process.platform === 'linux')('a home in /proc is refused, and hangs nothing', async () => {
  const env = { PATH: process.env.PATH, HOME: scratch(), DROVER_HOME: '/proc/nope/deeper' };
  const { status, stderr } = await run(process.execPath, [ENTRY, 'status'], { env, timeoutMs: 20_000 });
  expect([status, stderr]).toEqual([1, expect.stringContaining('cannot use /proc/nope/deeper')]);
});
