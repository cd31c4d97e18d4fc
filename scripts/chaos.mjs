// Starts the chaos run in a mount namespace of its own, where it can give drover a small disk and fill it.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const main = fileURLToPath(new URL('../test/chaos/main.ts', import.meta.url));
const flags = process.getuid() === 0 ? '-m' : '-rm';
// Ctrl-C reaches the run too, which clears up after itself.
process.on('SIGINT', () => {});
const { status, error } = spawnSync(
  'unshare',
  [flags, process.execPath, '--import', 'tsx', main, ...process.argv.slice(2)],
  {
    stdio: 'inherit',
  },
);
if (error) console.error(`The chaos run takes Linux and unshare (util-linux): ${error.message}`);
process.exitCode = status ?? 1;
