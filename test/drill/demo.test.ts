import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findByVariable } from '../../src/system/processes.ts';
import { openLab } from '../support/lab.ts';

test('the demo finishes its plan through a kill and a cheat, says that it is scripted, and leaves nothing', {
  tags: 'rare',
}, async () => {
  const lab = await openLab();
  const tmp = join(lab.dir, 't');
  mkdirSync(tmp);
  const { status, stdout, stderr } = await lab.drover(['demo'], { env: { TMPDIR: tmp } });

  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/scripted program.*kill -9.*resuming conversation.*task count is done.*the {5}####/s);
  expect(stdout).toMatch(/task accents went back: it skips or removes 1 test.*task accents is done/s);
  expect(stdout).toContain('5 of 5 tasks done, verify passed, no conflicts');
  expect(stdout).not.toMatch(/drover (swarm|task) /);
  expect(readdirSync(tmp)).toEqual([]);
  expect(findByVariable(`DROVER_HOME=${tmp}/`)).toEqual([]);
  expect(existsSync(lab.env.DROVER_TMUX_SOCKET ?? '')).toBe(false);
});
