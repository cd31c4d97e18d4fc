import pLimit from 'p-limit';
import { vi } from 'vitest';
import { runSwarphFlags } from '../../src/cli/commands/watchdog/check.ts';
import { runProgram } from '../../src/cli/program.ts';
import type { RunResult } from '../../src/system/run.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { reportFailure } from '../../src/system/text.ts';

/** A process has one environment, folder and output, so its commands take turns. */
const inTurn = pLimit(1);

/** Runs a command of drover's in this process, which has the command's environment and folder until it ends. */
export function runInProcess(words: readonly string[], cwd: string, env: NodeJS.ProcessEnv): Promise<RunResult> {
  return inTurn(async () => {
    const own = { cwd: process.cwd(), env: { ...process.env }, argv: process.argv, exitCode: process.exitCode };
    const output = { stdout: '', stderr: '' };
    const spies = (['stdout', 'stderr'] as const).map((name) =>
      vi.spyOn(process[name], 'write').mockImplementation((text, written) => {
        output[name] += text;
        if (typeof written === 'function') written();
        return true;
      }),
    );
    try {
      become({ cwd, env, argv: [process.execPath, ENTRY, ...words], exitCode: 0 });
      return { status: await statusOf(words).catch(reportFailure), ...output, timedOut: false };
    } finally {
      become(own);
      for (const spy of spies) spy.mockRestore();
    }
  });
}

async function statusOf(words: readonly string[]): Promise<number> {
  if (words[0] === 'watchdog' && words[1]?.startsWith('--')) return runSwarphFlags(words.slice(1));
  await runProgram(words);
  return Number(process.exitCode);
}

function become({ cwd, env, argv, exitCode }) {
  process.chdir(cwd);
  // In place, since `homedir` and the time zone would not follow another object.
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
  Object.assign(process, { argv, exitCode });
}
