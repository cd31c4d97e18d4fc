import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { plainAddress, unpackSpawn } from '../../src/agents/hosts/offer.ts';
import { placeWorkers } from '../../src/swarm/team/hosts/place.ts';
import { judgeSilence } from '../../src/watchdog/duties/hosts/silence.ts';
import { openLab } from '../support/lab.ts';

test.each([
  'git@example.com:team/app.git',
  'example.com:team/app',
  'ssh://git@Example.com:2222/team/app.git',
  'https://example.com/team/app/',
  'https://me:t0k@en@example.com/team/app.git?token=secret',
])('%s is the same repository as its other spellings, and keeps no credential', (url) => {
  expect(plainAddress(url)).toBe('example.com/team/app');
});

const room = (host: string, fits: number, takes = Number.POSITIVE_INFINITY, providers = ['claude']) => ({
  ...{ host, fits, takes, providers },
});
const place = (providers: string[], ...rooms: ReturnType<typeof room>[]) =>
  placeWorkers(
    providers.map((provider) => ({ provider, host: '' })),
    rooms,
  ).map(({ host }) => host);

test('workers are spread in proportion to free capacity, within what each host offers', () => {
  const six = Array(6).fill('claude');
  expect(place(six, room('a', 20), room('b', 10)).sort().join('')).toBe('aaaabb');
  expect(
    place(six, room('a', 100, 1), room('b', 0))
      .sort()
      .join(''),
  ).toBe('abbbbb');
  expect(place(['claude', 'codex'], room('a', 9, 1, ['claude', 'codex']), room('b', 1))).toEqual(['b', 'a']);
  expect(() => place(six, room('a', 9, 2), room('b', 9, 3))).toThrow('has room');
  expect(() => place(['codex'], room('a', 9))).toThrow('offers');
});

test('a host is silent when its lease has run out, and overdue after its grace, counting only time in contact', () => {
  const judge = (now: number, contact: { since: number; last: number } | null, ownLease = now + 30) => {
    const leases = Object.entries({ a: ownLease, b: 100 }).map(([host, expiresAt]) => {
      return { host, expiresAt, now, live: expiresAt > now };
    });
    const { silent, overdue } = judgeSilence(leases, 'a', contact, { lease: 30, grace: 300 });
    return [[...silent].join(), overdue.join()];
  };
  expect(judge(99, { since: 0, last: 95 })).toEqual(['', '']);
  expect(judge(100, { since: 0, last: 95 })).toEqual(['b', '']);
  expect(judge(400, { since: 0, last: 395 })).toEqual(['b', 'b']);
  // The database was down, or this host has only just started.
  expect(judge(1000, { since: 0, last: 90 })).toEqual(['', '']);
  expect(judge(1000, null)).toEqual(['', '']);
  expect(judge(1030, { since: 1000, last: 1025 })).toEqual(['b', '']);
  expect(judge(1330, { since: 1000, last: 1325 })).toEqual(['b', 'b']);
  // A host whose own lease has run out judges nobody.
  expect(judge(400, { since: 0, last: 395 }, 399)).toEqual(['', '']);
});

test('a spawn from a folder with no remote goes to the same path, if the host offers it', async () => {
  const lab = await openLab();
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  ctx.reconfigure({ ...ctx.config, host: { ...ctx.config.host, repositories: [lab.repo], providers: ['scripted'] } });
  const asked = { name: 'api', provider: 'scripted', changes: {}, from: null, folder: lab.repo };
  expect((await unpackSpawn(ctx, asked)).changes.cwd).toBe(lab.repo);
  const others = [{ folder: lab.dir }, { from: { address: 'example.com/another', prefix: '' } }];
  for (const other of others)
    await expect(unpackSpawn(ctx, { ...asked, ...other })).rejects.toThrow('not in an offered repository');
});
