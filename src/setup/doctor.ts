import { existsSync, statSync } from 'node:fs';
import { sql } from 'kysely';
import { readCaller } from '../agents/caller.ts';
import { Context } from '../agents/context.ts';
import { NoSandbox, probeSandbox } from '../agents/sandbox/probe.ts';
import { findProvider, loadProviders } from '../providers/registry.ts';
import { readHerd } from '../reports/herd.ts';
import { readStatus, watchdogStatus } from '../reports/status.ts';
import { herdTable } from '../reports/tables.ts';
import { terminalOf } from '../reports/terminal.ts';
import { listAgents } from '../store/agents.ts';
import { JSON_COLUMNS } from '../store/columns.ts';
import { agentsRunning, lostStore } from '../store/lost.ts';
import { openStore } from '../store/open.ts';
import { storePath } from '../store/open-sqlite.ts';
import type { Db } from '../store/schema.ts';
import { databaseUrl, isShared } from '../store/sharing.ts';
import { type Config, defaultConfig, loadConfig } from '../system/config.ts';
import { watchdogLogPath } from '../system/daemon.ts';
import { isOnFullDisk } from '../system/disk.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import { configPath, homeDir, openHome } from '../system/home.ts';
import { logoutRisk } from '../system/logout.ts';
import { HAS_MOUNTS } from '../system/sandbox/enclose.ts';
import { shellLine, shellQuote } from '../system/shell.ts';
import { requireTool } from '../system/tmux/install.ts';
import { listPanes } from '../system/tmux/panes.ts';
import { defaultSocket, Tmux } from '../system/tmux/server.ts';
import { explainOption, remedyFor } from '../system/tmux/unattached.ts';
import { tryChannels } from '../watchdog/duties/notify/channels.ts';
import { type Check, checkKeys, checkPrograms } from './doctor-programs.ts';
import { foldersOf, macRisks } from './macos.ts';

type Finding = Omit<Check, 'name'>;

const DAMAGE = /is damaged|not a database|malformed|corrupt/;

/** Checks all that drover depends on. No fault hides another, and nothing is repaired. */
export async function runChecks(options: { notify?: boolean } = {}): Promise<Check[]> {
  const checks = [
    await check('tmux', checkTmux, 'See whether it answers: tmux list-sessions'),
    await check('git', async () => ok(await requireTool('git')), 'Install git.'),
    await check('config', checkConfig, 'Correct it; the keys are listed in docs/configuration.md.'),
    await check('home', checkHome, 'Set DROVER_HOME to a writable folder.'),
  ];
  const config = usableConfig();
  const dir = homeDir();
  const damaged = `Stop the agents and the watchdog, and move ${storePath(dir)}* away. Conversations and commits are not in it.`;
  const unreachable = `Check that you can write to ${storePath(dir)}*, that its disk has room, and that nothing holds it locked.`;
  let ctx: Context | undefined;
  const openAndCheckStore = async (): Promise<Finding> => {
    const home = openHome();
    ctx = new Context(home, await openStore(home), config, readCaller(process.env));
    return ok(await checkStore(ctx));
  };
  try {
    const store = await check('store', openAndCheckStore, databaseUrl({ dir }) ? 'See docs/hosts.md.' : damaged);
    // Moving a sound store away would lose its mail and tasks.
    if (store.remedy === damaged && !DAMAGE.test(store.detail)) store.remedy = unreachable;
    checks.push(store);
    const opened = store.status === 'ok' ? ctx : undefined;
    if (opened) checks.push(await check('watchdog', () => checkWatchdog(opened), 'Run: drover watchdog start'));
    if (ctx) checks.push(await checkSandbox(ctx));
    checks.push(...(await checkLogout()));
    if (opened) checks.push(...(await checkMac(opened)));
    if (ctx && options.notify) checks.push(...(await checkChannels(ctx)));
    checks.push(...checkKeys(loadProviders(config.providers)));
    return [...checks, ...(await checkPrograms(loadProviders(config.providers), config))];
  } finally {
    await ctx?.close();
  }
}

