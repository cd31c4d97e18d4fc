// Preloaded into the drovers that tests start. Node 20 keeps no compiled code between runs, and compiling is a third
// of a short command's time. This keeps it for one run of the tests, for each command apart.
const { createHash } = require('node:crypto');
const { existsSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const Module = require('node:module');
const { dirname, join } = require('node:path');
const { Script } = require('node:vm');

const dist = join(__dirname, '../../dist/');
const folder = process.env.TEST_COMPILE_CACHE;
const compile = Module.prototype._compile;
const uncached = new Map();

// One listener for all the files, since Node prints a warning at the eleventh.
process.on('exit', keepAll);
// A watchdog or an agent is mostly ended by a signal, and so never gets there.
setTimeout(keepAll, 1500).unref();

Module.prototype._compile = function (source, filename, ...rest) {
  if (!filename.startsWith(dist) || filename.endsWith('.cjs')) return compile.call(this, source, filename, ...rest);
  const command = process.argv.slice(2, /^(swarm|task|watchdog)$/.test(process.argv[2]) ? 4 : 3);
  const file = join(folder, createHash('sha1').update(`${command}${source}`).digest('hex'));
  const cachedData = existsSync(file) ? readFileSync(file) : undefined;
  // A script cannot import ES modules, so this file does that for it.
  const body = source.replace(/^#!/, '//').replaceAll('await import(', 'await module.import(');
  this.import = (name) => import(name);
  const script = new Script(Module.wrap(body), { filename, cachedData });
  if (!cachedData) uncached.set(file, script);
  return script.runInThisContext()(this.exports, Module.createRequire(filename), this, filename, dirname(filename));
};

function keepAll() {
  for (const [file, script] of uncached) keep(file, script);
  uncached.clear();
}

function keep(file, script) {
  try {
    writeFileSync(`${file}.${process.pid}`, script.createCachedData());
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // Some tests leave a command no room to write.
  }
}
