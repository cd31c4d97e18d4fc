import type { Provider } from '../providers/provider.ts';
import { findProvider, loadProviders } from '../providers/registry.ts';
import { openStore } from '../store/open.ts';
import type { Db } from '../store/schema.ts';
import { type Config, defaultConfig, loadConfig } from '../system/config.ts';
import { configStamp, noteGoodConfig, readGoodConfig } from '../system/good-config.ts';
import { type Home, openHome } from '../system/home.ts';
import { Tmux } from '../system/tmux/server.ts';
import { type Caller, readCaller } from './caller.ts';
import type { Answer, Ask, Verb } from './hosts/verbs.ts';

/** What every operation works with. */
export class Context {
  readonly home: Home;
  readonly db: Db;
  /** The agent that is asking; null for a person, and for the watchdog. */
  readonly caller: Caller | null;
  /** Only `reconfigure` changes these two. */
  config: Config;
  providers: ReadonlyMap<string, Provider>;
  /** What must still hold when a person's decision is stored. Its operation asks in that transaction, and it throws if not. */
  precondition: (tx: Db) => Promise<void> = async () => {};
  readonly #servers = new Map<string, Tmux>();

  constructor(home: Home, db: Db, config: Config, caller: Caller | null) {
    this.home = home;
    this.db = db;
    this.caller = caller;
    this.config = config;
    this.providers = loadProviders(config.providers);
  }

  /** A config that is wrong throws, and leaves the old one in force. */
  reconfigure(config: Config): void {
    this.providers = loadProviders(config.providers);
    this.config = config;
  }

  /** The same store and settings, for another caller. */
  as(caller: Caller | null): Context {
    return caller === this.caller ? this : new Context(this.home, this.db, this.config, caller);
  }

  /** The same, for one operation that must be refused unless `precondition` holds. */
  provided(precondition: Context['precondition']): Context {
    return Object.assign(new Context(this.home, this.db, this.config, this.caller), {
      precondition,
      providers: this.providers,
    });
  }

  provider(name: string): Provider {
    return findProvider(this.providers, name);
  }

  tmux(socket: string): Tmux {
    const server = this.#servers.get(socket) ?? new Tmux(socket);
    this.#servers.set(socket, server);
    return server;
  }

  /** Has another host of a shared store carry out an operation. */
  async ask<V extends Verb>(host: string, verb: V, ask: Ask<V>): Promise<Answer<V>> {
    return (await import('./hosts/ask.ts')).askHost(this, host, verb, ask);
  }

  async close(): Promise<void> {
    for (const server of this.#servers.values()) server.watch.stop();
    await this.db.destroy();
  }
}

export async function openContext(env: NodeJS.ProcessEnv = process.env): Promise<Context> {
  const config = loadConfig(env);
  const home = openHome(env);
  return new Context(home, await openStore(home, env), config, readCaller(env));
}

/**
 * For a check on an agent, which must be made even while a person is in the middle of editing the config file. If that is
 * wrong, prices and providers are those of the last good one, and the rest are the defaults.
 */
export function contextForChecks(
  { home, db, caller }: Pick<Context, 'home' | 'db' | 'caller'>,
  env: NodeJS.ProcessEnv = process.env,
): Context {
  try {
    const stamp = configStamp(env);
    const ctx = new Context(home, db, loadConfig(env), caller);
    noteGoodConfig(home.dir, stamp, ctx.config);
    return ctx;
  } catch {
    return new Context(home, db, { ...defaultConfig(), ...readGoodConfig(home.dir)?.kept }, caller);
  }
}
