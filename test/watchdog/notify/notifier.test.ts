import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../../src/agents/context.ts';
import { record } from '../../../src/store/journal.ts';
import { pruneJournal } from '../../../src/store/retention.ts';
import { blockTask, retryTask, skipTask } from '../../../src/swarm/team/planning.ts';
import { heartbeatSender } from '../../../src/watchdog/duties/notify/channels.ts';
import { Notifier } from '../../../src/watchdog/duties/notify/notifier.ts';
import { eventually, openLab } from '../../support/lab.ts';
import { mockServer } from '../../support/mock-server.ts';
import { seedAgent } from '../../support/night.ts';
import { stepTeam } from '../../support/stored-team.ts';

const HOUR = 3_600_000;

async function open(notify: object) {
  const lab = await openLab({ config: { notify: { tmux: false, desktop: false, ...notify } } });
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  const alert = (text: string) =>
    record(lab.db, { host: lab.home.host, agent: 'api' }, { event: 'blocked', text, alert: true });
  /** One pass of a watchdog that has just started. */
  const pass = async (later = 0) => {
    const notifier = new Notifier(ctx);
    const owed = await notifier.pass(Date.now() + later);
    await notifier.settled();
    return owed;
  };
  return { ...lab, ctx, alert, pass };
}

test('an alert reaches every channel once, as text, and nothing else does', async () => {
  const { url, requests } = await mockServer();
  const lab = await open({
    ntfy: `${url.replace('//', '//me:p%40ss@')}/topic`,
    slack: `${url}/slack`,
    webhook: [{ url: `${url}/hook`, headers: { 'X-Key': 'k' } }],
    command: 'cat >> notices',
  });
  const text = 'é <!channel> $(touch ran)';
  await lab.alert(text);
  await record(lab.db, { host: lab.home.host }, { event: 'launch', text: 'routine' });
  await record(lab.db, { host: 'elsewhere' }, { event: 'blocked', text: "another host's", alert: true });
  expect([await lab.pass(), await lab.pass()]).toEqual([true, false]);

  const [hook, slack, ntfy, ...more] = requests.toSorted((a, b) => a.url.localeCompare(b.url));
  expect(more).toEqual([]);
  expect(ntfy).toMatchObject({
    body: text,
    headers: { title: 'drover: api blocked', authorization: `Basic ${btoa('me:p@ss')}` },
  });
  expect(JSON.parse(slack?.body ?? '')).toEqual({ text: '*drover: api blocked*\né &lt;!channel&gt; $(touch ran)' });
  expect(hook?.headers['x-key']).toBe('k');
  expect(JSON.parse(hook?.body ?? '')).toMatchObject({ agent: 'api', team: null, event: 'blocked', text });
  expect(readFileSync(join(lab.home.dir, 'notices'), 'utf8')).toBe(`${hook?.body}\n`);

  await pruneJournal(lab.db, { from: 0, before: Date.now() + HOUR, keptTeams: [] });
  expect(await lab.db.selectFrom('notifications').selectAll().execute()).toEqual([]);
});

test("a dialog's alert has its choices, and a link without the token that the address was pasted with", async () => {
  const { url, requests } = await mockServer();
  const token = 'Zk3-vT9_qLm2Xc8RbW5nHs7Ye1Ud4Gp6';
  const dashboard = `https://me:${token}@box.example:8443/?token=${token}#token=${token}`;
  const lab = await open({ ntfy: `${url}/topic`, webhook: `${url}/hook`, dashboard });
  const link = 'https://box.example:8443/#agent=api';
  const text = `it quotes http://127.0.0.1:7420/?token=${token} ${'and goes on '.repeat(200)}`;
  const entry = { event: 'blocked', text, detail: { choices: ['Yes', 'No, and say why'] } } as const;
  await record(lab.db, { host: lab.home.host, agent: 'api' }, entry);
  await lab.pass();
  const [hook, ntfy] = requests.toSorted((a, b) => a.url.localeCompare(b.url));
  expect(JSON.parse(hook.body)).toMatchObject({ link, choices: entry.detail.choices });
  expect(ntfy.headers.click).toBe(link);
  expect(ntfy.body).toHaveLength(1000);
  expect(ntfy.body.split('…')[1]).toBe(`\nChoices:\n- Yes\n- No, and say why\n${link}`);
  expect(JSON.stringify(requests)).not.toContain(token);
});

