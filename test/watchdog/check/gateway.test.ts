import type { ServerResponse } from 'node:http';
import { expect, test } from 'vitest';
import { Gateway } from '../../../src/compat/swarph/check/gateway.ts';
import { resolveSettings } from '../../../src/compat/swarph/check/settings.ts';
import { openCell } from '../../support/cell.ts';
import { mockServer } from '../../support/mock-server.ts';

test('a slow, empty or broken reply leaves the unread count unknown', { tags: 'long' }, async () => {
  const replies: Record<string, [(response: ServerResponse) => unknown, number | null]> = {
    array: [(response) => response.end('[{}]'), 1],
    object: [(response) => response.end('{"messages":[]}'), 0],
    silent: [() => {}, null],
    dripping: [(response) => response.write('['), null],
    empty: [(response) => response.end(), null],
    html: [(response) => response.end('<html>'), null],
    null: [(response) => response.end('null'), null],
    shape: [(response) => response.end('{"messages":"many"}'), null],
    refused: [(response) => response.writeHead(401).end('[{}]'), null],
    moved: [(response) => response.writeHead(302, { location: '/messages?to_node=array' }).end(), null],
    cut: [(response) => response.destroy(), null],
  };
  const server = await mockServer(
    ({ url }, response) => void replies[/to_node=(\w+)/.exec(url)?.[1] ?? '']?.[0](response),
  );
  const ask = async ([peer, [, unread]]: [string, (typeof replies)[string]]) => {
    const settings = await resolveSettings({ peer, cell: 'lab' }, { HOME: '/no/such/home' }, '/no/such/folder');
    expect(await new Gateway(settings, `${server.url}/`).unread(), peer).toBe(unread);
    expect(settings.warnings, peer).toHaveLength(unread === null ? 1 : 0);
  };
  await Promise.all(Object.entries(replies).map(ask));
  expect(server.requests.map(({ url }) => url)).toContain('/messages?to_node=array&unread_only=true&limit=1');
  expect(server.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

test('a healthy check posts its verdict, wakes stale peers once a cooldown, and notices a limit reset', async () => {
  const cell = await openCell();
  const ago = (seconds: number) => new Date(Date.now() - seconds * 1000).toISOString();
  const peers = [
    { name: 'lab', last_health: ago(9000) },
    { name: 'quiet', last_health: ago(9000).replace('Z', '') },
    { name: 'lively', last_health: ago(60).replace('Z', '') },
    { name: 'odd', last_health: 'yesterday' },
    null,
  ];
  const events = [{ event_type: 'usage_limit_reset', time: ago(30) }];
  const server = await mockServer(() => ({ peers, events, messages: [] }));
  const env = { MESH_GATEWAY_URL: server.url, MESH_GATEWAY_TOKEN: 'dummy', TZ: 'Asia/Tokyo' };
  const posts = () =>
    server.requests.splice(0).flatMap(({ method, url, body }) => (method === 'POST' ? [[url, JSON.parse(body)]] : []));
  cell.age(0);

  expect(await cell.check(['--dm-wake', '--emit-health'], env)).toMatchObject({
    status: 3,
    decision: 'healthy_cursor_fresh',
  });
  expect(new Set(server.requests.map(({ headers }) => headers.authorization))).toEqual(new Set(['Bearer dummy']));
  expect(posts()).toEqual([
    ['/peers/lab/health', { status: 'healthy', detail: 'healthy_cursor_fresh' }],
    ['/messages', { from_node: 'lab', to_node: 'quiet', kind: 'fyi', content: expect.any(String) }],
  ]);
  expect(
    await cell.check(['--dm-wake', '--emit-health', '--peer-health-poll'], { ...env, MESH_GATEWAY_TOKEN: '' }),
  ).toMatchObject({
    status: 0,
    decision: 'healthy_cursor_fresh_recovery_too_recent',
  });
  expect(posts()).toEqual([]);
  cell.age(300);
  expect(await cell.check(['--peer-health-poll'], env)).toMatchObject({ status: 0, decision: 'noop_no_unread' });
  expect(server.requests[0]?.url).toMatch(/^\/peer-health-events\?peer=lab&since=\d{4}-.+&limit=50$/);
});
