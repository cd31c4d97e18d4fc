import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { WatchdogPins } from '../cell.ts';
import { cellPath } from '../paths.ts';

/** The cell's pins. Loading a YAML parser takes longer than a whole healthy check, so they are kept in `cacheDir`. */
export async function readPins(
  role: string,
  cacheDir: string,
  env: NodeJS.ProcessEnv,
  cwd: string,
): Promise<WatchdogPins> {
  const versions = [join(cwd, 'cell.yaml'), cellPath(role, env)].flatMap((path) => {
    const file = attempt(() => statSync(path));
    return file ? [path, file.ino, file.size, file.ctimeMs] : [];
  });
  if (versions.length === 0) return { problems: [] };
  const key = JSON.stringify([env.HOME, cwd, ...versions]);
  const path = join(cacheDir, `pins-${role}.json`);
  const cached = attempt(() => JSON.parse(readFileSync(path, 'utf8')));
  if (cached?.key === key) return cached.pins;
  const pins = (await import('../cell.ts')).readWatchdogPins(role, env, cwd);
  const { writeWhole } = await import('../../../system/files.ts');
  attempt(() => writeWhole(path, JSON.stringify({ key, pins })));
  return pins;
}

function attempt<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}
