import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeWhole } from '../../src/system/files.ts';
import { logoutRisk } from '../../src/system/logout.ts';

const LOGIN = '0::/user.slice/user-1000.slice/session-3.scope\n';
const USER_SCOPE = '0::/user.slice/user-1000.slice/user@1000.service/app.slice/run-1.scope\n';
const LINGER = { 'var/lib/systemd/linger/dev': '' };
/** What `busctl` prints for logind's three settings. */
const logind = (kills, only = [], excluded = []) => ({
  reply: [kills, only, excluded].map((data) => JSON.stringify({ type: data.map ? 'as' : 'b', data })).join('\n'),
});

test.each([
  ['a login, even with linger on', LOGIN, { ...logind(true), ...LINGER }, /KillUserProcesses/],
  ['a login under cgroup v1', `4:cpu:/\n1:name=systemd${LOGIN.slice(2)}`, logind(true), /KillUserProcesses/],
  ['a login that logind spares', LOGIN, logind(false), null],
  ['a logind that does not answer', LOGIN, {}, null],
  ['an excluded user', LOGIN, logind(true, [], ['root', 'dev']), null],
  ['a user who is singled out', LOGIN, logind(false, ['dev']), /login/],
  ["the user's manager without linger", USER_SCOPE, {}, /last login/],
  ["the user's manager with linger", USER_SCOPE, LINGER, null],
  ['a container', '0::/\n', {}, null],
])('logging out and %s', (_, cgroup, files, problem) => {
  const root = mkdtempSync(join(tmpdir(), 'drover-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, content] of Object.entries({ 'proc/7/cgroup': cgroup, ...files }))
    writeWhole(join(root, path), content);
  writeWhole(join(root, 'busctl'), `#!/bin/sh\ncat ${root}/reply`, 0o755);
  vi.stubEnv('PATH', `${root}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(logoutRisk(7, root, 'dev')?.problem ?? null).toEqual(problem && expect.stringMatching(problem));
});
