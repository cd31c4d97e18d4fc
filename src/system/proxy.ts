import { BlockList, isIP } from 'node:net';

/** Why a proxy could not be used. Its message holds no address, so it may be shown. */
export class ProxyError extends Error {}

/** These say which proxy to use. As in curl, a name in lower case comes first. */
export const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'no_proxy'].flatMap((name) => [name, name.toUpperCase()]);

/** The proxy that the variables name for this address; null to go direct. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): URL | null {
  const read = (name: string): string => (env[name] || env[name.toUpperCase()] || '').trim();
  const name = `${url.protocol.slice(0, -1)}_proxy`;
  const given = read(name);
  const exceptions = read('no_proxy')
    .toLowerCase()
    .split(/[\s,]+/);
  if (given === '' || exceptions.some((entry) => covers(entry, url))) return null;
  const address = given.includes('://') ? given : `http://${given}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw new ProxyError(`${name.toUpperCase()} is not the address of an http or https proxy`);
}

/** An entry is `*`, a domain with all below it, an address or a range of addresses. A port narrows it. */
function covers(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== portOf(url)) return false;
  const host = hostOf(url).replace(/\.$/, '');
  if (isIP(host)) return isInRange(host, name.replace(/[[\]]/g, ''));
  const domain = name.replace(/^\*?\.|\.$/g, '');
  return host === domain || host.endsWith(`.${domain}`);
}

function isInRange(address: string, range: string): boolean {
  const [family, most] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [, first = '', bits = most] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(first) !== isIP(address) || Number(bits) > most) return false;
  const list = new BlockList();
  list.addSubnet(first, Number(bits), family);
  return list.check(address, family);
}

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/[[\]]/g, '');
}

export function portOf(url: URL): string {
  return url.port || (url.protocol === 'https:' ? '443' : '80');
}
