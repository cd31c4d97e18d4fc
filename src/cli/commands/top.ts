import { pathToFileURL } from 'node:url';
import { DroverError } from '../../system/errors.ts';
import { ENTRY } from '../../system/shim.ts';
import { closeStore } from '../context.ts';
import type { Command } from '../define.ts';
import { hasTerminal } from '../output.ts';

/** Ink loads only as an ES module, so the view is a bundle of its own. */
const VIEW = new URL('top.mjs', pathToFileURL(ENTRY)).href;

export function define(command: Command): void {
  command.action(async () => {
    if (!hasTerminal()) throw new DroverError('usage', 'top needs a terminal.', 'Without one, run: drover status');
    // The view opens the store for itself.
    await closeStore();
    // Ink draws only its last frame if, as it loads, the environment looks like CI's.
    const { env } = process;
    process.env = { ...env, CI: 'false', CONTINUOUS_INTEGRATION: 'false' };
    const { runTop } = (await import(VIEW)) as typeof import('../../top/run.tsx');
    process.env = env;
    await runTop();
  });
  command.example('drover top    # then ? for the keys');
}
