import { existsSync, readFileSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startDashboard } from '../../src/drill/demo/demo.ts';
import { aboutAgent, record } from '../../src/store/journal.ts';
import { pendingMessages } from '../../src/store/messages.ts';
import { eventually, type Lab } from '../support/lab.ts';
import { seedNight } from '../support/night.ts';
import { openQuickLab } from '../support/quick-lab.ts';

/** `fetch` will not send a Host of the caller's choosing. */
async function serve(lab: Lab, ...flags: string[]) {
  const url = new URL(await startDashboard(lab, ...flags));
  const token = url.searchParams.get('token') ?? '';
  const bearer = { authorization: `Bearer ${token}` };
  const ask = (path: string, headers: object = bearer, body?: unknown) =>
    new Promise<{ status: number; headers: object; body: string }>((resolve, reject) => {
      const options = {
        method: body === undefined ? 'GET' : 'POST',
        agent: false,
        headers: { 'content-type': 'application/json', ...headers },
      };
      request(url.origin + path, options, async (reply) =>
        resolve({ status: reply.statusCode, headers: reply.headers, body: await text(reply) }),
      )
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  return { url, token, bearer, ask };
}

test('every route refuses a request with no token, a foreign Host or a foreign Origin', async () => {
  const lab = await openQuickLab();
  await seedNight(lab);
  const { url, token, bearer, ask } = await serve(lab, '--allow-host', 'box.example');
  expect(url.hostname).toBe('127.0.0.1');
  const reads = [
    '/',
    '/report',
    '/metrics',
    '/api/status',
    '/api/herd',
    '/api/news',
    '/api/timeline',
    '/api/report',
    '/api/teams/billing',
    '/api/agents/docs/screen',
  ];
  const routes = [
    ...[...reads, '/api/events', '/nothing'].map((path) => [path]),
    ['/api/agents/docs/messages', { text: 'hi' }],
    ['/api/agents/docs/answer', { dialog: 'x', label: 'Yes' }],
  ];
  const refusals = [
    [401, {}],
    [401, { authorization: `Bearer ${token}x` }],
    [401, { cookie: `drover-${url.port}=${token}` }],
    [401, { 'drover-token': '', accept: 'text/html' }],
    [403, { ...bearer, host: `foreign.example:${url.port}` }],
    [403, { ...bearer, host: 'localhost.foreign.example' }],
    [403, { ...bearer, origin: 'http://foreign.example' }],
    [403, { ...bearer, origin: 'http://127.0.0.1:1' }],
    [403, { ...bearer, origin: 'null' }],
    [403, { ...bearer, 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'script' }],
  ];
  for (const [path, body] of routes) {
    for (const [status, headers] of refusals)
      expect((await ask(path, headers, body)).status, `${path} ${JSON.stringify(headers)}`).toBe(status);
  }
  expect((await ask(`/api/status?token=${token}`, {})).status).toBe(401);
  expect((await ask('/api/agents/docs/messages', bearer, { text: 'x'.repeat(70_000) })).status).toBe(413);
  expect(
    (await ask('/api/agents/docs/messages', { ...bearer, 'content-type': 'text/plain' }, { text: 'hi' })).status,
  ).toBe(400);
  expect(await pendingMessages(lab.db)).toEqual([]);

  // A browser is given no cookie, loses an earlier release's, and gets the same empty page at every address.
  const browser = { accept: 'text/html' };
  expect((await ask(`/${url.search}`, browser)).headers['set-cookie']).toBeUndefined();
  const empty = await ask('/', { ...browser, cookie: `drover-${url.port}=${token}` });
  expect(empty.headers['set-cookie']).toEqual([`drover-${url.port}=; Max-Age=0; Path=/`]);
  const withoutNonce = ({ body }) => body.replace(/nonce="[^"]+"/, '');
  for (const path of ['/report', '/metrics']) expect(withoutNonce(await ask(path, browser))).toBe(withoutNonce(empty));
  expect((await ask('/api/status', browser)).status).toBe(401);
  expect((await ask('/report')).body).toContain('Task stripe is blocked');
  expect((await ask('/main.js', { host: 'foreign.example' })).status).toBe(403);
  for (const path of [...reads, '/main.js']) {
    // A proxy's own password may take the Authorization header.
    const { status, headers } = await ask(path, {
      'drover-token': token,
      authorization: 'Basic eDp5',
      origin: url.origin,
    });
    expect([path, status]).toEqual([path, 200]);
    expect(headers['content-security-policy']).toMatch(/^default-src 'none'(?!.*unsafe).*frame-ancestors 'none'/);
  }
  expect((await ask('/api/status', { ...bearer, host: 'box.example', origin: 'https://box.example' })).status).toBe(
    200,
  );
});

test('the routes give what the commands give, and Prometheus its gauges', async () => {
  const lab = await openQuickLab();
  await seedNight(lab);
  const file = join(lab.dir, 'token');
  const { url, token, ask } = await serve(lab, '--token-file', file);
  expect([readFileSync(file, 'utf8').trim(), statSync(file).mode & 0o777]).toEqual([token, 0o600]);
  expect((await serve(lab, '--token-file', file)).token).toBe(token);
  expect(await lab.apart.run('web', '--port', url.port)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('is in use'),
  });

  expect(JSON.parse((await ask('/api/status')).body)).toEqual(await lab.json('status'));
  expect(await ask('/api/agents/nobody/screen')).toMatchObject({
    status: 400,
    body: expect.stringContaining('no agent named'),
  });
  const { lanes } = JSON.parse((await ask('/api/timeline')).body);
  const { agents } = JSON.parse((await ask('/api/report')).body);
  const drawn = (lane) => [lane.agent, lane.stretches.map(({ activity }) => activity)];
  expect(lanes.length).toBeGreaterThan(3);
  expect(agents.map(drawn)).toEqual(lanes.map(drawn));
  expect((await ask('/api/timeline?since=soon')).status).toBe(400);
  const metrics = (await ask('/metrics')).body.trimEnd().split('\n');
  expect(metrics).toEqual(
    expect.arrayContaining([
      'drover_needs_person 1',
      'drover_agents{state="working"} 2',
      'drover_tasks{team="billing",status="done"} 3',
    ]),
  );
  expect(
    metrics.filter((line) => !/^(# (HELP|TYPE) drover_\w+ .+|drover_\w+(\{(\w+="[\w-]*",?)+\})? [\d.]+)$/.test(line)),
  ).toEqual([]);
});

test('an answer reaches only the dialog that it was meant for', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  const [{ ask, bearer }] = await Promise.all([serve(lab), lab.spawn('api')]);
  const dialogFor = async (command: string) => {
    expect((await ask('/api/agents/api/messages', bearer, { text: `RUN:${command}` })).status).toBe(202);
    return eventually(async () => {
      const dialog = JSON.parse((await ask('/api/agents/api/dialog')).body);
      expect(dialog).toMatchObject({ text: `Run this command?\n${command}`, choices: ['Yes', 'No'] });
      return dialog.id;
    });
  };
  const first = await dialogFor('touch one');
  expect(await lab.run('answer', 'api')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/touch one.*Yes.*No/s),
  });
  await lab.ok('answer', 'api', 'No');
  // The very same question, asked again, is another dialog.
  await lab.ok('wait', 'api', '--for', 'idle', '--timeout', '1m');
  await dialogFor('touch one');
  expect((await ask('/api/agents/api/answer', bearer, { dialog: first, label: 'Yes' })).status).toBe(409);
  await lab.ok('answer', 'api', 'No');
  // Its text holds the whole of the first one's.
  const second = await dialogFor('touch one two');
  expect((await ask('/api/agents/api/answer', bearer, { dialog: first, label: 'Yes' })).status).toBe(409);
  expect((await ask('/api/agents/api/answer', bearer, { label: 'Yes' })).status).toBe(400);
  expect(await lab.screen('api')).toContain('1. Yes');
  // The watchdog may store what it saw before a dialog only once that has opened.
  await record(lab.db, aboutAgent(await lab.reaches('api', 'blocked')), { event: 'state', text: 'working' });
  expect((await ask('/api/agents/api/answer', bearer, { dialog: second, label: 'Yes' })).status).toBe(200);
  await eventually(() => expect(existsSync(join(lab.repo, 'two'))).toBe(true));
});
