import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, test } from 'vitest';
import { MIGRATIONS } from '../../src/store/migrations/index.ts';
import { openSqlite, storePath } from '../../src/store/open-sqlite.ts';
import { hostPath, openHome } from '../../src/system/home.ts';
import { run } from '../../src/system/run.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { scratch } from '../support/scratch.ts';

const FOLDER = fileURLToPath(new URL('../fixtures/stores', import.meta.url));

function query(home: string, sql: string) {
  const db = new DatabaseSync(storePath(home));
  try {
    return db.prepare(sql).all();
  } finally {
    db.close();
  }
}

function homeWith(fixture: string) {
  const home = scratch();
  writeFileSync(hostPath(home), 'fixture-host\n');
  const db = new DatabaseSync(storePath(home));
  const sql = readFileSync(join(FOLDER, fixture), 'utf8');
  db.exec(`pragma journal_mode = wal; begin; pragma defer_foreign_keys = on; ${sql} commit;`);
  db.close();
  return home;
}

const schemaOf = (home: string) => query(home, 'select name, sql from sqlite_master order by name');

function rowsOf(home: string) {
  const tables = query(home, "select name from sqlite_master where type = 'table' and name not like 'kysely%'");
  return Object.fromEntries(tables.map(({ name }) => [name, query(home, `select * from "${name}" order by rowid`)]));
}

test('the newest migration has a fixture, which `npm run fixture:store` writes', () => {
  expect(readdirSync(FOLDER)).toContain(`${Object.keys(MIGRATIONS).at(-1)}.sql`);
});

describe.each(readdirSync(FOLDER))('a store written at %s', (fixture) => {
  test("opens with every row, and with a new store's schema", async () => {
    const [home, fresh] = [homeWith(fixture), scratch()];
    const before = rowsOf(home);
    for (const each of [home, fresh]) await (await openSqlite(openHome({ DROVER_HOME: each }))).destroy();
    expect(rowsOf(home)).toMatchObject(before);
    // By this, pruning leaves what the store had.
    expect([rowsOf(home).upgrades.length, rowsOf(fresh).upgrades.length]).toEqual([fixture < '006' ? 1 : 0, 0]);
    const advice = 'a migration was edited. Add a new one, or if it is unreleased: npm run fixture:store';
    expect(schemaOf(home), advice).toEqual(schemaOf(fresh));
  });

  test('is read by the commands', async () => {
    const home = homeWith(fixture);
    const env = { PATH: process.env.PATH, HOME: home, DROVER_HOME: home, DROVER_TMUX_SOCKET: join(home, 'tmux') };
    const json = async (line: string) => {
      const { status, stdout, stderr } = await run(process.execPath, [ENTRY, ...line.split(' '), '--json'], { env });
      expect(status, `drover ${line}\n${stderr}`).toBe(0);
      return JSON.parse(stdout);
    };
    const { agents } = await json('status');
    expect(agents).toContainEqual(expect.objectContaining({ name: 'api', provider: 'scripted', generation: 1 }));
    expect(await json('inbox api')).toMatchObject([
      { text: "SAY:It's done", status: 'delivered' },
      { text: 'This one\nis still waiting', status: 'queued' },
    ]);
    expect((await json('task list --team night')).tasks).toMatchObject([
      { id: 'english', status: 'done' },
      { id: 'japanese', status: 'done', title: 'Greet in 日本語', after: ['english'] },
    ]);
    expect(await json('subagent get --parent api --name review')).toMatchObject([
      { gen: 1, status: 'fenced' },
      { gen: 2, task: 'PR-7' },
    ]);
    expect(await json('log')).toHaveLength(query(home, 'select seq from journal').length);
    expect(await json('report --since 36500d')).toMatchObject({ tasks: [{ id: 'english' }, { id: 'japanese' }] });
  });
});
