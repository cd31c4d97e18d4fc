import { expect, test } from 'vitest';
import { z } from 'zod';
import {
  baseRepository,
  GhError,
  gh,
  ghApi,
  ghList,
  ghQuery,
  hasWriteAccess,
  nullOnStatus,
  remoteRepository,
} from '../../src/system/gh.ts';
import { openGitHub } from '../support/github/index.ts';
import { fullName, userJson } from '../support/github/repositories.ts';
import { connection, HOST, paged, RATE_LIMITED, refusal } from '../support/github/server.ts';
import { openLab } from '../support/lab.ts';

test('every page is read, and a reply that is cut short or malformed is an error', async () => {
  const { api, route, graphql } = await openGitHub(await openLab());
  const items = Array.from({ length: 205 }, (_, id) => ({ id, text: 'two\nlines' }));
  const item = z.object({ id: z.number(), text: z.string() });
  route('GET /repos/acme/app/things', (call) => paged(call, items));
  graphql(/things/, ({ endCursor }) => ({ things: connection(items, endCursor) }));
  expect(await ghList(api, '/things', item)).toEqual(items);
  const query = 'query($endCursor: String) { things }';
  const pages = await ghQuery(api, query, {}, z.object({ things: z.object({ nodes: z.array(item) }) }));
  expect(pages.flatMap(({ things }) => things.nodes)).toEqual(items);

  await expect(ghList(api, '/others', item)).rejects.toBeInstanceOf(GhError);
  await expect(ghApi(api, '', item)).rejects.toThrow('cannot be read: text');
  route('GET *', ({ url }) => (url.searchParams.get('page') === '2' ? refusal(502, 'Server Error') : undefined));
  await expect(ghList(api, '/things', item)).rejects.toMatchObject({ status: 502 });
});

test('write access is what the permission API says, and a failed lookup is no answer', async () => {
  const { api, repository, route, fork } = await openGitHub(await openLab());
  Object.assign(repository.roles, { a: 'maintain', b: 'write', c: 'triage', 'd[bot]': 'write' });
  const logins = ['me', 'a', 'b', 'c', 'd[bot]', 'stranger', 'ghost', null];
  const answers = await Promise.all(logins.map((login) => hasWriteAccess(api, login)));
  expect(logins.filter((_, at) => answers[at])).toEqual(['me', 'a', 'b']);
  expect(await ghApi(api, '', z.unknown())).toMatchObject({ full_name: fullName(repository), owner: userJson('acme') });
  fork();
  await expect(hasWriteAccess(api, 'a')).rejects.toMatchObject({ status: 403, rateLimited: false });
  route('GET *', () => RATE_LIMITED);
  await expect(hasWriteAccess(api, 'a').catch(nullOnStatus(403))).rejects.toMatchObject({ rateLimited: true });
});

test('a missing gh, a missing login and a bad token each say what to do', async () => {
  const lab = await openLab();
  const { api, hosts } = await openGitHub(lab);
  const ask = (env) => ghApi({ ...api, env: { ...api.env, ...env } }, '', z.object({}));
  expect(await gh(api, ['auth', 'status'])).toContain('account me');
  await expect(ask({ PATH: '/nowhere' })).rejects.toThrow('gh is not on PATH');
  for (const login of ['', `${HOST}:\n  user: me\n  oauth_token: expired\n`]) {
    lab.write(hosts, login);
    await expect(ask({})).rejects.toMatchObject({ hints: [expect.stringContaining('gh auth login')] });
  }
});

test('remotes mean the repositories that they mean to gh', async () => {
  const lab = await openLab();
  const { api, fork, hosts } = await openGitHub(lab);
  const { dir } = fork();
  lab.git('push', '--quiet', 'origin', 'HEAD:topic');
  expect(lab.git('-C', dir, 'branch', '--list', 'topic')).toContain('topic');
  expect(await baseRepository(api)).toEqual({ host: HOST, owner: 'acme', name: 'app' });
  lab.git('config', 'remote.origin.gh-resolved', 'base');
  expect(await baseRepository(api)).toMatchObject({ owner: 'me' });
  expect(await baseRepository({ ...api, env: { ...api.env, GH_REPO: 'o/r' } })).toEqual({
    host: HOST,
    owner: 'o',
    name: 'r',
  });

  lab.write(hosts, 'git.corp.invalid:\n  user: me\n  oauth_token: dummy\n');
  lab.git('config', 'url.https://github.com/.insteadOf', 'hub:');
  lab.git('config', 'url./mirror/.insteadOf', 'https://www.github.com/');
  for (const [url, host] of [
    ['https://user:secret@github.com/o/r.js.git/', 'github.com'],
    ['ssh://git@ssh.github.com:443/o/r.js', 'github.com'],
    ['hub:o/r.js', 'github.com'],
    ['https://www.github.com/o/r.js', 'github.com'],
    ['git@git.corp.invalid:o/r.js.git', 'git.corp.invalid'],
    ['https://gitlab.invalid/o/r.js', null],
    ['../o/r.js', null],
  ] as const) {
    lab.git('remote', 'set-url', 'origin', url);
    expect(await remoteRepository(api, 'origin'), url).toEqual(host && { host, owner: 'o', name: 'r.js' });
  }
});
