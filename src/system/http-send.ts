import { once } from 'node:events';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { unescape as decode } from 'node:querystring';
import { text } from 'node:stream/consumers';
import tls from 'node:tls';
import { hostOf, ProxyError, portOf, proxyFor } from './proxy.ts';

// Node's `fetch` takes no proxy before version 24, so requests are made with the modules below it.

export interface HttpRequest {
  method: 'GET' | 'POST';
  headers?: Record<string, string>;
  body?: string;
  /** The variables that may name a proxy. With none, it goes direct. */
  env?: NodeJS.ProcessEnv;
}

/** Returns the body of a 2xx reply, or else the status. An error may quote the address or a header. */
export async function send(url: URL, request: HttpRequest, signal: AbortSignal): Promise<string | number> {
  const { method, body, env = {} } = request;
  const given = Object.entries(request.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value.trim()]);
  const headers = {
    host: url.host,
    'user-agent': 'drover',
    ...(body !== undefined && { 'content-type': 'text/plain;charset=UTF-8' }),
    ...login('authorization', url),
    ...Object.fromEntries(given),
  };
  const options = { method, path: url.pathname + url.search, headers, signal };
  const proxy = proxyFor(url, env);
  let sent: ClientRequest;
  if (proxy === null) sent = open(url, options);
  else if (url.protocol === 'http:') {
    // Many proxies make tunnels only to port 443.
    const all = { ...headers, ...login('proxy-authorization', proxy) };
    sent = open(proxy, { ...options, path: url.origin + options.path, headers: all });
  } else {
    const socket = await tunnel(proxy, url, signal);
    signal.addEventListener('abort', () => socket.destroy());
    sent = https.request({ ...options, createConnection: () => tls.connect({ ...named(url), socket }) });
  }
  const [reply] = (await once(sent.end(body), 'response').catch((error: unknown) => {
    throw proxy && url.protocol === 'http:' ? unreached(error) : error;
  })) as [IncomingMessage];
  const status = reply.statusCode ?? 0;
  if (status >= 200 && status < 300) return text(reply);
  reply.destroy();
  return status;
}

async function tunnel(proxy: URL, url: URL, signal: AbortSignal): Promise<Socket> {
  const path = `${url.hostname}:${portOf(url)}`;
  const headers = { host: path, ...login('proxy-authorization', proxy) };
  const asked = open(proxy, { method: 'CONNECT', path, headers, signal }).end();
  const [{ statusCode = 0 }, socket] = (await once(asked, 'connect').catch((error: unknown) => {
    throw unreached(error);
  })) as [IncomingMessage, Socket];
  if (statusCode >= 200 && statusCode < 300) return socket;
  socket.destroy();
  throw new ProxyError(`the proxy answered ${statusCode}`);
}

function open(server: URL, options: RequestOptions): ClientRequest {
  const all: RequestOptions = { ...options, ...named(server), port: portOf(server), agent: false };
  // A failure after the reply has begun is reported by the reply.
  return (server.protocol === 'https:' ? https : http).request(all).on('error', () => {});
}

/** Whose certificate is expected. Node would go by the Host header, which names the far end even to a proxy. */
function named(server: URL): { host: string; servername: string } {
  const host = hostOf(server);
  return { host, servername: isIP(host) ? '' : host };
}

function login(header: string, { username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { [header]: `Basic ${Buffer.from(`${decode(username)}:${decode(password)}`).toString('base64')}` };
}

function unreached(error: unknown): ProxyError {
  return new ProxyError(`the connection through the proxy failed (${(error as { code?: string }).code})`);
}
