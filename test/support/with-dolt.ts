// Runs a command beside a stand-in for the Dolt server that bd needs. Neither Debian nor conda-forge has Dolt, so MariaDB
// stores the data, behind a proxy that answers for Dolt's version control. It needs a network namespace of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { waitFor } from '../../src/system/clock.ts';

const PORT = 3307;

/** Dolt has these tables in every database. Here all share one empty set. */
const SYSTEM_TABLES = {
  dolt_ignore: 'pattern varchar(255) primary key, ignored bool',
  dolt_log: 'commit_hash text, committer text, email text, date datetime, message text',
  dolt_remotes: 'name text, url text',
  dolt_status: 'table_name text, staged bool, status text',
};

function forMariaDb(sql: string): string {
  // DO takes the call's arguments, so a prepared statement keeps its parameters.
  const call = /^\s*call dolt_\w+\((?<rest>.*)/is.exec(sql);
  if (call) return `DO COALESCE(${call.groups.rest.startsWith(')') ? 'NULL' : ''}${call.groups.rest}`;
  return sql.replace(/(?<!')\b(?:active_branch\(\)|dolt_hashof\w*\(.*?\)|dolt_\w+)/gi, (word) => {
    if (word.endsWith(')')) return "'main'";
    return word.toLowerCase() in SYSTEM_TABLES ? `dolt.${word}` : word;
  });
}

/** A packet of MySQL's protocol is three bytes of length, a number that is 0 for a command, and the payload. */
async function* translate(client: AsyncIterable<Buffer>) {
  const [QUERY, PREPARE] = [0x03, 0x16];
  let unread = Buffer.alloc(0);
  for await (const chunk of client) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length > 3 && unread.length - 4 >= unread.readUIntLE(0, 3)) {
      let packet = unread.subarray(0, unread.readUIntLE(0, 3) + 4);
      unread = unread.subarray(packet.length);
      if (packet[3] === 0 && [QUERY, PREPARE].includes(packet[4])) {
        packet = Buffer.concat([packet.subarray(0, 5), Buffer.from(forMariaDb(packet.toString('utf8', 5)))]);
        packet.writeUIntLE(packet.length - 4, 0, 3);
      }
      yield packet;
    }
  }
}

const dir = mkdtempSync(join(tmpdir(), 'dolt-'));
const [data, socket, start, log] = ['data', 'socket', 'start.sql', 'log'].map((name) => join(dir, name));
mkdirSync(data);
const tables = Object.entries(SYSTEM_TABLES).map(([name, columns]) => `create table dolt.${name} (${columns});\n`);
writeFileSync(start, `create database dolt;\n${tables.join('')}`);
const database = spawn('mariadbd', [
  ...['--no-defaults', '--user=root', '--skip-grant-tables', '--skip-networking', '--innodb-flush-log-at-trx-commit=0'],
  ...['--character-set-server=utf8mb4', '--collation-server=utf8mb4_bin'],
  ...[`--datadir=${data}`, `--socket=${socket}`, `--init-file=${start}`, `--log-error=${log}`],
]);
const proxy = createServer({ noDelay: true }, (client) =>
  pipeline(client, translate, connect(socket), client, () => {}),
).listen(PORT, '127.0.0.1');
// Ctrl-C reaches the command too; this process stays to clean up.
process.on('SIGINT', () => {});
try {
  await once(database, 'spawn');
  if (!(await waitFor(() => existsSync(socket), 60_000, 50))) throw new Error(readFileSync(log, 'utf8'));
  const env = {
    ...process.env,
    BD_INIT_FLAGS: `--server-host 127.0.0.1 --server-port ${PORT} --skip-hooks --skip-agents`,
    BEADS_DOLT_AUTO_START: '0',
    BEADS_DOLT_SERVER_PORT: String(PORT),
  };
  const [status] = await once(spawn(process.argv[2], process.argv.slice(3), { env, stdio: 'inherit' }), 'exit');
  process.exitCode = status ?? 1;
} finally {
  proxy.close();
  if (database.kill('SIGKILL')) await once(database, 'exit');
  rmSync(dir, { recursive: true, force: true });
}
