import { expect, onTestFinished, vi } from 'vitest';
import * as daemon from '../../src/system/daemon.ts';
import type { Sandbox } from '../../src/testkit/sandbox.ts';
import { commandsThrough } from './commands.ts';
import { runInProcess } from './in-process.ts';
import { eventually, openLab } from './lab.ts';

/**
 * A lab whose commands run in the test's own process, one after another, for a fraction of the CPU time. tmux, agents
 * and the watchdog are processes as ever. `lab.apart` runs a command as a process of the built drover: use it for a
 * race, for standard input, for a command that must not hold up the next, and once for each command.
 */
export async function openQuickLab(options: Parameters<typeof openLab>[0] = {}) {
  const lab = await openLab(options);
  const provider = options.providers?.[0];
  const startDaemon = vi.spyOn(daemon, 'startDaemon');
  const starts = async () => (await lab.journal()).filter(({ event }) => event === 'watchdog-start').length;

  const run: Sandbox['drover'] = async (args, { cwd = lab.repo, env, ...rest } = {}) => {
    expect(rest, 'that takes `lab.apart`').toEqual({});
    const before = await starts();
    startDaemon.mockClear();
    const result = await runInProcess(args, cwd, { ...lab.env, ...env });
    // The next command would come before that watchdog is up, and start another.
    if (startDaemon.mock.calls.some(([home]) => home.dir === lab.home.dir))
      await eventually(async () => expect(await starts(), 'starts of the watchdog').toBeGreaterThan(before));
    return result;
  };
  let last: Promise<unknown> = Promise.resolve();
  const drover: Sandbox['drover'] = (...args) => {
    const result = last.then(() => run(...args));
    last = result.catch(() => {});
    return result;
  };
  // A test that fails may leave a command running, with this process's environment.
  onTestFinished(async () => void (await last));

  const apart = commandsThrough(lab.drover, provider);
  return Object.assign(lab, commandsThrough(drover, provider), { apart });
}
