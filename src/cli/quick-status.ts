// An `import` of one of Node's modules loads all that it can export, and `require` only what is used.
const fs: typeof import('node:fs') = require('node:fs');
const { Script }: typeof import('node:vm') = require('node:vm');

/**
 * Runs the usual forms of `drover status` from a bundle of show-status.ts alone, with V8's compiled code kept beside it.
 * That bundle can import nothing more. False, with nothing printed, when it would have to or anything else fails.
 */
export async function quickStatus([verb, ...words]: readonly string[]): Promise<boolean> {
  const flags = words.filter((word) => word.startsWith('-'));
  const names = words.filter((word) => !word.startsWith('-'));
  if (verb !== 'status' || names.length > 1 || !['', '--json', '--line'].includes(flags.join(' '))) return false;
  try {
    const source = fs.readFileSync(new URL('status.cjs', import.meta.url), 'utf8');
    // The bundle ends with its own hash.
    const cache = new URL(`status-${source.slice(-12)}-${process.version}-${process.arch}.cache`, import.meta.url);
    const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
    const script = new Script(`(module, require) => {${source}\n}`, { cachedData });
    const module = { exports: {} as typeof import('./show-status.ts') };
    script.runInThisContext()(module, require);
    await module.exports.showStatus(names[0], { json: flags[0] === '--json', line: flags[0] === '--line' });
    if (!cachedData || script.cachedDataRejected) keep(cache, () => script.createCachedData());
    return true;
  } catch {
    return false;
  }
}

function keep(cache: URL, compile: () => Buffer): void {
  const draft = new URL(`${cache}.${process.pid}`);
  try {
    fs.accessSync(new URL('.', cache), fs.constants.W_OK);
    fs.writeFileSync(draft, compile());
    fs.renameSync(draft, cache);
  } catch {
    // An install that cannot be written to is only a little slower.
  }
}
