import { expect } from 'vitest';
import type { AgentStatus } from '../../src/reports/status.ts';
import type { Sandbox } from '../../src/testkit/sandbox.ts';

/** The ways in which a test runs commands, all through `drover`. `spawn` launches `provider` unless told otherwise. */
export function commandsThrough(drover: Sandbox['drover'], provider = 'scripted') {
  /** Runs drover, expects exit status 0, and returns its output. */
  async function ok(...args: string[]) {
    const { status, stdout, stderr } = await drover(args);
    expect(status, `drover ${args.join(' ')}\n${stderr}${stdout}`).toBe(0);
    return stdout;
  }
  const json = async (...args: string[]) => JSON.parse(await ok(...args, '--json'));
  return {
    drover,
    /** Runs drover, whatever its exit status. `drover(args, options)` also takes input and more variables. */
    run: (...args: string[]) => drover(args),
    ok,
    json,
    spawn: (name: string, ...flags: string[]) => ok('spawn', name, '--provider', provider, '--detach', ...flags),
    status: async (name: string): Promise<AgentStatus> => (await json('status', name)).agents[0],
  };
}
