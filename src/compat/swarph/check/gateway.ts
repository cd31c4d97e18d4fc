import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, orNull } from '../../../system/errors.ts';
import { writeWhole } from '../../../system/files.ts';
import { httpRequest } from '../../../system/http.ts';
import type { Details } from './outcome.ts';
import type { CheckSettings } from './settings.ts';

const GET_TIMEOUT_MS = 5000;
const POST_TIMEOUT_MS = 10_000;

type Item = Record<string, unknown>;

/** swarph's mesh gateway. No call throws: a failure is added to the check's warnings, and tells nothing. */
export class Gateway {
  readonly #settings: CheckSettings;
  readonly #base: string;
  readonly #auth: Record<string, string>;

  constructor(settings: CheckSettings, url: string) {
    this.#settings = settings;
    this.#base = url.replace(/\/+$/, '');
    this.#auth = settings.token ? { authorization: `Bearer ${settings.token}` } : {};
  }

  /** 0 or 1 from a gateway that honours the limit; null when it is not known. */
  async unread(): Promise<number | null> {
    const query = { to_node: this.#settings.peer, unread_only: 'true', limit: '1' };
    return (await this.#list('/messages', query, 'messages'))?.length ?? null;
  }

  async sawLimitReset(since: number): Promise<boolean> {
    const query = { peer: this.#settings.peer, since: new Date(since).toISOString(), limit: '50' };
    const events = await this.#list('/peer-health-events', query, 'events');
    return events?.some((event) => event?.event_type === 'usage_limit_reset') ?? false;
  }

  /** The peers whose last report can be read, with its time; null when they are not known. */
  async peers(): Promise<{ name: string; seenAt: number }[] | null> {
    const peers = await this.#list('/peers', {}, 'peers');
    const read = (peer: Item | null): { name: string; seenAt: number }[] => {
      const seenAt = readTime(peer?.last_health);
      return typeof peer?.name === 'string' && !Number.isNaN(seenAt) ? [{ name: peer.name, seenAt }] : [];
    };
    return peers?.flatMap(read) ?? null;
  }

  message(to: string, content: string): Promise<boolean> {
    return this.#post('/messages', { from_node: this.#settings.peer, to_node: to, kind: 'fyi', content });
  }

  reportHealth(status: 'healthy' | 'degraded', detail: string): Promise<boolean> {
    return this.#post(`/peers/${encodeURIComponent(this.#settings.peer)}/health`, { status, detail });
  }

  /** A reply is an array, or an object with one under `key`. */
  async #list(path: string, query: Record<string, string>, key: string): Promise<(Item | null)[] | null> {
    const url = `${this.#base}${path}?${new URLSearchParams(query)}`.replace(/\?$/, '');
    try {
      const body = await httpRequest(url, { method: 'GET', headers: this.#auth, timeoutMs: GET_TIMEOUT_MS });
      const reply = JSON.parse(body);
      const list: unknown = Array.isArray(reply) ? reply : reply?.[key];
      if (Array.isArray(list)) return list;
      throw new Error(`the reply has no list of ${key}`);
    } catch (error) {
      const cause = error instanceof SyntaxError ? 'the reply is not JSON' : messageOf(error);
      this.#settings.warnings.push(`gateway GET ${path}: ${cause}`);
      return null;
    }
  }

  async #post(path: string, body: Item): Promise<boolean> {
    const headers = { ...this.#auth, 'content-type': 'application/json' };
    try {
      const request = { method: 'POST', headers, body: JSON.stringify(body), timeoutMs: POST_TIMEOUT_MS } as const;
      await httpRequest(this.#base + path, request);
      return true;
    } catch (error) {
      this.#settings.warnings.push(`gateway POST ${path}: ${messageOf(error)}`);
      return false;
    }
  }
}

/** `--dm-wake`: messages each other peer that has gone quiet, at most once a cooldown. */
export async function wakePeers(settings: CheckSettings, gateway: Gateway): Promise<Details & { woken: string[] }> {
  const path = join(settings.stateDir, 'dm_wake_state.json');
  const peers = await gateway.peers();
  const now = Math.floor(Date.now() / 1000);
  const ages = new Map(peers?.map(({ name, seenAt }) => [name, Math.floor(now - seenAt / 1000)]));
  const stale = [...ages].filter(([name, age]) => name !== settings.peer && age > settings.threshold);
  const woken: string[] = [];
  for (const [name, age] of stale) {
    const earlier = new Map(Object.entries(orNull(() => JSON.parse(readFileSync(path, 'utf8'))) ?? {}));
    if (now - Number(earlier.get(name)) < settings.dmWakeCooldownSec) continue;
    const save = (times: Map<string, unknown>): void => writeWhole(path, JSON.stringify(Object.fromEntries(times)));
    save(new Map(earlier).set(name, now));
    const text = `watchdog wake: ${name} has not reported for ${age}s. Read your inbox. This message is automatic, and is no answer or approval.`;
    if (await gateway.message(name, text)) woken.push(name);
    else save(earlier);
  }
  return { role: settings.role, peers: peers?.length ?? null, stale: stale.map(([name]) => name), woken };
}

/** An ISO time, in UTC unless it names a zone. */
function readTime(value: unknown): number {
  if (typeof value !== 'string' || !/^\d{4}-\d\d-\d\d[T ]\d/.test(value)) return Number.NaN;
  return Date.parse(value.replace(' ', 'T') + (/(Z|[+-]\d\d:?\d\d)$/i.test(value) ? '' : 'Z'));
}
