import { basename, dirname, join } from 'node:path';

/** Files and folders that tools make again when they are missing. */
export const CACHES = `
  node_modules bower_components .pnpm-store .npm .pnp.* .eslintcache .stylelintcache *.tsbuildinfo .nyc_output
  .next .nuxt .svelte-kit .angular .astro .docusaurus .turbo .nx .parcel-cache .vite .swc .sass-cache
  __pycache__ *.pyc *.pyo *.egg-info .eggs .venv .tox .nox .pytest_cache .mypy_cache .ruff_cache .hypothesis .coverage
  .gradle .kotlin *.class *.o CMakeFiles .ccls-cache .zig-cache .dart_tool .stack-work dist-newstyle .phpunit.cache
  .cache .direnv .DS_Store`
  .trim()
  .split(/\s+/);
const CACHE_NAME = CACHES.map((name) => name.replaceAll('.', '\\.').replace('*', '[^/]*')).join('|');
export const IN_CACHE = new RegExp(`(^|/)(${CACHE_NAME}|\\.husky/_|\\.yarn/(cache|unplugged|install-state\\.gz))(/|$)`);

/** A file that shows what its folder is, whatever that is called, and the parts of the folder that are then a cache. */
export const TAGS: Record<string, string[]> = {
  'CACHEDIR.TAG': ['.'],
  'pyvenv.cfg': ['pyvenv.cfg', '.gitignore', 'bin', 'include', 'lib', 'lib64', 'share'],
};

/** The caches that this file shows to be there, if it is a tag. */
export function cachesBeside(file: string): string[] {
  const parts = Object.hasOwn(TAGS, basename(file)) ? TAGS[basename(file)] : [];
  return (parts ?? []).map((part) => join(dirname(file), part));
}
