import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { DroverError, messageOf } from '../system/errors.ts';
import { readIfExists, writeWhole } from '../system/files.ts';
import { signInPage, wantsPage } from './pages.ts';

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

/** Lets a request through only if it names this machine, comes from no other site and carries the token. */
export function guard({ token, hosts }: Access): MiddlewareHandler {
  const allowed = [...LOOPBACK, ...hosts.map((host) => host.toLowerCase())];
  // A browser sends its cookie to every port, also to a server that a worker has started. So the cookie is not the token,
  // and decides nothing about a team's work. The page keeps the token in storage that only its own port can read.
  const pass = createHash('sha256').update(`cookie ${token}`).digest('base64url');
  return async (c, next) => {
    // Another site's name can be pointed at 127.0.0.1. The port is left free, since a tunnel changes it.
    const [, name = '', port = ''] = /^(.*?)(?::(\d+))?$/.exec(c.req.header('host')?.toLowerCase() ?? '') ?? [];
    if (!allowed.includes(name)) return c.json({ error: 'that Host is not allowed. See --allow-host.' }, 403);

    // A page on another port of this machine counts as the same site, so its requests carry the cookie.
    const origin = c.req.header('origin');
    const own = ['http', 'https'].map((scheme) => `${scheme}://${name}${port && `:${port}`}`);
    const fetchedByOthers =
      /-site$/.test(c.req.header('sec-fetch-site') ?? '') && c.req.header('sec-fetch-dest') !== 'document';
    if ((origin !== undefined && !own.includes(origin)) || fetchedByOthers)
      return c.json({ error: 'that Origin is not allowed.' }, 403);

    const cookie = `drover-${port || 'web'}`;
    const linked = c.req.path === '/' ? c.req.query('token') : undefined;
    const bearer = /^Bearer (.+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    const given = linked ?? bearer ?? getCookie(c, cookie) ?? '';
    const hasToken = isSame(given, token);
    if (!hasToken && !isSame(given, pass)) {
      c.header('WWW-Authenticate', 'Bearer');
      if (wantsPage(c)) return signInPage(c);
      const error = 'the token is missing or wrong. Open the address that `drover web` printed.';
      return c.req.path === '/' ? c.text(`drover: ${error}`, 401) : c.json({ error }, 401);
    }
    if (!hasToken && c.req.method !== 'GET' && c.req.path.startsWith('/api/teams/'))
      return c.json({ error: 'this browser may only read a review. Open the address that `drover web` printed.' }, 403);
    if (linked !== undefined) setCookie(c, cookie, pass, { httpOnly: true, sameSite: 'Strict' });
    return next();
  };
}

function isSame(given: string, token: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(token));
}
