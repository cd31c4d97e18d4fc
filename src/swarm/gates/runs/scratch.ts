import { join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { redact } from '../../../store/redaction.ts';
import type { Team } from '../../../store/schema.ts';
import { LAUNCH_MARK } from '../../../system/environment.ts';
import { endProcesses, findOwned } from '../../../system/processes.ts';
import { recent } from '../../../system/recent.ts';
import type { Check } from '../../workspace/commands/project-command.ts';
import { copyCaches, type RunPlace } from '../../workspace/commands/sandbox.ts';
import { setUpWorkspace } from '../../workspace/commands/set-up.ts';
import { CannotCheckOut, makeClone, removeClone } from '../../workspace/isolated/clone.ts';
import { folderOf, privatePath, workDir } from '../../workspace/layout.ts';
import type { Change } from '../gate.ts';
import { runTests } from '../results/index.ts';
import type { TestResult } from '../results/result.ts';
import { installOrReuse } from './install.ts';

export type Purpose = Change['purpose'];

export const NOT_RUN: Check = { status: 'not_run', exitCode: null, durationMs: 0, output: '' };

/** `inconclusive` marks a failure of the set-up or for lack of disk space, which may say nothing about the commit. */
export type Verified = Check & { inconclusive?: boolean; tests?: TestResult[]; flaky?: string[] };

/** How long each team's last run in this process took, with its set-up. */
export const lastRunMs = recent<number>();

/** Runs the set-up and `command` on `commit` in a new clone. Only one run may use a `purpose` at a time. */
export async function runInScratch(
  ctx: Context,
  team: Team,
  commit: string,
  purpose: Purpose,
  command: string,
): Promise<Verified> {
  const { dir, mark } = scratchOf(ctx, team, purpose);
  const started = performance.now();
  // Also done first, for what a run that was killed has left.
  await clearScratch(ctx, team, purpose);
  try {
    // Only the base is the owner's own code.
    if (commit !== team.baseCommit) await copyCaches(ctx, team, dir);
    await makeClone(ctx, team, dir, commit, null);
    const env = { [LAUNCH_MARK]: mark, DROVER_SLOT: '0' };
    const place: RunPlace = { root: dir, cwd: workDir(team, dir), user: 'verify', env };
    const kept = privatePath(ctx.home, team.name, 'installed', purpose);
    const failure = await setUpWorkspace(ctx, team, place, (...run) => installOrReuse(...run, { commit, kept }));
    if (failure) return { ...failure, inconclusive: true };
    return await runTests(ctx, team, command, place);
  } catch (error) {
    if (!(error instanceof CannotCheckOut)) throw error;
    return { ...NOT_RUN, status: 'fail', output: await redact(ctx.db, { team: team.name }, error.message) };
  } finally {
    lastRunMs.set(team.name, performance.now() - started);
    await clearScratch(ctx, team, purpose);
  }
}

/** Ends what is running in a scratch clone, and removes it. */
export async function clearScratch(ctx: Context, team: Team, purpose: Purpose): Promise<void> {
  const { dir, mark } = scratchOf(ctx, team, purpose);
  await endProcesses(() => findOwned(null, mark), ctx.config.timings.stop);
  await removeClone(ctx, team, dir);
}

function scratchOf({ home }: Context, team: Team, purpose: Purpose): { dir: string; mark: string } {
  return { dir: join(folderOf(home, team), 'scratch', purpose), mark: `${home.id}:${team.name}/${purpose}:` };
}