/** A probe that throws has failed. Its error's own next step is the remedy, unless that is to run the doctor. */
async function check(name: string, probe: () => Promise<Finding> | Finding, remedy: string): Promise<Check> {
  try {
    return { name, ...(await probe()) };
  } catch (error) {
    const hints = error instanceof DroverError ? error.hints.filter((hint) => !hint.includes('drover doctor')) : [];
    return { name, status: 'fail', detail: messageOf(error), remedy: hints.join(' ') || remedy };
  }
}

function ok(detail: string): Finding {
  return { status: 'ok', detail, remedy: null };
}

async function checkTmux(): Promise<Finding> {
  const version = await requireTool('tmux');
  const socket = defaultSocket();
  const panes = await listPanes(new Tmux(socket));
  return ok(`${version}, ${panes === null ? 'no server yet' : 'its server answers'} at ${socket}`);
}

function checkConfig(): Finding {
  const config = loadConfig();
  const providers = loadProviders(config.providers);
  for (const name of [config.spawn.provider, config.swarm.provider].flatMap((names) => names?.split(',') ?? []))
    findProvider(providers, name.trim());
  return ok(existsSync(configPath()) ? configPath() : `defaults; there is no ${configPath()}`);
}

/** With a wrong config, the other checks go by the defaults. */
export function usableConfig(): Config {
  try {
    const config = loadConfig();
    loadProviders(config.providers);
    return config;
  } catch {
    return defaultConfig();
  }
}

function checkHome(): Finding {
  const { dir } = openHome();
  if (isOnFullDisk(dir))
    return { status: 'fail', detail: `the disk that holds ${dir} is full`, remedy: 'Free some space.' };
  if ((statSync(dir).mode & 0o077) === 0) return ok(dir);
  return {
    status: 'warn',
    detail: `other users can look into ${dir}, which holds messages and saved screens`,
    remedy: `Run: chmod 700 ${shellQuote(dir)}`,
  };
}

async function checkWatchdog(ctx: Context): Promise<Finding> {
  const { running, pid, mode, held, warning } = await watchdogStatus(ctx);
  if (warning === null) return ok(running ? `running, pid ${pid}` : 'not needed now; it starts with the first agent');
  const [detail = warning, ...remedy] = warning.split(/(?<=\.) /);
  // A person chose these; anything else is a fault.
  if (mode !== 'on' || (held && running)) return { status: 'warn', detail, remedy: remedy.join(' ') };
  return { status: 'fail', detail: `${detail} Its log is ${watchdogLogPath(ctx.home)}`, remedy: remedy.join(' ') };
}

/** Only a warning, since drover works without it, and `swarm create` will not do so unasked. */
async function checkSandbox({ home }: Context): Promise<Check> {
  try {
    await probeSandbox(home);
    return { name: 'sandbox', ...ok(`${HAS_MOUNTS ? 'bubblewrap' : 'Seatbelt'} starts, and confines`) };
  } catch (error) {
    const remedy = error instanceof NoSandbox ? error.hints.join('. ').replaceAll('..', '.') : 'See docs/sandbox.md.';
    return { name: 'sandbox', status: 'warn', detail: messageOf(error), remedy };
  }
}

/** What would end the agents when their owner leaves. A server that is yet to start would belong to the same login as this process. */
async function checkLogout(): Promise<Check[]> {
  const panes = await listPanes(new Tmux(defaultSocket())).catch(() => null);
  const risk = logoutRisk(panes?.[0]?.serverPid ?? process.pid);
  const checks: Check[] = risk ? [{ name: 'logout', status: 'warn', detail: risk.problem, remedy: risk.remedy }] : [];
  const option = 'exit-unattached';
  if (panes?.[0]?.endsUnattached === option)
    checks.push({ name: 'detach', status: 'warn', detail: explainOption(option), remedy: remedyFor(option) });
  return checks;
}

