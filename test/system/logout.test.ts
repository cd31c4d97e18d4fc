import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeWhole } from '../../src/system/files.ts';
import { logoutRisk } from '../../src/system/logout.ts';

const LOGIN = '0::/user.slice/user-1000.slice/session-3.scope\n';
const USER_SCOPE = '0::/user.slice/user-1000.slice/user@1000.service/app.slice/run-1.scope\n';
const LINGER = { 'var/lib/systemd/linger/dev': '' };
const conf = (text: string) => ({ 'etc/systemd/logind.conf': `[Login]\n${text}\n` });

test.each([
  ['a login, even with linger on', LOGIN, { ...conf('KillUserProcesses=yes'), ...LINGER }, /KillUserProcesses/],
  ["a login, by systemd's own default", LOGIN, {}, /KillUserProcesses/],
  ['a login under cgroup v1', `4:cpu:/\n1:name=systemd${LOGIN.slice(2)}`, {}, /KillUserProcesses/],
  ['a login where the built-in default is no', LOGIN, conf('#KillUserProcesses=no'), null],
  [
    'a drop-in that overrules',
    LOGIN,
    { ...conf('KillUserProcesses=no'), 'etc/systemd/logind.conf.d/a.conf': 'KillUserProcesses=1' },
    /login/,
  ],
  ['an excluded user', LOGIN, conf('KillUserProcesses=yes\nKillExcludeUsers=root dev'), null],
  ['a user who is singled out', LOGIN, conf('KillUserProcesses=no\nKillOnlyUsers=dev'), /login/],
  ["the user's manager without linger", USER_SCOPE, {}, /last login/],
  ["the user's manager with linger", USER_SCOPE, LINGER, null],
  ['a container', '0::/\n', {}, null],
])('logging out and %s', (_, cgroup, files, problem) => {
  const root = mkdtempSync(join(tmpdir(), 'drover-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, content] of Object.entries({ 'proc/7/cgroup': cgroup, ...files }))
    writeWhole(join(root, path), content);
  expect(logoutRisk(7, root, 'dev')?.problem ?? null).toEqual(problem && expect.stringMatching(problem));
});
