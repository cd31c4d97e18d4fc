// Bundles drover into dist/. Each dynamic import becomes its own chunk, so a command loads only what it uses.
import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { licenceNotices } from './licences.mjs';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const outdir = resolve(root, process.env.DROVER_DIST ?? 'dist');
const entries = { drover: 'src/cli/main.ts', 'scripted-agent': 'src/drill/scripted-agent/main.ts' };

const shared = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  write: false,
  metafile: true,
  format: 'esm',
  chunkNames: 'chunk-[hash]',
  logLevel: 'warning',
};

const forNode = {
  ...shared,
  outdir,
  // Parsing is much of a command's start-up time. Names are kept, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  define: { 'process.env.NODE_ENV': '"production"' },
  platform: 'node',
  target: 'node20.19',
  // The first ships native binaries, which cannot be bundled. Ink loads the second only to debug itself.
  external: ['@photostructure/sqlite', 'react-devtools-core'],
};

const program = build({
  ...forNode,
  entryPoints: entries,
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
});

// See src/cli/quick-status.ts.
const status = build({
  ...forNode,
  entryPoints: ['src/cli/show-status.ts'],
  format: 'cjs',
  splitting: false,
  plugins: [
    {
      name: 'static imports only',
      setup: ({ onResolve }) =>
        onResolve({ filter: /^\./ }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : null)),
    },
  ],
}).then(({ outputFiles: [{ text }] }) => {
  const hash = createHash('sha256').update(text).digest('hex').slice(0, 12);
  return { path: join(outdir, 'status.cjs'), contents: `${text}//${hash}` };
});

const pageDir = join(outdir, 'web');
const page = build({
  ...shared,
  entryPoints: ['src/web/page/main.tsx'],
  outdir: pageDir,
  target: 'es2022',
  minify: true,
});

install(pageDir, (await page).outputFiles);
install(outdir, [...(await program).outputFiles, await status]);
writeFileSync(join(outdir, 'LICENSES.txt'), licenceNotices(root, [(await program).metafile, (await page).metafile]));

// Chunks land first and by rename, so a drover that starts during a build never reads half a file.
function install(folder, files) {
  mkdirSync(folder, { recursive: true });
  const isChunk = (file) => basename(file.path).startsWith('chunk-');
  for (const file of [...files.filter(isChunk), ...files.filter((each) => !isChunk(each))]) {
    const draft = `${file.path}.${process.pid}`;
    writeFileSync(draft, file.contents);
    if (folder === outdir && !isChunk(file)) chmodSync(draft, 0o755);
    renameSync(draft, file.path);
  }
  const current = new Set(files.map((file) => basename(file.path)));
  for (const name of readdirSync(folder)) {
    if (/\.(js|css|cache)$/.test(name) && !current.has(name)) rmSync(join(folder, name), { force: true });
  }
}
