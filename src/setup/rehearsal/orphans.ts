import { randomUUID } from 'node:crypto';
import type { Stage } from '../../drill/stage.ts';
import { waitFor } from '../../system/clock.ts';
import { LAUNCH_MARK } from '../../system/environment.ts';
import { findOwned } from '../../system/processes.ts';
import { run, signal } from '../../system/run.ts';
import { shellLine } from '../../system/shell.ts';
import { failed, passed, type Step, stopwatch } from './step.ts';

const PATIENCE_MS = 2000;

/** Whether drover finds what an agent has left running. macOS hides the mark of its own programs, such as `/bin/sh`. */
export async function tryOrphans(stage: Stage): Promise<Step> {
  const lap = stopwatch();
  const program = shellLine([process.execPath, '-e', 'setTimeout(() => {}, 30_000)']);
  if (!(await isFound(stage, program)))
    return failed('orphans', 'a program that outlives its agent is not found, so nothing would end it', lap());
  if (await isFound(stage, "/bin/sh -c '/bin/sleep 30; true'"))
    return passed('orphans', 'a program and a shell that outlive their agent are found', lap());
  return failed('orphans', "a program that outlives its agent is found, but the system's own shell is not", lap(), {
    status: 'warn',
    remedy: '"drover stop" names such a process, and leaves it for you to end.',
  });
}

async function isFound({ env }: Stage, command: string): Promise<boolean> {
  const mark = `rehearsal-${randomUUID()}`;
  const script = `${command} >/dev/null 2>&1 & echo $$ $!`;
  const { stdout } = await run('/bin/sh', ['-c', script], { cwd: '/', env: { ...env, [LAUNCH_MARK]: mark } });
  const [group, orphan] = stdout.split(' ').map(Number);
  if (!group || !orphan) throw new Error('no process could be started');
  try {
    return (await waitFor(() => findOwned(null, mark).some(({ pid }) => pid === orphan), PATIENCE_MS, 200)) ?? false;
  } finally {
    // By its group, since it may be just what the stage cannot find.
    signal(-group, 'SIGKILL');
  }
}
