import { join } from 'node:path';
import { readIfExists, writeWhole } from './files.ts';
import type { Home } from './home.ts';
import { shellQuote } from './shell.ts';

/** The executable. Source that is run directly uses the last build. */
export const ENTRY = import.meta.filename.replace(/(src\/system\/shim\.ts|dist\/[^/]+)$/, 'dist/drover.js');

export function shimPath(home: Pick<Home, 'dir'>): string {
  return join(home.dir, 'bin', 'drover');
}

/**
 * Points the home's `drover` at this install, and returns its path. Agents, hooks and the watchdog call that path,
 * so they go on working after drover or Node moves.
 */
export function installShim(home: Home): string {
  const path = shimPath(home);
  const script = `#!/bin/sh
# Written by drover. It runs the install that was last used, or failing that the next one on PATH.
[ -n "$DROVER_HOME" ] || export DROVER_HOME=${shellQuote(home.dir)}
entry=${shellQuote(ENTRY)}
# These run all night, and are a third smaller when V8 is told to be frugal.
case "$1 $2" in "watchdog run" | "mcp "*) flags=--optimize-for-size ;; *) flags= ;; esac
for node in ${shellQuote(process.execPath)} "$(command -v node)"; do
  [ -x "$node" ] && [ -f "$entry" ] && exec "$node" $flags "$entry" "$@"
done
IFS=:
for dir in $PATH; do
  [ -x "$dir/drover" ] && ! grep -q '^# Written by drover' "$dir/drover" && exec "$dir/drover" "$@"
done
echo "drover: it is no longer at $entry. Install it again, then run: drover watchdog start" >&2
exit 127
`;
  if (readIfExists(path) !== script) writeWhole(path, script, 0o700);
  return path;
}
