import { existsSync, readdirSync, readFileSync } from 'node:fs';
import Module, { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** A chunk's name ends in a hash of its content, so a file of that name is the same code in any install. */
const CHUNK = /-[\w-]{8}\.js$/;

type Compilable = Module & { _compile(source: string, path: string): void };

/**
 * For a process that may outlive an upgrade, which removes the chunks that it has yet to load. It reads them all now,
 * and compiles one from that copy if its file has gone. One bundle would do too, but costs 30 MB to compile.
 */
export function keepCode(folder: string): void {
  const paths = readdirSync(folder).flatMap((name) => (CHUNK.test(name) ? join(folder, name) : []));
  const sources = new Map(paths.map((path) => [path, readFileSync(path)]));
  const { cache } = createRequire(join(folder, '/'));
  const fromFile = Module.prototype.require;
  Module.prototype.require = function (this: Module, id: string): unknown {
    const path = join(dirname(this.filename ?? ''), id);
    const [loaded, source] = [cache[path], sources.get(path)];
    if (loaded && id.startsWith('./')) return loaded.exports;
    if (!source || existsSync(path)) return fromFile.call(this, id);
    const chunk = Object.assign(new Module(path), { filename: path, paths: this.paths }) as Compilable;
    cache[path] = chunk;
    chunk._compile(source.toString(), path);
    chunk.loaded = true;
    return chunk.exports;
  };
}
