import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { runTests } from '../../src/swarm/gates/results/index.ts';
import { nameOf } from '../../src/swarm/gates/results/result.ts';
import { saveTeamEnvironment } from '../../src/swarm/workspace/layout.ts';
import { layerOf } from '../../src/system/own-code/paths.ts';
import { openLab } from '../support/lab.ts';
import { runnerEnvironment } from '../support/runners.ts';

/** Writes the files into a workspace. What it returns runs a command there, and gives each result as one line. */
export async function workspaceWith(files: Record<string, string>, verifyReport?: string) {
  const lab = await openLab();
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  saveTeamEnvironment(lab.home, 't', { ...lab.env, ...runnerEnvironment() });
  const root = join(lab.dir, "Jo's scratch", 'task');
  for (const folder of [root, layerOf(root)]) mkdirSync(folder, { recursive: true });
  for (const [path, text] of Object.entries(files)) lab.write(join(root, path), text);
  const team = { name: 't', repo: lab.repo, baseline: 'pass', settings: { member: {}, verifyReport } };
  return async (command: string) => {
    const { tests, exitCode, output } = await runTests(ctx, team, command, {
      root,
      cwd: root,
      user: 'verify',
      env: {},
    });
    return { exitCode, output, tests: tests?.map((test) => `${test.status} ${nameOf(test)}`).sort() };
  };
}
