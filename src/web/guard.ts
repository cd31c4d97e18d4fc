import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie } from 'hono/cookie';
import { DroverError, messageOf } from '../system/errors.ts';
import { readIfExists, writeWhole } from '../system/files.ts';
import { emptyPage, wantsPage, wrongHostPage } from './pages.ts';

export interface Access {
  token: string;
  /** Host names to answer to, beside the loopback ones. */
  hosts: readonly string[];
}

const LOOPBACK = ['127.0.0.1', 'localhost', '[::1]'];
const TOKEN = /^[\w-]{16,512}$/;

/** A new token, or the one in `file`, which is made if it is not there. */
export function obtainToken(file?: string): string {
  const fresh = randomBytes(24).toString('base64url');
  if (file === undefined) return fresh;
  let kept: string | null;
  try {
    kept = readIfExists(file);
    if (kept === null) writeWhole(file, `${fresh}\n`);
  } catch (error) {
    throw new DroverError('usage', `cannot use the token file ${file}: ${messageOf(error)}`);
  }
  const token = kept?.trim() ?? fresh;
  if (TOKEN.test(token)) return token;
  throw new DroverError(
    'usage',
    `${file} does not hold a token of 16 or more letters, digits, "-" and "_".`,
    'Name a file that does not exist, and drover makes one.',
  );
}

/** Lets a request through only if it names this machine and comes from no other site. */
export function guardOrigin({ hosts }: Access): MiddlewareHandler {
  const allowed = [...LOOPBACK, ...hosts.map((host) => host.toLowerCase())];
  return async (c, next) => {
    // Another site's name can be pointed at 127.0.0.1. The port is left free, since a tunnel changes it.
    const [, name = '', port = ''] = /^(.*?)(?::(\d+))?$/.exec(c.req.header('host')?.toLowerCase() ?? '') ?? [];
    if (!allowed.includes(name))
      return wantsPage(c)
        ? wrongHostPage(c, name)
        : c.json({ error: 'that Host is not allowed. See --allow-host.' }, 403);

    const origin = c.req.header('origin');
    const own = ['http', 'https'].map((scheme) => `${scheme}://${name}${port && `:${port}`}`);
    const fetchedByOthers =
      /-site$/.test(c.req.header('sec-fetch-site') ?? '') && c.req.header('sec-fetch-dest') !== 'document';
    if ((origin !== undefined && !own.includes(origin)) || fetchedByOthers)
      return c.json({ error: 'that Origin is not allowed.' }, 403);

    // An earlier release kept the token in this cookie, which a browser goes on sending to every port.
    const cookie = `drover-${port || 'web'}`;
    if (getCookie(c, cookie) !== undefined) deleteCookie(c, cookie);
    return next();
  };
}

/**
 * Lets a request through only if it carries the token. No cookie will do, since a browser sends those to every port,
 * also to a server that a worker has started. A browser is given a page with no data, whose script then asks with the token.
 */
export function guardToken({ token }: Access, demo: boolean): MiddlewareHandler {
  return async (c, next) => {
    const linked = c.req.path === '/' ? c.req.query('token') : undefined;
    const bearer = /^Bearer (.+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    // The page has a header of its own, since a proxy with a password needs `Authorization` for that.
    const fromPage = c.req.header('drover-token');
    if ([linked, bearer, fromPage].some((given) => isSame(given ?? '', token))) return next();
    if (c.req.method === 'GET' && wantsPage(c) && fromPage === undefined) return emptyPage(c, demo);
    c.header('WWW-Authenticate', 'Bearer');
    const error = 'the token is missing or wrong. Open the address that `drover web` printed.';
    return c.req.path === '/' ? c.text(`drover: ${error}`, 401) : c.json({ error }, 401);
  };
}

function isSame(given: string, token: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(token));
}
