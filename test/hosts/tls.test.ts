import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Kysely, sql } from 'kysely';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { postgresDialect } from '../../src/store/postgres.ts';
import { Listener, readServer } from '../../src/store/postgres-server.ts';
import { databaseUrl } from '../../src/store/sharing.ts';
import { writeWhole } from '../../src/system/files.ts';
import { eventually, openLab } from '../support/lab.ts';
import { type Postgres, program, startPostgres } from './postgres.ts';

const ENCRYPTED = 'select ssl from pg_stat_ssl where pid = pg_backend_pid()';
const MODES = ['', 'disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

const dir = mkdtempSync(join(tmpdir(), 'drover-tls-'));
const file = (name: string) => join(dir, name);
const pem = (name: string) => readFileSync(file(name), 'utf8');
let postgres: Postgres;

beforeAll(async () => {
  const signed = ['-CA', 'ca.crt', '-CAkey', 'ca.key'];
  const names = { ca: ['/CN=ca'], other: ['/CN=other'], server: ['/CN=127.0.0.1', ...signed] };
  for (const [name, rest] of Object.entries({ ...names, client: ['/CN=drover', ...signed] })) {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    execFileSync('openssl', ['req', '-x509', ...key, '-out', `${name}.crt`, '-subj', ...rest], {
      cwd: dir,
      stdio: 'pipe',
    });
  }
  writeWhole(file('owner/.postgresql/root.crt'), pem('other.crt'));
  postgres = await startPostgres({ port: 5441 });
});
afterEach(() => void vi.unstubAllEnvs());
afterAll(async () => {
  await postgres.close();
  rmSync(dir, { recursive: true });
});

function serve(ssl: string, rule: string, method = 'trust') {
  const hba = `local all all trust\n${rule} all all 127.0.0.1/32 ${method}\n`;
  const files = { 'server.crt': pem('server.crt'), 'server.key': pem('server.key'), 'ca.crt': pem('ca.crt') };
  return postgres.configure({ ssl, ssl_ca_file: 'ca.crt' }, { ...files, 'pg_hba.conf': hba });
}

const urlWith = (query: string, host = '127.0.0.1') => `${postgres.url('postgres', host)}?${query}`;

async function connect(url: string) {
  const db = new Kysely({ dialect: postgresDialect(readServer(url)) });
  const { rows } = await sql
    .raw(ENCRYPTED)
    .execute(db)
    .finally(() => db.destroy());
  return rows[0].ssl ? 'encrypted' : 'plain';
}

/** What became of a URL, which must be what becomes of it in psql. */
async function outcome(url: string, env: Record<string, string> = {}) {
  const all = { HOME: dir, ...env };
  for (const [name, value] of Object.entries(all)) vi.stubEnv(name, value);
  const { stdout } = spawnSync(program('psql'), ['-XAtwc', ENCRYPTED, url], { env: all, encoding: 'utf8' });
  const ours = await connect(url).catch(() => 'refused');
  expect(ours, url).toBe({ t: 'encrypted', f: 'plain' }[stdout.trim()] ?? 'refused');
  vi.unstubAllEnvs();
  return ours;
}

test.each([
  ['has no TLS', 'off', 'host', ['plain', 'refused']],
  ['offers TLS', 'on', 'host', ['encrypted', 'plain', 'refused']],
  ['insists on TLS', 'on', 'hostssl', ['encrypted', 'refused']],
  ['lets nobody in over TLS', 'on', 'hostnossl', ['plain', 'refused']],
])('every sslmode and root certificate does what it does in psql, at a server that %s', async (_, ssl, rule, seen) => {
  await serve(ssl, rule);
  const outcomes = new Set();
  for (const mode of MODES) {
    for (const root of ['', 'ca.crt', 'other.crt']) {
      const query = [mode && `sslmode=${mode}`, root && `sslrootcert=${file(root)}`].filter(Boolean).join('&');
      outcomes.add(await outcome(urlWith(query)));
    }
  }
  expect([...outcomes].sort()).toEqual(seen);
});

test("names, sockets, variables and psql's usual files count as they do in psql", async () => {
  await serve('on', 'host');
  const root = `sslrootcert=${file('ca.crt')}`;
  expect(await outcome(urlWith(`sslmode=verify-ca&${root}`, 'localhost'))).toBe('encrypted');
  expect(await outcome(urlWith(`sslmode=verify-full&${root}`, 'localhost'))).toBe('refused');
  expect(await outcome(`${postgres.url('postgres')}?sslmode=verify-full`)).toBe('plain');
  expect(await outcome(urlWith('ssl=true'))).toBe('encrypted');
  expect(await outcome(urlWith(''), { PGSSLMODE: 'disable' })).toBe('plain');
  expect(await outcome(urlWith('sslmode=require'), { PGSSLMODE: 'disable' })).toBe('encrypted');
  expect(await outcome(urlWith('sslmode=require'), { PGSSLROOTCERT: file('other.crt') })).toBe('refused');
  expect(await outcome(urlWith('sslmode=require'), { HOME: file('owner') })).toBe('refused');

  await serve('on', 'hostssl', 'cert');
  expect(await outcome(urlWith(`sslcert=${file('client.crt')}&sslkey=${file('client.key')}`))).toBe('encrypted');
  expect(await outcome(urlWith(''))).toBe('refused');
  await expect(connect(urlWith(''))).rejects.toThrow(/valid client certificate; then no pg_hba.conf entry/);
});

test.each([
  ['sslmode=requre', 'unknown sslmode'],
  ['sslmode=verify-ca', 'no root certificate'],
  ['sslmode=require&sslrootcert=system', 'sslrootcert=system with sslmode=require'],
  ['sslmode=require&sslrootcert=/no/such.crt', "cannot read the database's sslrootcert"],
  ['sslrootcert=system', 'certificate'],
])('%s is refused with the cause', async (query, cause) => {
  vi.stubEnv('HOME', dir);
  await serve('on', 'host');
  await expect(connect(urlWith(query))).rejects.toThrow(cause);
});

test('the listener falls back as the store does', async () => {
  await serve('on', 'hostssl');
  const listener = new Listener(urlWith('sslmode=allow'), () => {});
  await expect(listener.keepUp().finally(() => listener.close())).resolves.toBeUndefined();
});

test('a home remembers the variables and where a relative path led, so the watchdog connects the same way', async () => {
  await serve('on', 'hostssl');
  const given = { DROVER_DATABASE_URL: urlWith('sslrootcert=ca.crt'), PGSSLMODE: 'verify-full' };
  const kept = `sslrootcert=${encodeURIComponent(join(process.cwd(), 'ca.crt'))}&sslmode=verify-full`;
  expect(databaseUrl({ dir }, given)).toBe(urlWith(kept));

  const lab = await openLab();
  lab.write('ca.crt', pem('ca.crt'));
  const url = postgres.url(await postgres.createDatabase(), '127.0.0.1');
  lab.env.DROVER_DATABASE_URL = `${url}?sslmode=require&sslrootcert=ca.crt`;
  expect(await lab.run('watchdog', 'start')).toMatchObject({ status: 0, stderr: '' });
  await eventually(async () => expect((await lab.json('hosts')).hosts).toMatchObject([{ up: true }]));
});
