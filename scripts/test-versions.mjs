// Runs tests on the oldest and the newest Node and tmux that drover supports. See docs/testing.md.
import { spawnSync } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { condaBin } from './conda.mjs';

/** The tmux and process layers, a whole swarm, and attaching from a terminal. */
const EVERYWHERE = ['test/system/', 'test/drill/demo.test.ts', 'test/lifecycle/terminal.test.ts'];

const SETUPS = {
  oldest: {
    packages: ['nodejs=20.19', 'tmux=3.2a'],
    env: { DROVER_PROCESS_TABLE: 'ps' },
    files: ['test/lifecycle/adopt.test.ts', 'test/watchdog/endings.test.ts', 'test/watchdog/liveness.test.ts'],
  },
  newest: {
    packages: ['nodejs=26', 'tmux=3.6a'],
    env: {},
    files: ['test/store/', 'test/mcp/', 'test/top/'],
  },
};

const { values, positionals } = parseArgs({
  options: { all: { type: 'boolean' }, only: { type: 'string' } },
  allowPositionals: true,
});
if (values.only && !Object.hasOwn(SETUPS, values.only)) {
  console.error(`--only takes ${Object.keys(SETUPS).join(' or ')}, not "${values.only}".`);
  process.exit(2);
}

const root = dirname(dirname(fileURLToPath(import.meta.url)));
for (const name of values.only ? [values.only] : Object.keys(SETUPS)) {
  const setup = SETUPS[name];
  const env = {
    ...process.env,
    ...setup.env,
    PATH: [...setup.packages.map(condaBin), process.env.PATH].join(delimiter),
  };
  const version = (program, flag) => spawnSync(program, [flag], { env, encoding: 'utf8' }).stdout.trim();
  const table = env.DROVER_PROCESS_TABLE ?? '/proc';
  console.log(`\n${name}: Node ${version('node', '-v')}, ${version('tmux', '-V')}, processes from ${table}`);
  const chosen = values.all ? [] : [...EVERYWHERE, ...setup.files];
  const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--project', 'core'];
  const files = positionals.length > 0 ? positionals : chosen;
  if (spawnSync('node', [...vitest, ...files], { cwd: root, env, stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
