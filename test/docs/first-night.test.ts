import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { expect, test } from 'vitest';
import { DOOMED_TASK, demoScript } from '../../src/drill/demo/demo.ts';
import { getTask } from '../../src/store/tasks.ts';
import { run } from '../../src/system/run.ts';
import { shellQuote } from '../../src/system/shell.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { type Lab, openLab } from '../support/lab.ts';

const page = readFileSync(new URL('../../docs/first-night.md', import.meta.url), 'utf8');

/** The page's shell blocks. Those that install drover are left to the package tests. */
const commands = fromMarkdown(page.slice(page.indexOf('## Check the set-up')))
  .children.flatMap((node) => (node.type === 'code' && node.lang === 'sh' ? node.value : []))
  .join('\n');

test("the tutorial's commands lead from an empty folder to a merge", { tags: 'long' }, async () => {
  const crash = async () => lab.kill((await getTask(lab.db, 'nightly', DOOMED_TASK)).assignee ?? '');
  const lab: Lab = await openLab({ script: demoScript(crash) });
  const drover = lab.write('../bin/drover', `#!/bin/sh\nexec node ${shellQuote(ENTRY)} "$@"\n`, 0o755);
  const env = { ...lab.env, PATH: [dirname(drover), lab.env.PATH].join(delimiter) };

  const script = commands.replaceAll('--provider claude', '--provider scripted');
  const { status, stdout, stderr } = await run('bash', ['-exo', 'pipefail', '-c', script], { cwd: lab.dir, env });

  expect(status, stdout + stderr).toBe(0);
  const chart = 'the     ####\ndrover  ##\nherd    ##\n';
  expect(stdout).toContain(chart);
  expect(page).toContain(chart);
  const git = (...args: string[]) => lab.git('-C', join(lab.dir, 'wordfreq'), ...args);
  expect(git('show', 'main:words.test.mjs')).toContain("test('accents'");
  expect(git('status', '--porcelain')).toBe('');
  expect(stdout).toContain('Team nightly is archived.');
});
