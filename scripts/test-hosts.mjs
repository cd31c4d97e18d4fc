// Runs the tests that need PostgreSQL or several hosts, in a network namespace that reaches nothing outside itself.
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onLoopback } from './loopback.mjs';

const root = dirname(dirname(fileURLToPath(import.meta.url)));

const probe = onLoopback(['true'], { encoding: 'utf8' });
if (probe.status !== 0) {
  console.error(`The hosts of these tests are network namespaces, and none could be made:
  ${probe.error?.message ?? probe.stderr.trim()}
  It takes Linux, root, unshare and nsenter (util-linux), and ip (iproute2).`);
  process.exit(1);
}

const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--project', 'hosts'];
process.exitCode = onLoopback([...vitest, ...process.argv.slice(2)], { cwd: root, stdio: 'inherit' }).status ?? 1;
