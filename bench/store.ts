// How much one PostgreSQL store carries: 20 host processes with 2,000 agents between them. See docs/hosts.md.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type BuildOptions, buildSync } from 'esbuild';
import { sql } from 'kysely';
import { columns } from '../src/cli/output.ts';
import { openPostgres } from '../src/store/open-shared.ts';
import { startPostgres } from '../test/hosts/postgres.ts';
import { median, ms, percentile } from './measure.ts';
import { HOSTS, type Load, seed } from './store-fleet.ts';

const { values } = parseArgs({ options: { seconds: { type: 'string', default: '10' } } });
const seconds = Number(values.seconds);

/** Each kind of work at a rate well above a real herd's, and then as fast as the store takes it. */
const LOADS: Omit<Load, 'seconds'>[] = [
  { work: 'message', perSecond: 50 },
  { work: 'message', perSecond: null },
  { work: 'state change', perSecond: 20 },
  { work: 'state change', perSecond: null },
  { work: 'claim', perSecond: 10 },
  { work: 'claim', perSecond: null },
];

const load = loadavg()[0]?.toFixed(1);
const dir = mkdtempSync(join(tmpdir(), 'drover-bench-'));
const postgres = await startPostgres({ durable: true });
const url = postgres.url(await postgres.createDatabase());
const db = await openPostgres(url, 'bench');
const hosts: ChildProcess[] = [];
// Ctrl-C reaches the server and the hosts too; this process stays to clean up.
process.on('SIGINT', () => {});
try {
  console.error('Storing the agents and starting the hosts.');
  await seed(db);
  await sql`analyze`.execute(db);
  const program = bundleHost();
  for (const name of HOSTS) {
    const env = { HOME: dir, DROVER_HOME: join(dir, name), DROVER_HOST: name, DROVER_DATABASE_URL: url };
    hosts.push(fork(program, { env, execArgv: [] }));
  }
  const replies = (): Promise<number[][]> =>
    Promise.all(
      hosts.map(async (host) => {
        const over = new AbortController();
        const [reply] = await Promise.race([once(host, 'message', over), once(host, 'exit', over)]);
        over.abort();
        if (!Array.isArray(reply)) throw new Error('a simulated host failed');
        return reply;
      }),
    );
  await replies();
  // The first operations also connect and compile.
  for (const host of hosts) host.send({ work: 'message', perSecond: null, seconds: 1 });
  await replies();
  const rows = [['WORK', 'OFFERED', 'DONE', 'MEDIAN', 'P99']];
  for (const each of LOADS) {
    console.error(`Measuring: ${each.work}.`);
    const started = performance.now();
    for (const host of hosts) host.send({ ...each, seconds });
    const times = (await replies()).flat();
    const rate = Math.round(times.length / Math.max(seconds, (performance.now() - started) / 1000));
    const offered = each.perSecond === null ? 'flat out' : `${each.perSecond}/s`;
    rows.push([each.work, offered, `${rate}/s`, ms(median(times)), ms(percentile(times, 0.99))]);
  }
  const { rows: server } = await sql<{ server_version: string }>`show server_version`.execute(db);
  const machine = `${cpus().length} x ${cpus()[0]?.model}, load ${load} at the start`;
  console.log(`${columns(rows)}\n\nPostgreSQL ${server[0]?.server_version}, fsync on; ${machine}`);
} finally {
  for (const host of hosts) host.kill();
  await db.destroy();
  await postgres.close();
  rmSync(dir, { recursive: true, force: true });
}

/** Twenty processes that each compiled the source would take minutes to start. */
function bundleHost(): string {
  const outfile = join(dir, 'host.mjs');
  symlinkSync(join(import.meta.dirname, '../node_modules'), join(dir, 'node_modules'));
  const options: BuildOptions = { bundle: true, platform: 'node', format: 'esm' };
  const external = ['@photostructure/sqlite', 'pg', 'dotenv', 'yaml'];
  buildSync({ ...options, external, entryPoints: [join(import.meta.dirname, 'store-host.ts')], outfile });
  return outfile;
}
