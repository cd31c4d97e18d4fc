// npm runs this on install and pack. `npm install -g .` and `npm pack` install no build tools first, so it does.
import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installIfStale } from './install.mjs';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
if (!existsSync(join(root, 'node_modules/esbuild'))) installIfStale(root, ['--ignore-scripts']);
await import('./build.mjs');
mendGlobalGitInstall();

/**
 * For `npm install -g GIT_URL`, npm prepares a temporary clone with a second npm, which inherits `--global` and so
 * replaces the folder being installed with a link to that clone. This puts the folder back, with its dependencies.
 * It acts when the first npm runs it, just before the package is unpacked there.
 */
function mendGlobalGitInstall() {
  const { npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: inSecondNpm } = process.env;
  if (!prefix || inSecondNpm || !/^git-clone/.test(basename(root)) || !root.includes('_cacache')) return;
  const { name, packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
  const folder = join(prefix, 'lib/node_modules', name);
  if (!existsSync(folder) || !lstatSync(folder).isSymbolicLink() || realpathSync(folder) !== root) return;
  unlinkSync(folder);
  mkdirSync(folder);
  for (const [path, { dev, devOptional }] of Object.entries(packages)) {
    if (path !== '' && !dev && !devOptional) cpSync(join(root, path), join(folder, path), { recursive: true });
  }
}