async function checkMac({ db, home }: Context): Promise<Check[]> {
  if (process.platform !== 'darwin') return [];
  const folders = [process.cwd(), ...(await listAgents(db, { host: home.host })).flatMap(foldersOf)];
  const risks = macRisks(home, defaultSocket(), folders);
  return risks.map(({ name, problem, remedy }) => ({ name, status: 'warn', detail: problem, remedy }));
}

async function checkChannels(ctx: Context): Promise<Check[]> {
  const checks = (await tryChannels(ctx)).map(({ channel, outcome, reason }): Check => {
    const remedy = outcome === 'failed' ? `Check notify.${channel.replace(/-\d+$/, '')} in ${configPath()}` : null;
    const status = ({ sent: 'ok', skipped: 'skip', failed: 'fail' } as const)[outcome];
    return { name: `notify ${channel}`, status, detail: reason ?? 'a test was sent', remedy };
  });
  if (checks.some(({ status }) => status !== 'skip')) return checks;
  const remedy = 'Add a channel under notify in the config file; see docs/notifications.md.';
  return [...checks, { name: 'notify', status: 'warn', detail: 'no notification would reach you now', remedy }];
}

/** Says where the store is. Throws unless it is whole, knows each agent that runs, and can be read as `status` reads it. */
async function checkStore(ctx: Context): Promise<string> {
  if (isShared(ctx.db)) {
    await showStatus(ctx);
    return `PostgreSQL, as host ${ctx.home.host}`;
  }
  const path = storePath(ctx.home.dir);
  const { rows } = await sql<{ quick_check: string }>`pragma quick_check(1)`.execute(ctx.db);
  const verdict = rows[0]?.quick_check;
  if (verdict !== 'ok') throw new Error(`${path} is damaged: ${verdict}`);
  await checkJson(ctx.db, path);
  await checkStatus(ctx, path);
  // The machine is asked first, since an agent has its row before it has a process.
  const unknown = await agentsRunning(ctx.home);
  for (const { name } of await ctx.db.selectFrom('agents').select('name').execute()) unknown.delete(name);
  if (unknown.size > 0) throw lostStore(path, 'has lost rows', unknown);
  return path;
}

async function checkJson(db: Db, path: string): Promise<void> {
  for (const { name: table, columns } of await db.introspection.getTables()) {
    for (const { name } of columns.filter((column) => JSON_COLUMNS.has(column.name))) {
      const column = sql.ref(name);
      const wrong = sql`${column} is not null and (typeof(${column}) != 'text' or not json_valid(${column}))`;
      const key = sql.ref(columns.some((each) => each.name === 'name') ? 'name' : 'rowid');
      const query = sql<{ key: string | number }>`select ${key} as key from ${sql.table(table)} where ${wrong} limit 1`;
      const [row] = (await query.execute(db)).rows;
      if (row) throw unreadableRow(path, table, row.key, `its ${name} is not JSON`);
    }
  }
}

/** A value can be JSON and still be of no use. The row is named if it is an agent's. */
async function checkStatus(ctx: Context, path: string): Promise<void> {
  try {
    await showStatus(ctx);
  } catch (failure) {
    for (const { name } of await listAgents(ctx.db)) {
      await showStatus(ctx, name).catch((error: unknown) => {
        throw unreadableRow(path, 'agents', name, messageOf(error));
      });
    }
    throw new Error(`${path} is damaged, and drover status cannot read it: ${messageOf(failure)}`);
  }
}

async function showStatus(ctx: Context, name?: string): Promise<void> {
  await readStatus(ctx, name);
  herdTable(await readHerd(ctx, name), terminalOf({}), Date.now());
}

/** `key` is the row's name, or its number in a table without names. */
function unreadableRow(path: string, table: string, key: string | number, why: string): DroverError {
  const where = typeof key === 'number' ? `rowid = ${key}` : `name = '${key.replaceAll("'", "''")}'`;
  return new DroverError(
    'failed',
    `${path} has a row that cannot be read, in ${table} where ${where}: ${why}`,
    `Copy ${path}* for safety.`,
    `Then correct that row, or remove it: ${shellLine(['sqlite3', path, `delete from ${table} where ${where}`])}`,
  );
}
