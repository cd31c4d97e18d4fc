import { mkdtempSync, rmSync } from 'node:fs';
import module from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** vitest calls this once a run. From Node 22, drover keeps its own compiled code, and is tested with that. */
export function setup() {
  if (module.enableCompileCache) return;
  const folder = mkdtempSync(join(tmpdir(), 'compiled-'));
  process.env.TEST_COMPILE_CACHE = folder;
  return () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** The variables that make a drover use it. */
export function compileCacheEnv() {
  const { TEST_COMPILE_CACHE } = process.env;
  const NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, 'compile-cache.cjs'))}`;
  return TEST_COMPILE_CACHE ? { TEST_COMPILE_CACHE, NODE_OPTIONS } : {};
}
