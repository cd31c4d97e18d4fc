import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CACHE = fileURLToPath(new URL('../node_modules/.cache/conda', import.meta.url));

/** Installs a conda-forge package, such as `tmux=3.2a`, unless it is there, and returns its `bin`. Exits on failure. */
export function condaBin(spec) {
  const prefix = join(CACHE, spec.replace(/=+/, '-'));
  const stamp = join(prefix, '.installed');
  if (!existsSync(stamp)) {
    console.log(`Installing ${spec} from conda-forge`);
    rmSync(prefix, { recursive: true, force: true });
    const args = ['create', '--quiet', '--yes', '--prefix', prefix, '--override-channels', '-c', 'conda-forge', spec];
    const { status, error } = spawnSync('micromamba', args, { stdio: 'inherit' });
    if (status !== 0) {
      const why = error?.code === 'ENOENT' ? 'micromamba is not on PATH. Install it, and run this again' : 'see above';
      console.error(`Cannot install ${spec} from conda-forge: ${why}.`);
      process.exit(1);
    }
    writeFileSync(stamp, '');
  }
  return join(prefix, 'bin');
}