test('a blocked task wakes nobody if its leader deals with it within a tick', async () => {
  const { url, requests } = await mockServer();
  const lab = await open({ webhook: url, dashboard: 'https://box.example' });
  const team = await stepTeam(lab, ['retried', 'skipped', 'left', 'alone'], { workers: 4 });
  await team.begin();
  await seedAgent(lab.db, 't-leader', { team: 't', slot: 0, state: 'idle' });
  const sent = () => requests.map(({ body }) => JSON.parse(body)).map(({ link }) => link.split('/#')[1]);
  for (const id of ['retried', 'skipped', 'left']) await blockTask(team.ctx, { id }, 'Which key?');
  await lab.alert('this does not wait behind them');
  expect([await lab.pass(4 * 60_000), sent()]).toEqual([true, ['agent=api']]);

  await retryTask(team.ctx, { id: 'retried' }, 'The test key');
  await skipTask(team.ctx, { id: 'skipped' });
  await lab.pass(5 * 60_000);
  expect(sent()).toEqual(['agent=api', 'team=t&task=left']);
  expect(JSON.parse(requests[1].body).choices).toEqual([
    'drover task retry left --team t --note "…"',
    'drover task skip left --team t',
  ]);

  await team.stop();
  await blockTask(team.ctx, { id: 'alone' }, 'Which key?');
  await lab.pass();
  expect([await lab.pass(), sent().slice(2)]).toEqual([false, ['team=t&task=alone']]);
});

test('a channel that is down is tried again in order, across restarts, and its address is never stored', async () => {
  let down = true;
  const flaky = await mockServer(({ url }, response) => (down ? void response.writeHead(503).end(url) : {}));
  const lab = await open({ webhook: `${flaky.url}/canary`, command: 'echo canary >&2; exit 3', retryDelays: ['10m'] });
  await lab.alert('first');
  await lab.alert('second');
  for (const later of [0, 0, HOUR]) expect(await lab.pass(later)).toBe(true);
  down = false;
  await lab.pass(2 * HOUR);
  const sent = flaky.requests.map(({ body }) => JSON.parse(body));
  expect(sent.map(({ text }) => text)).toEqual(['first', 'first', 'first', 'second']);
  expect(new Set(sent.map(({ id }) => id)).size).toBe(2);

  expect([await lab.pass(25 * HOUR), await lab.pass(25 * HOUR), await lab.pass(25 * HOUR)]).toEqual([
    true,
    true,
    false,
  ]);
  const failures = (await lab.journal()).filter(({ event }) => event === 'notify-failed').map(({ text }) => text);
  expect(failures.map((text) => text.replace(/.* by /, '')).sort()).toEqual([
    'command: it exited with status 3; giving up',
    'command: it exited with status 3; giving up',
    'command: it exited with status 3; trying again',
    'webhook: the server answered 503; trying again',
  ]);
  // Closing the store's file in this process would drop SQLite's locks on it.
  const stored = execFileSync('cat', ['drover.db', 'drover.db-wal'], { cwd: lab.home.dir, maxBuffer: 2 ** 26 });
  expect([stored.includes('giving up'), stored.includes('canary')]).toEqual([true, false]);
});

test('a channel that hangs delays neither the pass nor another channel', async () => {
  const hanging: ServerResponse[] = [];
  const [silent, prompt] = [await mockServer((_, response) => void hanging.push(response)), await mockServer()];
  const lab = await open({ webhook: [silent.url, prompt.url], timeout: '1h' });
  const notifier = new Notifier(lab.ctx);
  for (const [index, text] of ['first', 'second'].entries()) {
    await lab.alert(text);
    await eventually(async () => {
      await notifier.pass();
      expect([silent.requests.length, prompt.requests.length]).toEqual([1, index + 1]);
    });
  }
  hanging[0]?.end();
  await notifier.settled();
});

