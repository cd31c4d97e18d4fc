// Bundles drover into dist/. A module behind a dynamic import is loaded only when a command asks for it.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build as buildForBrowser } from 'esbuild';
import { build } from 'rolldown';
import { globSync } from 'tinyglobby';
import { licenceNotices } from './licences.mjs';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const dist = join(root, 'dist');
const hooks = join(root, 'src/swarm/gates/results/hooks');

/** SQLite's binding ships binaries. The others are large, and load only to debug Ink or to scan a .p12 file. */
const external = (id, importer = '') =>
  /^@photostructure\/sqlite$|\/devtools\.js$/.test(id) ||
  (/@secretlint.*\/index-[^/]*$/.test(importer) && id.startsWith('./index-'));

/** What runs all the time. Left to itself, the bundler cuts each into dozens of small files, which are slow to load. */
const OFTEN = ['cli/main', 'cli/program', 'cli/show-status', 'hooks/hook', 'cli/commands/watchdog/check'];
const codeSplitting = { includeDependenciesRecursively: false, groups: [{ name: chunkOf, debugName: 'often' }] };

/** Modules share a file when the same ones of `OFTEN` import them. */
function chunkOf(id, graph) {
  const importers = new Set([id]);
  for (const each of importers) for (const importer of graph.getModuleInfo(each).importers) importers.add(importer);
  const users = OFTEN.filter((path) => importers.has(join(root, `src/${path}.ts`))).map((path) => basename(path));
  return users.includes('main') ? null : users.join('-') || null;
}

const forNode = (input, output, apart) =>
  build({
    cwd: root,
    input,
    external: (id, importer) => id === apart || external(id, importer),
    platform: 'node',
    // Its default entry hides what it requires from a bundler.
    resolve: { alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' } },
    preserveEntrySignatures: 'allow-extension',
    write: false,
    checks: { ineffectiveDynamicImport: false },
    transform: { target: 'node20.19', define: { 'process.env.NODE_ENV': '"production"' } },
    output: {
      dir: dist,
      format: 'cjs',
      charset: 'ascii',
      minify: true,
      sourcemap: true,
      sourcemapExcludeSources: true,
      ...output,
    },
  });

const [page, ...programs] = await Promise.all([
  // esbuild, since the page has style sheets.
  buildForBrowser({
    absWorkingDir: root,
    entryPoints: ['src/web/page/main.tsx'],
    outdir: join(dist, 'web'),
    chunkNames: 'chunk-[hash]',
    format: 'esm',
    target: 'es2022',
    ...{ bundle: true, splitting: true, minify: true, metafile: true, write: false, logLevel: 'warning' },
  }),
  // Ink loads only as an ES module. The rest is CommonJS, which Node loads much faster.
  forNode({ top: 'src/top/run.tsx' }, { format: 'esm', entryFileNames: '[name].mjs', codeSplitting: false }),
  forNode({ 'scripted-agent': 'src/testkit/scripted-agent/main.ts' }),
  // These run in the processes of a project's tests.
  ...['preload', 'go-test'].map((name) =>
    forNode(
      { [name]: join(hooks, `${name}.ts`) },
      { entryFileNames: 'hooks/[name].cjs', minify: false, sourcemap: false },
    ),
  ),
  // What is behind a `require` would be parsed at every start, unless it is a file of its own.
  forNode({ 'string-width': 'string-width' }, { exports: 'named' }),
  forNode(
    { drover: 'src/cli/main.ts' },
    { codeSplitting, paths: { 'string-width': './string-width.js' } },
    'string-width',
  ),
]);

const outputs = programs.flatMap(({ output }) => output);
const sources = [
  ...Object.values(page.metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs)),
  ...outputs.flatMap(({ moduleIds = [] }) => moduleIds.map((id) => relative(root, id))),
];
// The executable is last, since it names the chunks.
const files = new Map([
  [join(dist, 'package.json'), '{ "type": "commonjs" }\n'],
  [join(dist, 'LICENSES.txt'), licenceNotices(root, sources)],
  ...page.outputFiles.map(({ path, text }) => [path, text]),
  ...globSync('**', { cwd: join(hooks, 'files') }).map((name) => [
    join(dist, 'hooks', name),
    readFileSync(join(hooks, 'files', name), 'utf8'),
  ]),
  ...outputs
    .toSorted((a, b) => Number(a.fileName === 'drover.js') - Number(b.fileName === 'drover.js'))
    .map(({ fileName, code, source }) => [join(dist, fileName), code ?? source]),
]);

// Each file lands by rename, so a drover that starts during a build never reads half of one.
for (const [path, text] of files) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  renameSync(`${path}.${process.pid}`, path);
}
for (const entry of readdirSync(dist, { recursive: true, withFileTypes: true })) {
  const path = join(entry.parentPath, entry.name);
  if (entry.isFile() && !files.has(path)) rmSync(path, { force: true });
}
