// `npm run fixture:store`: writes a small store through the built drover, as the fixture for its newest migration.
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DatabaseSync } from '@photostructure/sqlite';
import { MIGRATIONS } from '../../src/store/migrations/index.ts';
import { storePath } from '../../src/store/open-sqlite.ts';
import { waitFor } from '../../src/system/clock.ts';
import { hostPath } from '../../src/system/home.ts';
import { processTable } from '../../src/system/process-table.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { openSandbox } from '../../src/testkit/sandbox.ts';

const FOLDER = fileURLToPath(new URL('../fixtures/stores', import.meta.url));
const PLAN = '# Greetings\n\n- [ ] english: Greet in English\n- [ ] japanese: Greet in 日本語 (after: english)\n';

const script = workerScript((task) => commitSteps(`Greet in ${task}`, { [`${task}.txt`]: 'hello\n' }), keywordScript);
const sandbox = await openSandbox({ providers: ['scripted'], script });
const home = sandbox.env.DROVER_HOME ?? '';
try {
  mkdirSync(home);
  writeFileSync(hostPath(home), 'fixture-host\n');
  await play();
  const path = join(FOLDER, `${Object.keys(MIGRATIONS).at(-1)}.sql`);
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(path, withoutThisMachine(dump()));
  console.log(`Wrote ${path}`);
} finally {
  await sandbox.close();
}

async function drover(line: string, ...more: string[]): Promise<string> {
  const { status, stdout, stderr } = await sandbox.drover([...line.split(' '), ...more], { timeoutMs: 300_000 });
  if (status !== 0) throw new Error(`drover ${line} exited with ${status}:\n${stderr}${stdout}`);
  return stdout;
}

/** fixture.test.ts expects what is done here, of every fixture. */
async function play(): Promise<void> {
  writeFileSync(join(sandbox.dir, 'plan.md'), PLAN);
  const flags = '--name night --agents 1 --provider scripted --isolation worktree --verify-cmd true';
  await drover(`swarm create --plan ../plan.md ${flags}`);
  await drover('spawn api --provider scripted --detach');
  await drover('send api', "SAY:It's done");
  const delivered = async () => JSON.parse(await drover('inbox api --json'))[0]?.status === 'delivered';
  if (!(await waitFor(delivered, 120_000, 500))) throw new Error('the message was not delivered');
  await drover('subagent spawn --parent api --name review --task PR-7');
  await drover('subagent fence --parent api --name review');
  await drover('subagent spawn --parent api --name review --task PR-7');
  await drover('swarm wait night');
  await drover('watchdog stop');
  await drover('send api', 'This one\nis still waiting');
}

/** SQL is kept rather than the file, so that it can be read, compared and cleaned. */
function dump(): string {
  const db = new DatabaseSync(storePath(home), { readOnly: true });
  const objects = db.prepare('select type, name, sql from sqlite_master where sql is not null').all();
  const making = (some) => some.flatMap(({ name, sql }) => (name.startsWith('sqlite_') ? [] : `${sql};`));
  const lines = making(objects.filter(({ type }) => type !== 'trigger'));
  for (const { name } of objects.filter((each) => each.type === 'table' && !each.name.startsWith('sqlite_'))) {
    const columns = db.prepare(`pragma table_info("${name}")`).all();
    const values = columns.map((column) => `quote("${column.name}")`).join(" || ', ' || ");
    for (const { row } of db.prepare(`select ${values} as row from "${name}"`).all())
      lines.push(`insert into "${name}" values (${row});`);
  }
  db.close();
  // Last, or loading the rows would set them off.
  lines.push(...making(objects.filter(({ type }) => type === 'trigger')));
  return `${lines.join('\n')}\n`;
}

/** Another boot's id also keeps every recorded pid from ever naming a live process. */
function withoutThisMachine(sql: string): string {
  const clean = sql.replaceAll(sandbox.dir, '/nonexistent').replaceAll(`${processTable.boot()}/`, '00000000/');
  const root = fileURLToPath(new URL('../..', import.meta.url));
  const left = [root, `${homedir()}/`, process.execPath, `'${hostname()}'`].find((text) => clean.includes(text));
  if (left) throw new Error(`the store holds ${left}, which is this machine's`);
  return clean;
}
