// Runs tests on the real bd, in a network namespace where the ports of its database are free.
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import { condaBin } from './conda.mjs';
import { onLoopback } from './loopback.mjs';

const PATH = [process.env.PATH, condaBin('beads=0.62.0'), '/usr/sbin'].join(delimiter);
const words = process.argv.length > 2 ? process.argv.slice(2) : ['test/swarm/beads/swarm.test.ts'];
const { status, error } = onLoopback(['npx', 'tsx', 'test/support/with-dolt.ts', 'npx', 'vitest', 'run', ...words], {
  cwd: fileURLToPath(new URL('..', import.meta.url)),
  env: { ...process.env, PATH },
  stdio: 'inherit',
});
if (error) console.error(`It takes Linux, unshare (util-linux) and ip (iproute2): ${error.message}`);
process.exitCode = status ?? 1;
