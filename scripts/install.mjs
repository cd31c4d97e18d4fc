import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Runs `npm ci` in `dir` unless its node_modules was installed from the current lockfile. Exits on failure. */
export function installIfStale(dir, flags = []) {
  const stamp = join(dir, 'node_modules', '.installed-lock');
  const lock = createHash('sha256')
    .update(readFileSync(join(dir, 'package-lock.json')))
    .digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === lock) return;
  // An npm that runs this passes its own flags on, and reads standard output as its result.
  const local = ['--global=false', '--location=project', '--dry-run=false', '--json=false'];
  const { status } = spawnSync('npm', ['ci', '--include=dev', '--no-audit', '--no-fund', ...local, ...flags], {
    cwd: dir,
    stdio: ['ignore', process.stderr, process.stderr],
  });
  if (status !== 0) process.exit(status ?? 1);
  writeFileSync(stamp, lock);
}
