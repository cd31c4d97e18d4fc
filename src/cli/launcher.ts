#!/usr/bin/env node
// The executable. Loading and compiling are most of a command's time, so it loads only the chunks that the command
// asks for, with the code that V8 compiled for them the last time. Node keeps such a cache only from version 22.
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

/** Where each chunk lies in the bundle, whose name is a hash of it. scripts/build.mjs fills these in. */
declare const BUNDLE: { name: string; chunks: Record<string, [start: number, length: number]> };

type Extents = typeof BUNDLE.chunks;

const SQLITE = '@photostructure/sqlite';
/** Nearly every command imports these, few call them, and each takes milliseconds to load. */
const SELDOM_USED = ['node:crypto', 'node:child_process'];

// Kept open, so that a long-lived process can still load a chunk after an upgrade has removed the file.
const bundle = openSync(join(__dirname, BUNDLE.name), 'r');
const cachePath = findCache(process.argv.slice(2));
const cached = readCache();
const loaded = new Map<string, { script: Script; module: { exports: object } }>();

process.on('exit', (status) => status === 0 && writeCache());
load('./main.js');

function load(name: string): unknown {
  const extent = BUNDLE.chunks[name];
  if (name === SQLITE) return loadSqlite();
  if (!extent) return SELDOM_USED.includes(name) ? onFirstUse(name) : require(name);
  const known = loaded.get(name);
  if (known) return known.module.exports;
  const source = Buffer.allocUnsafe(extent[1]);
  readSync(bundle, source, 0, extent[1], extent[0]);
  const script = new Script(source.toString(), { filename: name, cachedData: cached.get(name) });
  const module = { exports: {} };
  loaded.set(name, { script, module });
  script.runInThisContext()(module, load, __filename, (path: string): Promise<unknown> => import(path));
  return module.exports;
}

/**
 * The package takes milliseconds to find its binary, and adds nothing to it that drover uses. So the usual binary is
 * tried first. Any other, such as one for musl or one built from source, is left to the package.
 */
function loadSqlite(): unknown {
  const binary = `${SQLITE}/prebuilds/${process.platform}-${process.arch}/@photostructure+sqlite.glibc.node`;
  const path = module.paths.map((folder) => join(folder, binary)).find(existsSync);
  const usual = path && !existsSync('/etc/alpine-release') && attempt(() => require(path) as object);
  return usual && 'DatabaseSync' in usual ? usual : require(SQLITE);
}

function onFirstUse(name: string): object {
  let module: Record<PropertyKey, unknown> | undefined;
  const real = (): Record<PropertyKey, unknown> => (module ??= require(name));
  return new Proxy({}, { get: (_, key) => real()[key], ownKeys: () => Object.keys(real()) });
}

/** One file per command, beside the bundle or, where that cannot be written to, in the user's own cache. */
function findCache(words: string[]): string | undefined {
  const command = words.slice(0, /^(swarm|task|subagent|watchdog)$/.test(words[0] ?? '') ? 2 : 1).join('_');
  const name = `${command.replace(/[^\w-]/g, '').slice(0, 40)}.${BUNDLE.name}.${process.version}.${process.arch}`;
  if (attempt(() => accessSync(__dirname, constants.W_OK) ?? true)) return join(__dirname, '.cache', name);
  const { XDG_CACHE_HOME, HOME } = process.env;
  const folder = XDG_CACHE_HOME || (HOME && join(HOME, '.cache'));
  return folder && join(folder, 'drover', name);
}

/** The file is a line of JSON that says where each chunk's code lies in the rest. */
function readCache(): Map<string, Buffer> {
  const entries = attempt(() => {
    const file = readFileSync(cachePath ?? '');
    const code = file.subarray(file.indexOf('\n') + 1);
    const extents: Extents = JSON.parse(file.toString('latin1', 0, file.length - code.length));
    return Object.entries(extents).map(
      ([name, [start, length]]) => [name, code.subarray(start, start + length)] as const,
    );
  });
  return new Map(entries);
}

function writeCache(): void {
  const fresh = [...loaded].filter(([name, { script }]) => !cached.has(name) || script.cachedDataRejected);
  if (!cachePath || fresh.length === 0) return;
  attempt(() => {
    for (const [name, { script }] of loaded) cached.set(name, script.createCachedData());
    const extents: Extents = {};
    let start = 0;
    for (const [name, { length }] of cached) {
      extents[name] = [start, length];
      start += length;
    }
    mkdirSync(dirname(cachePath), { recursive: true });
    const draft = `${cachePath}.${process.pid}`;
    writeFileSync(draft, Buffer.concat([Buffer.from(`${JSON.stringify(extents)}\n`), ...cached.values()]), {
      flush: true,
    });
    renameSync(draft, cachePath);
  });
}

/** For shortcuts, without which a command is only slower. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
