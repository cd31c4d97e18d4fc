// Shows that the tests can fail: in a copy of the project it removes one guard at a time, and runs the test that
// should notice. Give a word of a guard's name to try only those.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { GUARDS } from '../test/guards.mjs';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const copy = mkdtempSync(join(tmpdir(), 'drover-guards-'));
const node = (...args) =>
  spawnSync(process.execPath, args, { cwd: copy, encoding: 'utf8', env: { ...process.env, NO_COLOR: '1' } });
try {
  const files = execFileSync('git', ['ls-files', '-z'], { cwd: root, encoding: 'utf8' }).split('\0').filter(Boolean);
  for (const file of files) cpSync(join(root, file), join(copy, file));
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'));
  for (const guard of GUARDS.filter(({ name }) => name.includes(process.argv[2] ?? ''))) {
    const finding = tryWithout(guard);
    console.log(
      `${finding ? 'noticed' : 'MISSED '}  ${guard.name}${finding ? `\n         ${finding.slice(0, 150)}` : ''}`,
    );
    if (!finding) process.exitCode = 1;
  }
} finally {
  rmSync(copy, { recursive: true, force: true });
}

/** What the test said; null if it passed, or broke for some other reason than a failed check. */
function tryWithout({ file, text, without, test }) {
  const source = readFileSync(join(root, file), 'utf8');
  writeFileSync(
    join(copy, file),
    source.replace(text, () => without),
  );
  if (node('scripts/build.mjs').status !== 0) throw new Error(`${file} does not build without its guard`);
  const chaos = test[0] === 'chaos';
  const { status, stdout, stderr } = chaos
    ? node('scripts/chaos.mjs', ...test.slice(1))
    : node('node_modules/vitest/vitest.mjs', 'run', test[0], '-t', test[1] ?? '');
  writeFileSync(join(copy, file), source);
  const said = (chaos ? /^ +([1-9]\d* \w.*)/m : /^(?:Caused by: )?(AssertionError.*|Error: no .*)/m).exec(
    stdout + stderr,
  );
  return status === 0 ? null : (said?.[1] ?? null);
}
