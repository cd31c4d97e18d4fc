// Runs the tests of the real agent programs where they can reach no network and none of the caller's credentials.
import { mkdtempSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installIfStale } from './install.mjs';
import { onLoopback } from './loopback.mjs';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const programs = join(root, 'test/agents/programs');
const path = [join(programs, 'node_modules/.bin'), dirname(process.execPath), process.env.PATH, '/usr/sbin', '/sbin'];
const env = { PATH: path.filter(Boolean).join(delimiter), LANG: 'C.UTF-8', TERM: 'xterm-256color' };

const probe = onLoopback(['true'], { env, encoding: 'utf8' });
if (probe.status !== 0) {
  console.error(`The real agent programs run only in a network namespace with nothing but loopback, and none could be made:
  ${probe.error?.message ?? probe.stderr.trim()}
  It takes Linux, unshare (util-linux), ip (iproute2), and either root or unprivileged user namespaces.`);
  process.exit(1);
}

// Grok's install script would otherwise unpack into ~/.grok, over the caller's own copy.
process.env.GROK_HOME = join(programs, 'node_modules/.grok');
installIfStale(programs);

// Codex makes no helper programs in a home under /tmp.
const home = mkdtempSync('/var/tmp/drover-agents-');
// Ctrl-C reaches vitest too; this process stays to clean up.
process.on('SIGINT', () => {});
const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--project', 'agents'];
const { status } = onLoopback([...vitest, ...process.argv.slice(2)], {
  cwd: root,
  env: { ...env, HOME: home, FLAKY_LOG: process.env.FLAKY_LOG },
  stdio: 'inherit',
});
rmSync(home, { recursive: true, force: true, maxRetries: 3 });
process.exitCode = status ?? 1;
