// Bundles drover into dist/. A module behind a dynamic import is run only when a command asks for it.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';
import { licenceNotices } from './licences.mjs';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const dist = join(root, 'dist');

const shared = { absWorkingDir: root, bundle: true, write: false, metafile: true, logLevel: 'warning' };
const production = { 'process.env.NODE_ENV': '"production"' };
// secretlint's rules load a large library to open .p12 files. drover gives them only text.
const withoutP12 = {
  name: 'without-p12',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/index-/ }, ({ kind, importer }) =>
      kind === 'dynamic-import' && importer.includes('@secretlint') ? { external: true } : null,
    ),
};
const forNode = {
  ...shared,
  outdir: dist,
  platform: 'node',
  target: 'node20.19',
  format: 'cjs',
  // Names are kept, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  define: production,
  // The first ships native binaries, which cannot be bundled. Ink loads the second only to debug itself.
  external: ['@photostructure/sqlite', '*/devtools.js'],
  plugins: [withoutP12],
};

const builds = await Promise.all([
  build({
    ...shared,
    entryPoints: ['src/web/page/main.tsx'],
    outdir: join(dist, 'web'),
    format: 'esm',
    splitting: true,
    chunkNames: 'chunk-[hash]',
    target: 'es2022',
    minify: true,
  }),
  build({
    ...forNode,
    entryPoints: { top: 'src/top/run.tsx' },
    outExtension: { '.js': '.mjs' },
    format: 'esm',
    define: { ...production, 'import.meta.filename': 'entryPath' },
    // Bundled CommonJS libraries call require() for Node's own modules.
    banner: {
      js: `import { createRequire as makeRequire } from 'node:module';
const require = makeRequire(import.meta.url), entryPath = require.resolve('./drover.js');`,
    },
  }),
  build({ ...forNode, entryPoints: { 'scripted-agent': 'src/drill/scripted-agent/main.ts' } }),
]);

// esbuild splits only ES modules, so each chunk is turned into CommonJS afterwards.
const program = await build({
  ...forNode,
  entryPoints: ['src/cli/main.ts'],
  format: 'esm',
  splitting: true,
  chunkNames: '[name]-[hash]',
});
const chunks = {};
let bundle = '';
let size = 0;
for (const [name, code] of await Promise.all(program.outputFiles.map(asFunction))) {
  chunks[name] = [size, Buffer.byteLength(code)];
  size += Buffer.byteLength(code);
  bundle += code;
}
const name = `bundle-${createHash('sha256').update(bundle).digest('hex').slice(0, 12)}.js`;
const launcher = await build({
  ...forNode,
  entryPoints: { drover: 'src/cli/launcher.ts' },
  define: { BUNDLE: JSON.stringify({ name, chunks }) },
});

// The launcher is last, since it names the bundle.
const files = new Map([
  [join(dist, 'package.json'), '{ "type": "commonjs" }\n'],
  [
    join(dist, 'LICENSES.txt'),
    licenceNotices(
      root,
      [...builds, program].map(({ metafile }) => metafile),
    ),
  ],
  [join(dist, name), bundle],
  ...[...builds, launcher].flatMap(({ outputFiles }) => outputFiles.map(({ path, text }) => [path, text])),
]);

// Each file lands by rename, so a drover that starts during a build never reads half of one.
for (const [path, text] of files) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  renameSync(`${path}.${process.pid}`, path);
}
for (const entry of readdirSync(dist, { recursive: true, withFileTypes: true })) {
  const path = join(entry.parentPath, entry.name);
  if (entry.isFile() && !files.has(path) && !entry.name.includes(name)) rmSync(path, { force: true });
}

/** A chunk as the function that src/cli/launcher.ts calls. */
async function asFunction({ path, text }) {
  const { code } = await transform(text, {
    format: 'cjs',
    target: forNode.target,
    minifyWhitespace: true,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.filename': 'entryPath' },
  });
  return [`./${basename(path)}`, `(function (module, require, entryPath, importModule) { 'use strict';\n${code}});\n`];
}
