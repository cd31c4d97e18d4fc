import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { parse } from 'smol-toml';
import { glob } from 'tinyglobby';
import type { Environment } from '../../../system/environment.ts';
import { orNull } from '../../../system/errors.ts';
import { readIfExists } from '../../../system/files.ts';
import { shellQuote } from '../../../system/shell.ts';
import { plainText } from '../../../system/text.ts';
import { readInside } from './files.ts';
import { type TestResult, WHOLE } from './result.ts';

/** The targets whose programs run on this machine. */
const HOSTS = ['x86_64', 'aarch64'].flatMap((processor) =>
  ['unknown-linux-gnu', 'unknown-linux-musl', 'apple-darwin'].map((system) => `${processor}-${system}`),
);

/** The variables that name Cargo's runner. None if the project or its owner has one, which they would replace. */
export async function runnerVariables(root: string, env: Environment): Promise<string[]> {
  const variables = HOSTS.map((host) => `CARGO_TARGET_${host.toUpperCase().replaceAll('-', '_')}_RUNNER`);
  const names = ['config', 'config.toml'];
  const ignore = '**/{node_modules,.git}';
  const paths = await glob(`**/.cargo/{${names}}`, { cwd: root, absolute: true, dot: true, deep: 4, ignore });
  const owners = names.map((name) => readIfExists(join(env.CARGO_HOME || join(env.HOME ?? '/', '.cargo'), name)));
  const hasRunner = [...paths.map((path) => readInside(root, path)), ...owners].some((text) =>
    Object.entries(orNull(() => parse(text ?? '').target) ?? {}).some(
      ([target, { runner }]) => runner && (HOSTS.includes(target) || /^cfg\((?!.*"(none|wasm\w+)")/.test(target)),
    ),
  );
  return hasRunner || variables.some((name) => env[name]) ? [] : variables;
}

/** A shell's arguments for running the script at `path`. Cargo splits them at spaces, whatever their quoting. */
export function runnerArguments(path: string): string {
  if (!path.includes(' ')) return path;
  const word = shellQuote(path).replaceAll(' ', `'"\${IFS%??}"'`);
  return `-c exec\${IFS}"\${BASH:-sh}"\${IFS}${word}\${IFS}"$@" sh`;
}

/** One test program's results. `record` has its package's folder, the sources that it was built from, and its tests. */
export function cargoResults(record: string, log: string): TestResult[] {
  const [folder = '', sources = '', ...list] = record.split('\n');
  const file = findAbove(folder, /: ((?:\\ |\S)+)/.exec(sources)?.[1]?.replaceAll('\\ ', ' ') ?? '');
  const waiting = new Set(list.flatMap((line) => /^(\S+): (?:test|benchmark)$/.exec(line)?.[1] ?? []));
  const results: TestResult[] = [];
  // Each is "STATUS NAME", or "STATUS: MESSAGE NAME" with a message of any number of lines.
  for (const entry of log.split(/^(?=(?:ok|failed|ignored)\b)/m)) {
    const name =
      entry
        .replace(/ <[\d.]+s>$/m, '')
        .trimEnd()
        .split(' ')
        .at(-1) ?? '';
    const status = entry.startsWith('ok ') ? 'pass' : entry.startsWith('ignored') ? 'skip' : 'fail';
    if (waiting.delete(name)) results.push({ file, name, status });
  }
  return waiting.size > 0 ? [...results, { file, name: WHOLE, status: 'fail' }] : results;
}

/** Sources are named from the top of the Cargo workspace. */
function findAbove(folder: string, path: string): string {
  const found = resolve(folder, path);
  return existsSync(found) || folder === dirname(folder) ? found : findAbove(dirname(folder), path);
}

/** `record` has the folder that rustdoc ran in, and then its output. */
export function docTestResults(record: string): TestResult[] {
  const [folder = '', ...lines] = plainText(record).split('\n');
  const results: TestResult[] = [];
  let expected = 0;
  // What a doc test prints comes after all the results, and only if it failed.
  for (const line of lines) {
    if (expected === 0) expected = Number(/^running (\d+) tests?$/.exec(line)?.[1] ?? 0);
    const [, path, item, mode, outcome] =
      /^test (.+?) - (.*?) ?\(line \d+\)(.*) \.\.\. (ok|FAILED|ignored)/.exec(line) ?? [];
    if (path === undefined || expected === 0) continue;
    expected--;
    // A `no_run` example is only compiled.
    const status = outcome === 'FAILED' ? 'fail' : outcome === 'ok' && mode !== ' - compile' ? 'pass' : 'skip';
    results.push({ file: resolve(folder, path), name: `${item} (doc test)`.trim(), status });
  }
  return results;
}
