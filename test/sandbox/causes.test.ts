import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openLab } from '../support/lab.ts';
import { commitProject } from '../support/projects.ts';
import { workers } from '../support/workers.ts';

const FLAGS = ['--agents', '1', '--no-leader', '--permissions', 'sandbox'];

test('a set-up that the sandbox stops names the flags to give, and passes with them', async () => {
  const lab = await openLab(workers());
  const socket = join(lab.dir, 'db.sock');
  const server = createServer((client) => client.end());
  onTestFinished(() => void server.close());
  await once(server.listen(socket), 'listening');
  const config = lab.write('../home/.aws/config', 'made by this test');
  lab.write('../home/tool/state', '');
  Object.assign(lab.env, { SERVICE_TOKEN: 'dummy', OTHER_TOKEN: 'dummy' });
  const steps = [
    '(set -u; : "$SERVICE_TOKEN")',
    'cat ~/.aws/config',
    'touch ~/tool/new',
    `node -e "require('net').connect('${socket}').on('error', (e) => { console.log(e.message); process.exit(1) })"`,
  ];
  commitProject(lab, { 'set-up.sh': `${steps.map((step) => `${step} || failed=1`).join('\n')}\nexit $failed\n` });
  const create = (...more: string[]) => lab.swarm('- [ ] a', ...FLAGS, '--setup-cmd', 'sh set-up.sh', ...more);

  const said = await create().catch((error: Error) => error.message);
  const flags = [...said.matchAll(/Grant it with (\S+) (\S+)/g)].map((match) => match.slice(1));
  expect(Object.fromEntries(flags), said).toEqual({
    '--allow-env': 'SERVICE_TOKEN',
    '--allow-read': config,
    '--allow-write': join(lab.dir, 'home/tool'),
    '--allow-socket': socket,
  });
  await create(...flags.flat());
});

test.for([
  [
    'echo Cannot connect to the Docker daemon; echo "git@host: Permission denied (publickey)."',
    /Likely.*--allow-socket docker\nLikely.*--allow-socket ssh-agent\n/,
  ],
  ['sh check.sh', /\nPossible cause: the project uses the variable SERVICE_TOKEN.*--allow-env SERVICE_TOKEN\nUnless/],
] as const)('a failure of `%s` on the base names the flag in its alert', async ([command, cause]) => {
  const lab = await openLab(workers());
  Object.assign(lab.env, { SERVICE_TOKEN: 'dummy', OTHER_TOKEN: 'dummy' });
  commitProject(lab, { 'check.sh': 'test -n "$SERVICE_TOKEN"\n' });
  await lab.swarm('- [ ] a', ...FLAGS, '--verify-cmd', `${command}; false`);
  expect(await lab.journalled('baseline')).toMatchObject({ alert: true, text: expect.stringMatching(cause) });
});
