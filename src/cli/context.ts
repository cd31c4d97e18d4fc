// One run of drover opens the store once. The check of the caller's rights and the command itself share it.
import { readCaller } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import type { Reader } from '../reports/status.ts';
import { openStore } from '../store/open.ts';
import { redactError } from '../store/redaction.ts';
import { configStamp, noteGoodConfig, readGoodConfig } from '../system/good-config.ts';
import { openHome } from '../system/home.ts';
import type { Prices } from '../system/prices.ts';

type Store = Pick<Context, 'home' | 'db'>;

let store: Store | undefined;
let context: Promise<Context> | undefined;

export async function commandStore(): Promise<Store> {
  if (store) return store;
  const home = openHome();
  store = { home, db: await openStore(home) };
  return store;
}

/** The config and the providers take longer to load than all of `status`, so they wait until they are asked for. */
async function loadContext(): Promise<Context> {
  const { Context } = await import('../agents/context.ts');
  const stamp = configStamp();
  const config = (await import('../system/config.ts')).loadConfig();
  const { home, db } = await commandStore();
  const ctx = new Context(home, db, config, readCaller(process.env));
  noteGoodConfig(home.dir, stamp, config);
  return ctx;
}

function commandContext(): Promise<Context> {
  context ??= loadContext();
  return context;
}

/** Runs a command's work, and keeps secrets out of the error that it may end with. */
export async function withContext<T>(work: (ctx: Context) => Promise<T>): Promise<T> {
  const ctx = await commandContext();
  try {
    return await work(ctx);
  } catch (error) {
    throw await redactError(ctx.db, error);
  }
}

/** The store alone, for what a status bar or a Tab key runs. */
export async function commandReader(): Promise<Reader> {
  const { home, db } = await commandStore();
  return { home, db, prices: await checkedPrices(home.dir), context: commandContext };
}

/** A config file that has changed is still checked, once. */
async function checkedPrices(dir: string): Promise<Prices> {
  const stamp = configStamp();
  if (stamp === null) return {};
  const good = readGoodConfig(dir);
  return (good?.stamp === stamp ? good.kept : (await commandContext()).config).prices;
}

export async function closeStore(): Promise<void> {
  const ctx = await context?.catch(() => null);
  await (ctx ? ctx.close() : store?.db.destroy());
  store = undefined;
  context = undefined;
}
