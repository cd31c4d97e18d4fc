import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { waitFor } from '../../src/system/clock.ts';
import { findProgram } from '../../src/system/environment.ts';
import { readIfExists } from '../../src/system/files.ts';

export const PASSWORD = 'sheep-dog-8231';
const NOBODY = 65534;

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** A server of its own, in a temporary folder that also holds its socket. With `port` it takes TCP as well. */
export async function startPostgres({ port = 0, durable = false } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'drover-pg-'));
  const data = join(dir, 'data');
  // PostgreSQL will not run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const options = { ...user, cwd: dir, env: { LC_ALL: 'C' }, stdio: 'pipe' } as const;
  if (user.uid) chownSync(dir, NOBODY, NOBODY);
  writeFileSync(join(dir, 'password'), PASSWORD);
  const init = ['-D', data, '-U', 'drover', '-E', 'UTF8', '--pwfile=password', '--no-sync'];
  execFileSync(program('initdb'), init, options);
  writeFileSync(join(data, 'pg_hba.conf'), 'local all all scram-sha-256\nhost all all samenet scram-sha-256\n');

  const number = port || 5432;
  const settings = { listen_addresses: port ? '*' : '', port: number, unix_socket_directories: dir, fsync: durable };
  const flags = Object.entries({ ...settings, max_connections: 200 }).map(([name, value]) => `--${name}=${value}`);
  const url = (database: string, address?: string) =>
    `postgres://drover:${PASSWORD}@${address ?? encodeURIComponent(dir)}:${number}/${database}`;
  const query = async (sql: string) => {
    const client = new pg.Client(url('postgres'));
    await client.connect();
    return client.query(sql).finally(() => client.end());
  };
  let server: ChildProcess | null = null;
  let databases = 0;
  const poolers: ChildProcess[] = [];

  const postgres = {
    url,
    /** Starts a PgBouncer in front of it, which takes no TLS, on a port of its own. */
    async pooler(mode: string, listenPort: number) {
      const ini = `[databases]
* = host=${dir} port=${number}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${listenPort}
unix_socket_dir =
pool_mode = ${mode}
auth_type = scram-sha-256
auth_file = users
logfile = ${mode}.log
`;
      writeFileSync(join(dir, 'users'), `"drover" "${PASSWORD}"\n`);
      writeFileSync(join(dir, `${mode}.ini`), ini);
      poolers.push(spawn(program('pgbouncer'), [`${mode}.ini`], { ...options, stdio: 'ignore' }));
      const log = () => readIfExists(join(dir, `${mode}.log`)) ?? '';
      if (!(await waitFor(() => log().includes('process up'), 60_000)))
        throw new Error(`PgBouncer is not up: ${log()}`);
      return { url: (database: string) => `postgres://drover:${PASSWORD}@127.0.0.1:${listenPort}/${database}` };
    },
    /** Changes settings and files of the server's, such as `pg_hba.conf`, for the connections that follow. */
    async configure(settings: Record<string, string>, files: Record<string, string>) {
      const lines = Object.entries(settings).map(([name, value]) => `${name} = '${value}'\n`);
      for (const [name, text] of Object.entries({ ...files, 'postgresql.auto.conf': lines.join('') })) {
        writeFileSync(join(data, name), text, { mode: 0o600 });
        if (user.uid) chownSync(join(data, name), NOBODY, NOBODY);
      }
      const loadedAt = async () => (await query('select pg_conf_load_time()::text as at')).rows[0].at;
      const before = await loadedAt();
      await query('select pg_reload_conf()');
      await waitFor(async () => (await loadedAt()) !== before, 60_000);
    },
    async start() {
      server = spawn(program('postgres'), ['-D', data, ...flags], { ...options, stdio: 'ignore' });
      if (!(await waitFor(() => query('select 1').catch(() => null), 60_000))) throw new Error('PostgreSQL is not up');
    },
    /** Without a checkpoint, as in a crash, so the next start recovers from the log. */
    async stop() {
      if (server?.kill('SIGQUIT')) await once(server, 'exit');
      server = null;
    },
    async createDatabase() {
      const name = `store${++databases}`;
      await query(`create database ${name}`);
      return name;
    },
    async close() {
      for (const pooler of poolers) if (pooler.kill('SIGKILL')) await once(pooler, 'exit');
      await postgres.stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
  await postgres.start();
  return postgres;
}

/** Debian keeps the server's programs off PATH. */
export function program(name: string): string {
  const debian = '/usr/lib/postgresql';
  const folders = existsSync(debian) ? readdirSync(debian).map((version) => join(debian, version, 'bin')) : [];
  const found = findProgram(name, [...folders.reverse(), process.env.PATH, '/usr/sbin'].join(':'));
  if (!found) throw new Error(`${name} was not found. Install the PostgreSQL server and PgBouncer.`);
  return found;
}
