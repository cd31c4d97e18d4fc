import { expect, test } from 'vitest';
import { getTeam, listTeams } from '../../src/store/teams.ts';
import { DROVER, onlyPrograms, openTerminal } from '../lifecycle/helpers.ts';
import { openLab } from '../support/lab.ts';

const CREATE = [
  'swarm',
  'create',
  '--plan',
  '../plan.md',
  '--name',
  't',
  '--provider',
  'scripted',
  '--isolation',
  'worktree',
];
const linux = test.runIf(process.platform === 'linux');

async function defaultLab() {
  const lab = await openLab({ config: { swarm: { permissions: undefined } } });
  lab.write('../plan.md', '- [x] Nothing to do\n');
  return lab;
}

linux('where the sandbox is missing, fails or does not confine, nothing starts without it', async () => {
  const lab = await defaultLab();
  const env = { PATH: onlyPrograms(lab, 'git', 'tmux', 'cat') };
  const refusal = async (args, why) => {
    const { status, stderr } = await lab.drover(args, { env });
    expect({ status, stderr }).toEqual({ status: 3, stderr: expect.stringContaining(why) });
    expect(stderr).toMatch(/Install.* bubblewrap.*\n.*--permissions edits/);
  };
  await refusal(CREATE, 'bubblewrap is not installed');
  lab.write('../bin/bwrap', '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1', 0o755);
  await refusal(['spawn', 'a', '--provider', 'scripted', '--permissions', 'sandbox'], 'No permissions to create');
  lab.write('../bin/bwrap', '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"', 0o755);
  await refusal(CREATE, 'does not confine');
  expect(await listTeams(lab.db)).toEqual([]);

  const { checks } = JSON.parse((await lab.drover(['doctor', '--json'], { env })).stdout);
  expect(checks).toContainEqual(expect.objectContaining({ name: 'sandbox', status: 'warn' }));
});

linux('on a terminal, create asks before it goes without', { tags: 'long' }, async () => {
  const lab = await defaultLab();
  lab.write('../bin/bwrap', '#!/bin/sh\nexit 1', 0o755);
  const terminal = await openTerminal(lab);
  const create = `clear; PATH=${lab.dir}/bin:$PATH ${DROVER} ${CREATE.join(' ')} --verify-cmd ''; echo "status $?"`;
  terminal.type(create);
  await terminal.shows('Go on with --permissions edits');
  terminal.keys('Enter');
  await terminal.shows('status 3');
  terminal.type(create);
  await terminal.shows(/^(?!.*status 3).*Go on with --permissions edits/s);
  terminal.keys('Down', 'Enter');
  await terminal.shows('status 0');
  expect((await getTeam(lab.db, 't')).settings.member.permissions).toBe('edits');
});
