import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { Environment } from '../../../system/environment.ts';
import { orNull } from '../../../system/errors.ts';
import { entriesOf, realPath, removeFolder } from '../../../system/files.ts';
import { layerOf } from '../../../system/own-code/paths.ts';
import { shellQuote } from '../../../system/shell.ts';
import { ENTRY } from '../../../system/shim.ts';
import { cargoResults, docTestResults, runnerArguments, runnerVariables } from './cargo.ts';
import { readInside } from './files.ts';
import type { TestResult } from './result.ts';

const Line = z
  .object({ id: z.string(), file: z.string(), name: z.string(), status: z.enum(['pass', 'fail', 'skip']) })
  .partial();

export interface Hooks {
  /** Shell commands that turn them on, to put before the project's own. */
  start: string;
  /** What they have recorded, with absolute paths. Undefined if no runner has run. */
  read(): TestResult[] | undefined;
}

/** Puts the hooks that make runners record their results (see hooks/) beside a workspace, where its sandbox can write. */
export async function installHooks(root: string, owners: Environment): Promise<Hooks> {
  const top = join(realPath(layerOf(root)), 'results');
  // Node's coverage leaves out what is in a folder of this name.
  const hooks = join(top, 'node_modules');
  await removeFolder(top);
  cpSync(join(dirname(ENTRY), 'hooks'), hooks, { recursive: true });
  for (const folder of ['bin', 'records']) mkdirSync(join(hooks, folder));
  const settings = Object.entries({
    hooks,
    node: realPath(process.execPath),
    preload: `--require=${JSON.stringify(join(hooks, 'preload.cjs'))}`,
    cargo_variables: (await runnerVariables(root, owners)).join(' '),
    cargo_runner: runnerArguments(join(hooks, 'cargo-runner')),
  });
  const script = settings.map(([name, value]) => `drover_${name}=${shellQuote(value)}\n`).join('');
  writeFileSync(join(hooks, 'settings.sh'), script);
  return {
    start: ['settings.sh', 'start.sh'].map((name) => `. ${shellQuote(join(hooks, name))};`).join(' '),
    read: () => readRecords(layerOf(root), join(hooks, 'records')),
  };
}

function readRecords(layer: string, folder: string): TestResult[] | undefined {
  const read = (name: string): string => readInside(layer, join(folder, name)) ?? '';
  const names = entriesOf(folder).flatMap(({ name }) => (name.endsWith('.log') ? [] : name));
  if (names.length === 0) return undefined;
  return names.flatMap((name) => {
    if (name.startsWith('cargo-')) return cargoResults(read(name), read(`${name}.log`));
    return name.startsWith('rustdoc-') ? docTestResults(read(name)) : resultsIn(read(name));
  });
}

/** See `Line` in hooks/record.ts. The last one may be cut short. */
function resultsIn(text: string): TestResult[] {
  const lines = text.split('\n').map((line) => orNull(() => Line.parse(JSON.parse(line))) ?? {});
  const latest = new Map(lines.map((line, index) => [line.id ?? index, line]));
  return [...latest.values()].flatMap(({ file = '', name = '', status }) => (status ? { file, name, status } : []));
}
