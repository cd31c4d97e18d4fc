import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { listTeams } from '../../src/store/teams.ts';
import { fingerprintWorkspace } from '../../src/swarm/workspace/fingerprint.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test("a workspace's fingerprint follows its edits, and what its git config names runs in the sandbox", async () => {
  const lab = await openQuickLab();
  await lab.spawn('here', '--permissions', 'sandbox');
  await lab.spawn('apart', '--permissions', 'sandbox', '--worktree');
  await lab.swarm('- [ ] a: Please HANG\n', '--agents', '1', '--no-leader', '--permissions', 'sandbox');
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.db.destroy());
  const teams = await listTeams(ctx.db);
  const outside = join(lab.dir, 'outside');

  for (const [name, state] of [
    ['here', 'idle'],
    ['apart', 'idle'],
    ['t-agent-1', 'working'],
  ] as const) {
    const agent = await lab.reaches(name, state);
    const read = () => fingerprintWorkspace(ctx, agent, agent.team ? teams[0] : undefined, null);
    const { cwd } = agent.spec;
    const git = (...args: string[]) => execFileSync('git', args, { cwd, env: lab.env });
    writeFileSync(join(cwd, 'new.txt'), 'one');
    git('add', 'new.txt');
    git('config', 'core.fsmonitor', `touch ${outside}; false`);
    const before = await read();
    expect(await read(), name).toEqual(before);
    writeFileSync(join(cwd, 'new.txt'), 'two');
    expect(await read(), name).not.toEqual(before);
    git('config', '--unset', 'core.fsmonitor');
    expect(existsSync(outside), name).toBe(false);
  }
});
