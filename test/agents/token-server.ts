import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { onTestFinished } from 'vitest';

/**
 * An OAuth server whose refresh tokens get one answer each: `refresh-0`, then `refresh-1`, and so on. `env` sends HTTPS
 * to it as well, where it poses as `host`, for a program whose address for it is fixed.
 */
export async function startTokenServer(folder: string, host: string, lifetimeS: number) {
  const state = { renewals: 0, refused: [] as string[], beforeAnswer: async (): Promise<unknown> => null };
  const inTurn = pLimit(1);
  const serve: RequestListener = async (request, response) => {
    const answer = (status: number, body: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.url?.endsWith('/openid-configuration'))
      return answer(200, { issuer: url, authorization_endpoint: `${url}/authorize`, token_endpoint: `${url}/token` });
    // Codex does not start without its account's address.
    if (request.url?.includes('/accounts/check')) {
      const routing = { workspace_backend_origin: 'https://chatgpt.com', account_routing_override: 'NO_CONSTRAINT' };
      return answer(200, { accounts: [{ id: 'account', plan_type: 'plus', ...routing }] });
    }
    const given = request.url?.endsWith('/token') ? /refresh-\d+/.exec(await text(request))?.[0] : undefined;
    if (given === undefined) return answer(404, {});
    return inTurn(async () => {
      if (given !== `refresh-${state.renewals}`) {
        state.refused.push(given);
        return answer(400, { error: 'invalid_grant' });
      }
      await state.beforeAnswer();
      // Grok at times hangs up on its own renewal, even with no sandbox. That says nothing of the lock.
      if (response.destroyed) return null;
      const { tokens } = chatGptLogin(`refresh-${++state.renewals}`, lifetimeS);
      return answer(200, { ...tokens, token_type: 'Bearer', expires_in: lifetimeS, scope: 'user:inference' });
    });
  };

  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const names = `subjectAltName=DNS:${host}`;
  const kind = '-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test'.split(' ');
  execFileSync('openssl', ['req', ...kind, '-addext', names, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const secure = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, serve);
  const plain: Server = createServer(serve).on('connect', (_, socket) => {
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    secure.emit('connection', socket);
  });
  await once(plain.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void plain.close().closeAllConnections());
  const url = `http://127.0.0.1:${(plain.address() as AddressInfo).port}`;
  return Object.assign(state, { url, env: { HTTPS_PROXY: url, NO_PROXY: '127.0.0.1', NODE_EXTRA_CA_CERTS: cert } });
}

function jwt(claims: object): string {
  return [{ alg: 'none' }, claims, 'unsigned']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
}

/** Codex's `auth.json` after a sign-in. */
export function chatGptLogin(refresh: string, lifetimeS: number) {
  const claims = {
    exp: Math.floor(Date.now() / 1000) + lifetimeS,
    email: 'owner@localhost',
    'https://api.openai.com/auth': { chatgpt_account_id: 'account', chatgpt_plan_type: 'plus' },
  };
  const tokens = {
    id_token: jwt(claims),
    access_token: jwt({ ...claims, refresh }),
    refresh_token: refresh,
    account_id: 'account',
  };
  return { auth_mode: 'chatgpt', tokens, last_refresh: new Date().toISOString() };
}
