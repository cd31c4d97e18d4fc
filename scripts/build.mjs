// Bundles drover into dist/. Each dynamic import becomes its own chunk, so a command loads only what it uses.
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const outdir = resolve(root, process.env.DROVER_DIST ?? 'dist');
const entries = { drover: 'src/cli/main.ts', 'scripted-agent': 'src/drill/scripted-agent/main.ts' };

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: entries,
  outdir,
  bundle: true,
  splitting: true,
  write: false,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  chunkNames: 'chunk-[hash]',
  // It ships native binaries, which cannot be bundled.
  external: ['@photostructure/sqlite'],
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  logLevel: 'warning',
});

// Chunks land first and by rename, so a drover that starts during a build never reads half a file.
mkdirSync(outdir, { recursive: true });
const isChunk = (file) => basename(file.path).startsWith('chunk-');
for (const file of [...outputFiles.filter(isChunk), ...outputFiles.filter((each) => !isChunk(each))]) {
  const draft = `${file.path}.${process.pid}`;
  writeFileSync(draft, file.contents);
  if (!isChunk(file)) chmodSync(draft, 0o755);
  renameSync(draft, file.path);
}
const current = new Set(outputFiles.map((file) => basename(file.path)));
for (const name of readdirSync(outdir)) {
  if (name.endsWith('.js') && !current.has(name)) rmSync(join(outdir, name));
}
