// Bundles drover into dist/. Each dynamic import becomes its own chunk, so a command loads only what it uses.
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const outdir = resolve(root, process.env.DROVER_DIST ?? 'dist');
const entries = { drover: 'src/cli/main.ts', 'scripted-agent': 'src/drill/scripted-agent/main.ts' };

const shared = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  write: false,
  format: 'esm',
  chunkNames: 'chunk-[hash]',
  logLevel: 'warning',
};

const program = build({
  ...shared,
  entryPoints: entries,
  outdir,
  // Parsing is much of a command's start-up time. Names are kept, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  define: { 'process.env.NODE_ENV': '"production"' },
  platform: 'node',
  target: 'node20',
  // The first ships native binaries, which cannot be bundled. Ink loads the second only to debug itself.
  external: ['@photostructure/sqlite', 'react-devtools-core'],
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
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
install(outdir, (await program).outputFiles);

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
    if (/\.(js|css)$/.test(name) && !current.has(name)) rmSync(join(folder, name));
  }
}
