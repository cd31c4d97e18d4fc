import QuickLRU from 'quick-lru';
import type { z } from 'zod';
import { localTime } from './clock.ts';
import { callApi, GhError, type GitHub, parseReply, restPath } from './gh.ts';

// Asking GitHub the same thing again and again. An answer that has not changed does not count against the rate limit.

const PAGE = 100;
const answers = new QuickLRU<string, { etag: string; body: string; more: boolean }>({ maxSize: 200 });

/** GitHub has said when it may be asked again. */
export class AskLater extends GhError {
  constructor(readonly at: number) {
    super(`GitHub has asked for a rest until ${localTime(at)}, as it does at a rate limit`);
  }
}

/** One REST reply, as `ghApi` gives it. */
export async function pollApi<T>(github: GitHub, path: string, shape: z.ZodType<T>): Promise<T> {
  return parseReply((await get(github, path)).body, shape, path);
}

/** The items on every page of a REST list. `page` reads them from one reply. */
export async function pollList<T>(github: GitHub, path: string, page: z.ZodType<T[]>): Promise<T[]> {
  const items: T[] = [];
  for (let number = 1; ; number++) {
    const { body, more } = await get(github, `${path}?per_page=${PAGE}&page=${number}`);
    const found = parseReply(body, page, path);
    items.push(...found);
    // A full page stays unchanged when another comes after it.
    if (!more && found.length !== PAGE) return items;
  }
}

async function get(github: GitHub, path: string): Promise<{ body: string; more: boolean }> {
  const key = `${github.host}/${restPath(github, path)}`;
  const known = answers.get(key);
  const flags = ['--include', ...(known ? ['--header', `If-None-Match: ${known.etag}`] : [])];
  const reply = await callApi(github, restPath(github, path), flags).catch((error: unknown) => {
    if (error instanceof GhError) return error;
    throw error;
  });
  const [head = '', body = ''] = (typeof reply === 'string' ? reply : reply.output).split(/\n\r?\n(.*)/s);
  const header = (name: string): string => new RegExp(`^${name}: (.*)`, 'im').exec(head)?.[1] ?? '';
  const waits = [
    Date.now() + Number(header('retry-after')) * 1000,
    header('x-ratelimit-remaining') === '0' ? Number(header('x-ratelimit-reset')) * 1000 : 0,
  ].filter((at) => at > Date.now());
  if (waits.length > 0) throw new AskLater(Math.max(...waits));
  if (typeof reply !== 'string') {
    if (known && reply.status === 304) return known;
    throw reply;
  }
  const answer = { etag: header('etag'), body, more: header('link').includes('rel="next"') };
  if (answer.etag) answers.set(key, answer);
  return answer;
}
