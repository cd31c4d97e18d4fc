import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listAgents } from '../../src/store/agents.ts';
import { getMessage } from '../../src/store/messages.ts';
import { listTasks, openAttempts } from '../../src/store/tasks.ts';
import { getTeam } from '../../src/store/teams.ts';
import { isAlive } from '../../src/system/processes.ts';
import type { Script } from '../../src/testkit/model/script.ts';
import { eventually } from '../support/lab.ts';
import { DONE, SYNC } from '../support/workers.ts';
import { openCluster } from './cluster.ts';
import { PASSWORD } from './postgres.ts';

const IDS = Array.from({ length: 30 }, (_, index) => `t${index + 1}`);
/** The tasks after this one wait for it, and it waits for the test, so there is work left for each fault to hit. */
const HINGE = 20;
const after = (at: number) => (at < HINGE - 1 ? '' : ` (after: ${at < HINGE ? IDS.slice(0, at) : `t${HINGE}`})`);
const PLAN = IDS.map((id, at) => `- [ ] ${id}: Write ${id}${after(at)}`).join('\n');
const LONG = 300_000;

test('three hosts finish 30 tasks while one is killed, one is cut off and returns, and PostgreSQL restarts', async () => {
  const { dir, db, postgres, remote, addHost, journal, dump } = await openCluster();
  const file = (name: string) => join(dir, name);
  const until = (name: string) => `until [ -e ${file(name)} ]; do sleep 0.2; done`;
  /** The task that one worker on each of a and b has committed, and sits on. */
  const caught: Record<string, string> = {};
  const heard: string[] = [];

  const worker =
    (host: string): Script =>
    ({ history, input }) => {
      heard.push(input);
      const said = [...history.filter(({ role }) => role === 'user').map(({ text }) => text), input].join('\n');
      const id = [...said.matchAll(/\] Task (t\d+): /g)].at(-1)?.[1];
      if (!id || !input.includes('from watchdog]')) return { kind: 'say', text: 'Noted.' };
      const work = `${SYNC}; echo ${host} > ${id}; git add ${id}; git commit -qm "Write ${id} on ${host}"`;
      if (host === 'c' || caught[host]) {
        return { kind: 'run', command: `${work}; ${id === `t${HINGE}` ? until('hinge') : ':'}; ${DONE}` };
      }
      caught[host] = id;
      return { kind: 'run', command: `${work}; touch ${file(host)}; ${until('back')}` };
    };
  const config = { host: { maxAgents: 2 }, limits: { taskAttempts: 10 }, timings: { tick: '20s', remind: '1s' } };
  const a = await addHost('a', worker('a'), config);
  const b = await addHost('b', worker('b'), config);
  const c = await addHost('c', worker('c'), config);
  await Promise.all([a, b, c].map((host) => host.join()));

  writeFileSync(file('plan.md'), PLAN);
  await a.ok(
    ...['swarm', 'create', '--plan', file('plan.md'), '--name', 't', '--provider', 'scripted', '--no-leader'],
    ...['--isolation', 'worktree', '--agents', '6', '--hosts', 'a,b,c', '--verify-cmd', 'ls'],
  );
  const members = await listAgents(db, { team: 't' });
  expect(members.map(({ host }) => host).sort()).toEqual(['a', 'a', 'b', 'b', 'c', 'c']);
  expect(await c.ok('status')).toContain('scripted on b');
  const on = (host: string) => members.filter((member) => member.host === host);
  const statesOn = async (host: string) => (await listAgents(db, { host })).map(({ state }) => state);
  const countDone = async () => (await listTasks(db, 't')).filter(({ status }) => status === 'done').length;

  const acknowledged = new Map<string, string>();
  let sent = 0;
  async function send(from: typeof a, toHost: string) {
    const text = `note-${++sent}.`;
    const result = await from.run(['send', on(toHost)[sent % 2]?.name ?? '', text, '--json']);
    if (result.stdout !== '') acknowledged.set(JSON.parse(result.stdout).id, text);
    return result;
  }

  await eventually(() => expect([existsSync(file('a')), existsSync(file('b'))]).toEqual([true, true]), LONG);
  const stale = (await openAttempts(db)).find(({ task }) => task === caught.b);
  await send(a, 'b');
  await a.kill();
  b.cutOff();

  const refused = await send(b, 'c');
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('cannot use the database') });
  await eventually(async () =>
    expect([...(await statesOn('a')), ...(await statesOn('b'))]).toEqual(Array(4).fill('unknown')),
  );
  expect((await send(c, 'b')).status).toBe(0);
  await eventually(async () => {
    const tasks = (await listTasks(db, 't')).filter(({ id }) => Object.values(caught).includes(id));
    expect(tasks.map(({ status }) => status)).toEqual(['done', 'done']);
  }, LONG);
  expect(await getTeam(db, 't')).toMatchObject({ host: 'c' });
  expect(on('b').map(({ placement }) => isAlive(placement?.process ?? null))).toEqual([true, true]);

  b.reconnect();
  await eventually(async () => expect(await statesOn('b')).not.toContain('unknown'), LONG);
  writeFileSync(file('back'), '');
  await eventually(() => expect(heard.join()).toContain(`Task ${caught.b} is no longer yours`), LONG);
  // Not from the worker's own shell, where it could be ended as a leftover of that task.
  const late = await b.run(['task', 'done', caught.b], { env: { DROVER_AGENT: stale?.agent } });
  expect(late).toMatchObject({ status: 3, stderr: expect.stringContaining('is not yours') });

  writeFileSync(file('hinge'), '');
  await eventually(async () => expect(await countDone()).toBeGreaterThan(HINGE), LONG);
  let sending = true;
  const chatter = (async () => {
    while (sending) await send(c, sent % 3 ? 'b' : 'c');
  })();
  await postgres.stop();
  expect((await send(c, 'b')).status).toBe(1);
  await postgres.start();
  expect(await countDone()).toBeLessThan(IDS.length);
  expect((await send(b, 'c')).status).toBe(0);
  sending = false;
  await chatter;

  await b.ok('swarm', 'wait', 't', '--timeout', '5m');
  expect((await journal('task-done')).map(({ detail }) => detail?.task).sort()).toEqual([...IDS].sort());
  for (const [id, text] of acknowledged) {
    await eventually(async () => expect(await getMessage(db, id)).toMatchObject({ status: 'delivered' }));
    expect(heard.join().split(text), text).toHaveLength(2);
  }

  // Any host with a clone can have the result. The stale commit is beside it, and not in it.
  await b.ok('swarm', 'merge-worktrees', 't', '--no-delete');
  expect(b.git('ls-files').split('\n').sort()).toEqual([...IDS].sort());
  expect(b.git('show', `main:${caught.b}`)).toBe('c');
  const kept = `${stale?.agent}-unfinished-${stale?.id}`;
  expect(b.git('show', `${kept}:${caught.b}`)).toBe('b');
  expect(b.git('ls-remote', remote, `refs/drover/t/saved/${kept}`)).toContain(b.git('rev-parse', kept));
  await c.ok('hosts', 'forget', 'a');
  await c.ok('swarm', 'shutdown', 't');
  expect(await statesOn('b')).toEqual(['stopped', 'stopped']);
  expect(await journal('finalized')).toMatchObject([{ host: 'c', detail: { ok: true, verify: 'pass' } }]);
  expect([await dump(), refused.stderr, b.log(), c.log()].join()).not.toContain(PASSWORD);
}, 900_000);
