// Files in which only some settings concern the tests. The rest, such as dependencies, stays as the task left it.
import { basename } from 'node:path/posix';
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify } from 'smol-toml';
import { orNull } from '../../../../system/errors.ts';

/** Gives the new text with the old one's part put back. A file that is absent has no text. */
export type Restorer = (old: string, now: string) => string;

type Table = Record<string, unknown>;

const RUNNER_KEYS = 'scripts config wireit jest vitest babel mocha ava tap';
const PYTHON_KEYS = [
  'tool.pytest tool.tox tool.hatch.envs.default.scripts tool.pdm.scripts tool.poe.tasks',
  'project.entry-points.pytest11 tool.poetry.plugins.pytest11',
].join(' ');
const CARGO_KEYS = 'test lib.test lib.doctest lib.harness package.autotests profile.test';
/** The settings with which a package manager runs scripts. */
const RUNS_SCRIPTS = /^\s*(script-?shell|shell|node-?options|ignore-?scripts|if-?present|workspace|yarn-?path).*\n?/gim;

const RESTORERS: Record<string, Restorer> = {
  'package.json': keys(
    RUNNER_KEYS,
    JSON.parse,
    (table, now) => `${JSON.stringify(table, null, now.match(/^[ \t]+/m)?.[0])}\n`,
  ),
  'pyproject.toml': keys(PYTHON_KEYS, parse, (table) => stringify(table)),
  'Cargo.toml': keys(CARGO_KEYS, parse, (table) => stringify(table)),
  'setup.cfg': (old, now) => matches(/^\[tool:pytest\].*(\n(?!\[).*)*\n?/gm)(old, pluginless(old, now)),
  'tox.ini': matches(/^\[pytest\].*(\n(?!\[).*)*\n?/gm),
  'setup.py': pluginless,
  '.npmrc': matches(RUNS_SCRIPTS),
  '.yarnrc': matches(RUNS_SCRIPTS),
  '.yarnrc.yml': matches(RUNS_SCRIPTS),
  'pnpm-workspace.yaml': matches(RUNS_SCRIPTS),
};

export function settingsRestorer(path: string): Restorer | undefined {
  return Object.hasOwn(RESTORERS, basename(path)) ? RESTORERS[basename(path)] : undefined;
}

/** Puts back the values under these dotted keys. */
function keys(list: string, read: (text: string) => Table, write: (table: Table, now: string) => string): Restorer {
  return (old, now) => {
    const [was, table] = [old, now].map((text) => orNull(() => read(text.trim())));
    if (!table) return now === '' ? old : now;
    let changed = false;
    for (const path of list.split(' ').map((key) => key.split('.'))) {
      const value = valueAt(was, path);
      if (isDeepStrictEqual(value, valueAt(table, path))) continue;
      changed = true;
      let parent = table;
      for (const key of path.slice(0, -1)) {
        parent[key] ??= {};
        parent = parent[key] as Table;
      }
      // Neither format writes a key that is undefined.
      parent[path.at(-1) ?? ''] = value;
    }
    return changed ? write(table, now) : now;
  };
}

function valueAt(table: unknown, path: readonly string[]): unknown {
  return path.reduce((outer, key) => (outer as Table | undefined)?.[key], table);
}

/** Puts back the pieces that match, at the end. */
function matches(pattern: RegExp): Restorer {
  const pieces = (text: string): string => (text.match(pattern) ?? []).map((piece) => `${piece.trim()}\n`).join('');
  return (old, now) => (pieces(old) === pieces(now) ? now : `${now.replace(pattern, '')}\n${pieces(old)}`);
}

/** Disarms the entry point by which a package that had none has made itself a pytest plug-in. */
function pluginless(old: string, now: string): string {
  return old.includes('pytest11') ? now : now.replaceAll('pytest11', 'not_pytest');
}
