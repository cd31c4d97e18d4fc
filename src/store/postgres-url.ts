import { resolve } from 'node:path';
import { unescape as decode } from 'node:querystring';

/** The parameters of a URL that are about TLS. Each has a variable that stands in for it: PGSSLMODE for `sslmode`. */
const FILES = ['sslrootcert', 'sslcrl', 'sslcert', 'sslkey'] as const;
const WITH_VARIABLE = ['sslmode', ...FILES] as const;
const PARAMETERS: readonly string[] = [...WITH_VARIABLE, 'sslpassword'];

export type TlsSettings = Partial<Record<(typeof WITH_VARIABLE)[number] | 'sslpassword', string>>;

/** Parts a URL into what it and the environment say of TLS, with absolute paths, and a URL with all the rest. */
export function splitTls(url: string, env: NodeJS.ProcessEnv = process.env): { rest: string; tls: TlsSettings } {
  const [base = '', query = ''] = url.split(/\?(.*)/s);
  const tls: TlsSettings = {};
  const others: string[] = [];
  for (const pair of query.split('&').filter(Boolean)) {
    const [name = '', value = ''] = pair.split(/=(.*)/s, 2).map((part) => decode(part));
    if (name === 'ssl') tls.sslmode = /^(0|false)$/.test(value) ? 'disable' : 'require';
    else if (PARAMETERS.includes(name)) tls[name as keyof TlsSettings] = value;
    else others.push(pair);
  }
  for (const name of WITH_VARIABLE) {
    const value = tls[name] || env[`PG${name.toUpperCase()}`];
    if (value) tls[name] = name === 'sslmode' || value === 'system' ? value : resolve(value);
  }
  return { rest: others.length > 0 ? `${base}?${others.join('&')}` : base, tls };
}

/** The URL in a form that means the same to a process in another folder, or with no PGSSL variables. */
export function selfContained(url: string, env: NodeJS.ProcessEnv): string {
  const { rest, tls } = splitTls(url, env);
  const pairs = Object.entries(tls).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return pairs.length > 0 ? `${rest}${rest.includes('?') ? '&' : '?'}${pairs.join('&')}` : url;
}