test('the heartbeat keeps to its interval, and an outage is journaled once', async () => {
  const { url, requests } = await mockServer((_, response) => void response.writeHead(500).end());
  const lab = await open({ heartbeat: url, heartbeatEvery: '1h' });
  const beat = heartbeatSender(lab.ctx);
  await beat();
  await beat();
  expect(requests).toHaveLength(1);
  const clock = vi.spyOn(performance, 'now').mockReturnValueOnce(performance.now() + 2 * HOUR);
  await beat().finally(() => clock.mockRestore());
  expect(requests).toHaveLength(2);
  expect(await lab.journal()).toMatchObject([{ event: 'heartbeat-failed' }]);
});

test('doctor --notify tries each channel, and names the one that fails without its address', async () => {
  const { url, requests } = await mockServer(
    (request, response) => void response.writeHead(request.url === '/canary' ? 404 : 200).end(),
  );
  const lab = await open({
    tmux: true,
    desktop: true,
    ntfy: `${url}/topic`,
    slack: `${url}/canary`,
    heartbeat: `${url}/beat`,
  });
  for (const name of ['notify-send', 'osascript'])
    lab.write(`../bin/${name}`, `#!/bin/sh\necho "$*" > ${lab.dir}/shown\n`, 0o755);
  const env = { PATH: `${lab.dir}/bin:${lab.env.PATH}`, DISPLAY: 'none' };
  const { status, stdout } = await lab.drover(['doctor', '--notify', '--json'], { env });
  const checks = JSON.parse(stdout).checks.filter(({ name }: { name: string }) => name.startsWith('notify'));
  expect(checks).toMatchObject([
    { name: 'notify tmux', status: 'skip' },
    { name: 'notify desktop', status: 'ok' },
    { name: 'notify ntfy', status: 'ok' },
    { name: 'notify slack', status: 'fail', detail: 'the server answered 404' },
    { name: 'notify heartbeat', status: 'ok' },
  ]);
  expect([status, requests.length, stdout.includes('canary')]).toEqual([1, 3, false]);
  expect(readFileSync(join(lab.dir, 'shown'), 'utf8')).toContain('This is a test');
});

test('a person in tmux sees the alert, and tmux runs nothing in it', async () => {
  const lab = await open({ tmux: true });
  vi.stubEnv('DROVER_TMUX_SOCKET', lab.env.DROVER_TMUX_SOCKET);
  onTestFinished(() => void vi.unstubAllEnvs());
  lab.tmux('new-session', '-d', '-s', 'work', 'cat', '-');
  const attach = ['env', '-u', 'TMUX', 'tmux', '-S', lab.env.DROVER_TMUX_SOCKET ?? '', 'attach', '-t', '=work'];
  lab.tmux('new-session', '-d', '-s', 'person', '-x', '200', ...attach);
  await eventually(() => expect(lab.tmux('list-clients')).toContain('work'));
  const text = '100%d #(echo ran) #{pid};';
  await lab.alert(text);
  await lab.pass();
  await eventually(
    () => expect(lab.tmux('capture-pane', '-p', '-t', '=person:')).toContain(`drover: api blocked: ${text}`),
    5000,
  );
});

test('the watchdog stays, with nothing left to watch, until an alert has got through', { tags: 'long' }, async () => {
  let refusals = 2;
  const hook = await mockServer((_, response) => void response.writeHead(refusals-- > 0 ? 503 : 200).end());
  const beat = await mockServer();
  const lab = await open({ webhook: hook.url, heartbeat: beat.url, retryDelays: ['2s'] });
  await lab.alert('come and look');
  await lab.ok('watchdog', 'start');
  await lab.journalled('watchdog-stop');
  expect(hook.requests.map(({ body }) => JSON.parse(body).text)).toEqual(Array(3).fill('come and look'));
  expect(beat.requests[0]?.method).toBe('GET');
});
