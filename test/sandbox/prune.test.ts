import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { teamToPrune } from '../support/pruning.ts';

test('a dry run leaves no file of the sandboxes that it looks through', async () => {
  const { lab, ...team } = await teamToPrune({ workers: 2, member: defaultSpec('/', { permissions: 'sandbox' }) });
  await team.archive();
  lab.write(join(team.clone(2), 'notes'), 'mine\n');
  const files = () => execFileSync('find', [lab.home.dir, '!', '-name', 'drover.db*'], { encoding: 'utf8' });
  // The first command notes that it has checked the config file.
  await lab.ok('status');
  const before = files();
  await lab.ok('prune', '--dry-run');
  expect(files()).toBe(before);

  expect((await team.prune()).removed.map(({ kind }) => kind)).toEqual(['workspace', 'branch', 'files']);
  expect([team.clone(1), team.clone(2)].map(existsSync)).toEqual([false, true]);
  expect((await team.prune()).removed).toEqual([]);
});
