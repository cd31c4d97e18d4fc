import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startDashboard } from '../../src/drill/demo/demo.ts';
import { changeSettings } from '../../src/store/teams.ts';
import { eventually } from '../support/lab.ts';
import { openMorning } from '../support/morning.ts';

async function serve() {
  const morning = await openMorning();
  const address = new URL(await startDashboard(morning.lab));
  const bearer = { authorization: `Bearer ${address.searchParams.get('token')}` };
  const get = async (path: string) => (await fetch(`${address.origin}/api/${path}`, { headers: bearer })).json();
  const post = async (path: string, body: object, headers: object = bearer) => {
    const options = {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    };
    return (await fetch(`${address.origin}/api/teams/t/${path}`, options)).status;
  };
  return { morning, get, post };
}

test('an action needs the token and the commit that was shown, and a slow one is followed to its end', {
  tags: 'long',
}, async () => {
  const { morning, get, post } = await serve();
  const { lab } = morning;
  await morning.work('a/b', 'echo a > a');
  await morning.stop();
  const { commit } = await get('teams/t/review');
  expect(await get('teams/t/tasks/a%2Fb')).toMatchObject({ commit, diff: { files: [{ path: 'a' }] } });

  expect(await post('merge', { commit }, {})).toBe(401);
  expect(await post('merge', {})).toBe(400);
  const other = { commit: lab.git('rev-parse', 'main'), note: 'No', title: 'More' };
  const onTask = ['approve', 'reject', 'retry', 'skip', 'drop'].map((verb) => `tasks/a%2Fb/${verb}`);
  for (const path of [...onTask, 'add', 'merge', 'squash'])
    expect([path, await post(path, other)]).toEqual([path, 409]);
  expect(await morning.statuses()).toEqual({ 'a/b': 'done' });

  const held = lab.write(join(lab.dir, 'held'), '');
  await changeSettings(lab.db, 't', { verifyCommand: `while test -e ${held}; do sleep 0.05; done; exit 1` });
  expect(await post('squash', { commit })).toBe(202);
  expect(await post('merge', { commit })).toBe(409);
  expect(await get('actions')).toMatchObject([{ verb: 'squash', state: 'running' }]);
  rmSync(held);
  const failed = { state: 'failed', text: expect.stringContaining('nothing was merged: verify failed') };
  await eventually(async () => expect(await get('actions')).toMatchObject([failed]));
  expect(lab.git('rev-parse', 'main')).toBe(other.commit);
});
