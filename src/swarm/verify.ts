import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Context } from '../agents/context.ts';
import type { Team } from '../store/schema.ts';
import { formatDuration } from '../system/duration.ts';
import { LAUNCH_MARK } from '../system/environment.ts';
import { teamDir } from '../system/home.ts';
import { endProcesses, findOwned } from '../system/processes.ts';
import { run } from '../system/run.ts';
import { plainText } from '../system/text.ts';
import { teamEnvironment } from './environment.ts';
import { addWorktree, discardWorktree } from './worktrees.ts';

const KEPT_OUTPUT = 200_000;

/** Set-up and verify runs are heavy, so all of this process's share one limit. */
const heavyRuns = pLimit(1);

type Purpose = 'task' | 'final';

export interface Check {
  status: 'pass' | 'fail' | 'not_run';
  /** Null when the command did not run to its end. */
  exitCode: number | null;
  durationMs: number;
  output: string;
}

const NOT_RUN: Check = { status: 'not_run', exitCode: null, durationMs: 0, output: '' };

/** Runs the set-up and verify commands on `commit` in a scratch worktree. Only one run may use a `purpose` at a time. */
export async function verifyCommit(ctx: Context, team: Team, commit: string, purpose: Purpose): Promise<Check> {
  const { verifyCommand, setupCommand } = team.settings;
  if (verifyCommand === null) return NOT_RUN;
  const { dir, mark } = scratchOf(ctx, team, purpose);
  // Also done first, for what a run that was killed has left.
  await clearScratch(ctx, team, purpose);
  try {
    await addWorktree(team.repo, dir, commit, null);
    const env = { [LAUNCH_MARK]: mark, DROVER_SLOT: '0' };
    const setup = setupCommand === null ? null : await runProjectCommand(ctx, team, setupCommand, dir, env);
    if (setup?.status === 'fail')
      return { ...setup, output: `${setup.output}\nThe set-up command failed: ${setupCommand}` };
    return await runProjectCommand(ctx, team, verifyCommand, dir, env);
  } finally {
    await clearScratch(ctx, team, purpose);
  }
}

/** Ends what is running in a scratch worktree, and removes it. */
export async function clearScratch(ctx: Context, team: Team, purpose: Purpose): Promise<void> {
  const { dir, mark } = scratchOf(ctx, team, purpose);
  await endProcesses(() => findOwned(null, mark), ctx.config.timings.stop);
  await discardWorktree(team.repo, dir);
}

function scratchOf({ home }: Context, team: Team, purpose: Purpose): { dir: string; mark: string } {
  return { dir: join(teamDir(home, team.name), 'scratch', purpose), mark: `${home.id}:${team.name}/${purpose}:` };
}

/** Runs one of the project's own commands in `dir`, with the environment that the team was created in. */
export function runProjectCommand(
  ctx: Context,
  team: Team,
  command: string,
  dir: string,
  env: Record<string, string>,
): Promise<Check> {
  const timeoutMs = ctx.config.timings.verifyTimeout;
  heavyRuns.concurrency = ctx.config.limits.parallelRuns;
  return heavyRuns(async (): Promise<Check> => {
    const started = Date.now();
    const result = await run('/bin/sh', ['-c', `exec 2>&1\n${command}`], {
      cwd: dir,
      env: { ...teamEnvironment(ctx.home, team.name), ...env },
      timeoutMs,
      keep: KEPT_OUTPUT,
      interruptible: true,
    });
    const late = result.timedOut ? `\nIt was ended after ${formatDuration(timeoutMs)}.` : '';
    return {
      status: result.status === 0 ? 'pass' : 'fail',
      exitCode: result.status,
      durationMs: Date.now() - started,
      output:
        withoutSecrets(plainText(result.stdout + result.stderr).trimEnd(), teamEnvironment(ctx.home, team.name)) + late,
    };
  });
}

/** A failing test may print its environment, and the output goes on into mail, the store and the report. */
export function withoutSecrets(output: string, env: Record<string, string>): string {
  return Object.entries(env)
    .filter(([name, value]) => /KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|DATABASE_URL/i.test(name) && value.length >= 8)
    .reduce((text, [name, value]) => text.replaceAll(value, () => `[${name}]`), output);
}
