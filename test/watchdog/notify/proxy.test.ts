import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { httpRequest } from '../../../src/system/http.ts';
import { proxyFor } from '../../../src/system/proxy.ts';
import { openLab } from '../../support/lab.ts';
import { mockServer } from '../../support/mock-server.ts';
import { scratch } from '../../support/scratch.ts';

test.each([
  ['https://a.example', { HTTPS_PROXY: 'http://p:1', HTTP_PROXY: 'http://q:2' }, 'http://p:1/'],
  ['http://a.example', { HTTPS_PROXY: 'http://p:1', HTTP_PROXY: 'q:2' }, 'http://q:2/'],
  ['https://a.example', { HTTPS_PROXY: 'http://p:1', https_proxy: 'https://q:2' }, 'https://q:2/'],
  ['https://a.example', { HTTP_PROXY: 'http://p:1', HTTPS_PROXY: '' }, undefined],
])('%s with %o goes through %s', (url, env, proxy) => {
  expect(proxyFor(new URL(url), env)?.href).toBe(proxy);
});

test.each([
  ['*', 'a.example', true],
  ['', 'a.example', false],
  ['other, A.example', 'a.example', true],
  ['a.example', 'b.a.example', true],
  ['.a.example', 'a.example', true],
  ['*.a.example', 'b.a.example.', true],
  ['a.example', 'ba.example', false],
  ['a.example:443', 'a.example', true],
  ['a.example:443', 'a.example:8443', false],
  ['192.0.2.0/24', '192.0.2.7', true],
  ['192.0.2.0/30,2.7,192.0.2.7/99', '192.0.2.7', false],
  ['::1', '[::1]', true],
  ['[::1]:80', '[::1]:80', true],
])('NO_PROXY=%s takes in %s: %s', (NO_PROXY, host, direct) => {
  expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'p:1', NO_PROXY }) === null).toBe(direct);
});

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

test('notifications and the heartbeat go through the proxy, which sees nothing of what is encrypted', async () => {
  const dir = scratch();
  const [key, cert] = [join(dir, 'key'), join(dir, 'cert')];
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const made = ['-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert];
  execFileSync('openssl', ['req', '-x509', ...made, ...subject], { stdio: 'pipe' });
  const arrived = [];
  const secure = await listen(
    createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
      arrived.push([request.url, request.headers['proxy-authorization'], JSON.parse(await text(request)).event]);
      response.end();
    }),
  );
  const asked = [];
  const note = ({ method, url, headers }) => asked.push(`${method} ${url} ${headers['proxy-authorization']}`);
  const proxy = await listen(
    createServer((request, response) => response.end(String(note(request)))).on('connect', (request, client) => {
      note(request);
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(client, connect(Number(secure.split(':')[1]), '127.0.0.1'), client, () => {});
    }),
  );
  const [plain, exempt] = [await mockServer(), await mockServer()];
  const notify = { webhook: `https://${secure}/secret`, heartbeat: `${plain.url}/beat`, ntfy: `${exempt.url}/topic` };
  const lab = await openLab({ config: { notify: { tmux: false, desktop: false, ...notify } } });
  const through = `http://me:p%40ss@${proxy}`;
  const env = { HTTPS_PROXY: through, http_proxy: through, NO_PROXY: new URL(exempt.url).host };
  const { stdout } = await lab.drover(['doctor', '--notify'], { env: { ...env, NODE_EXTRA_CA_CERTS: cert } });

  expect(stdout.match(/a test was sent/g), stdout).toHaveLength(3);
  const login = `Basic ${btoa('me:p@ss')}`;
  expect(asked.toSorted()).toEqual([`CONNECT ${secure} ${login}`, `GET ${plain.url}/beat ${login}`]);
  expect(arrived).toEqual([['/secret', undefined, 'test']]);
  expect([plain.requests.length, exempt.requests.length]).toEqual([0, 1]);
  // This process does not trust that certificate, and a tunnel does not change that.
  const untrusted = httpRequest(notify.webhook, { method: 'GET', timeoutMs: 60_000, env });
  await expect(untrusted).rejects.toThrow('the connection failed (DEPTH_ZERO_SELF_SIGNED_CERT)');
});

test.each([
  ['refuses', (client) => client.end('HTTP/1.1 407 Who\r\n\r\n'), 60_000, 'the proxy answered 407'],
  ['hangs up', (client) => client.destroy(), 60_000, 'the connection through the proxy failed (ECONNRESET)'],
  ['is silent', (client) => client.resume(), 100, 'no answer in 100ms'],
  ['goes silent', (client) => client.resume().write('HTTP/1.1 200 OK\r\n\r\n'), 200, 'no answer in 200ms'],
])('a proxy that %s is named as the cause, without its password', async (_, answer, timeoutMs, message) => {
  const proxy = await listen(createServer().on('connect', (_request, client) => answer(client)));
  const env = { HTTPS_PROXY: `me:canary@${proxy}` };
  await expect(httpRequest(`https://${proxy}/`, { method: 'GET', timeoutMs, env })).rejects.toMatchObject({ message });
});

test('a SOCKS proxy is refused, and not passed by', () => {
  expect(() => proxyFor(new URL('https://a.example'), { HTTPS_PROXY: 'socks5://p:1' })).toThrow('HTTPS_PROXY is not');
});
