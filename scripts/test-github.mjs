// Runs the tests of the real gh where it can reach no network and none of the caller's credentials.
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import { condaBin } from './conda.mjs';
import { onLoopback } from './loopback.mjs';

const PATH = [condaBin('gh=2.102.0'), process.env.PATH, '/usr/sbin'].join(delimiter);
const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', '--project', 'github'];
const { status, error } = onLoopback([...vitest, ...process.argv.slice(2)], {
  cwd: fileURLToPath(new URL('..', import.meta.url)),
  env: { PATH, LANG: 'C.UTF-8', NO_COLOR: process.env.NO_COLOR, FLAKY_LOG: process.env.FLAKY_LOG },
  stdio: 'inherit',
});
if (error) console.error(`It takes Linux, unshare (util-linux) and ip (iproute2): ${error.message}`);
process.exitCode = status ?? 1;
