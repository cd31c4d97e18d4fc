// npm runs this on install and pack. `npm install -g .` and `npm pack` install no build tools first, so it does.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installIfStale } from './install.mjs';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
if (!existsSync(join(root, 'node_modules/esbuild'))) installIfStale(root, ['--ignore-scripts']);
await import('./build.mjs');
