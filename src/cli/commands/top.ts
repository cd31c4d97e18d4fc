import type { Command } from 'commander';
import { DroverError } from '../../system/errors.ts';
import { example } from '../define.ts';
import { hasTerminal } from '../output.ts';

/** From the launcher. Ink loads only as an ES module, so the view is a bundle of its own. */
declare function importModule(path: string): Promise<unknown>;

export function define(command: Command): void {
  command.action(async () => {
    if (!hasTerminal()) throw new DroverError('usage', 'top needs a terminal.', 'Without one, run: drover status');
    // Ink draws only its last frame if, as it loads, the environment looks like CI's.
    const { env } = process;
    process.env = { ...env, CI: 'false', CONTINUOUS_INTEGRATION: 'false' };
    const { runTop } = (await importModule('./top.mjs')) as typeof import('../../top/run.tsx');
    process.env = env;
    await runTop();
  });
  example(command, 'drover top    # then ? for the keys');
}
