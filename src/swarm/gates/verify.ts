import { join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { getHost } from '../../store/hosts.ts';
import { aboutTeam, readJournal, record } from '../../store/journal.ts';
import { redact } from '../../store/redaction.ts';
import type { Team } from '../../store/schema.ts';
import { getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { LAUNCH_MARK } from '../../system/environment.ts';
import { isPassing, messageOf } from '../../system/errors.ts';
import { endProcesses, findOwned } from '../../system/processes.ts';
import { explainFailure } from '../workspace/commands/causes.ts';
import { type Check, lastOutput, type RunPlace, runProjectCommand } from '../workspace/commands/project-command.ts';
import { setUpWorkspace } from '../workspace/commands/set-up.ts';
import { verifiesEachTask } from '../workspace/index.ts';
import { CannotCheckOut, makeClone, removeClone } from '../workspace/isolated/clone.ts';
import { folderOf, workDir } from '../workspace/layout.ts';

type Purpose = 'task' | 'final';

export const DISK_FULL = /No space left|ENOSPC|quota exceeded/;
const NOT_RUN: Check = { status: 'not_run', exitCode: null, durationMs: 0, output: '' };

/** `inconclusive` marks a failure of the set-up or for lack of disk space, which may say nothing about the commit. */
export type Verified = Check & { inconclusive?: boolean };

/** How the first verify of the base stands. `text` is its last line of output, or at its end what the journal says. */
export interface BaselineNews {
  state: 'running' | 'pass' | 'fail' | 'not_run';
  text: string;
}

/** Runs the set-up and verify commands on `commit` in a scratch clone. Only one run may use a `purpose` at a time. */
export async function verifyCommit(ctx: Context, team: Team, commit: string, purpose: Purpose): Promise<Verified> {
  const first = await runOnce(ctx, team, commit, purpose);
  // A set-up usually needs the network, so it gets a second try.
  const check = first.inconclusive ? await runOnce(ctx, team, commit, purpose) : first;
  return check.status === 'fail' && DISK_FULL.test(check.output) ? { ...check, inconclusive: true } : check;
}

async function runOnce(ctx: Context, team: Team, commit: string, purpose: Purpose): Promise<Verified> {
  const { verifyCommand } = team.settings;
  if (verifyCommand === null) return NOT_RUN;
  const { dir, mark } = scratchOf(ctx, team, purpose);
  // Also done first, for what a run that was killed has left.
  await clearScratch(ctx, team, purpose);
  try {
    await makeClone(ctx, team, dir, commit, null);
    const env = { [LAUNCH_MARK]: mark, DROVER_SLOT: '0' };
    const place: RunPlace = { root: dir, cwd: workDir(team, dir), user: 'verify', env };
    const failure = await setUpWorkspace(ctx, team, place);
    if (failure) return { ...failure, inconclusive: true };
    return await runProjectCommand(ctx, team, verifyCommand, place);
  } catch (error) {
    if (!(error instanceof CannotCheckOut)) throw error;
    return { ...NOT_RUN, status: 'fail', output: await redact(ctx.db, { team: team.name }, error.message) };
  } finally {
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

export function needsBaseline({ baseline, settings }: Team): boolean {
  return baseline === null && settings.verifyCommand !== null;
}

/**
 * Finds out whether verify passes before any work. If it does not, a failure says nothing about a task, and the owner
 * must hear of it while there is time to mend it. `not_run` means that it could not be found out.
 */
export async function verifyBase(ctx: Context, team: Team): Promise<Check['status']> {
  const check = await verifyCommit(ctx, team, team.baseCommit, 'task').catch((error: unknown) => {
    if (isPassing(error)) throw error;
    return { status: 'not_run', output: messageOf(error), inconclusive: true } as const;
  });
  const status = check.inconclusive ? 'not_run' : check.status;
  const text = await describeBase(ctx, team, status, check.output);
  await atomically(ctx.db, async (tx) => {
    const { baseline, settings } = await getTeam(tx, team.name);
    // The result says nothing about a command that has replaced this one meanwhile.
    if (settings.verifyCommand !== team.settings.verifyCommand) return;
    if (baseline === 'pass' || baseline === 'fail' || baseline === status) return;
    await updateTeam(tx, team.name, { baseline: status });
    await record(tx, aboutTeam(team), { event: 'baseline', text, alert: status !== 'pass' });
  });
  return status;
}

async function describeBase(ctx: Context, team: Team, status: Check['status'], output: string): Promise<string> {
  const ifEach = (words: string): string => (verifiesEachTask(team) ? words : '');
  if (status === 'pass') return `verify passes on the base${ifEach(', so each task is verified')}`;
  const causes = await explainFailure(ctx, team, output);
  if (status === 'not_run')
    return [`verify could not be run on the base${ifEach('. Each task is still verified')}:`, ...causes].join('\n');
  return [
    `verify fails on the base${ifEach(', so only the final result is verified')}: ${team.settings.verifyCommand}`,
    ...causes,
    `Unless the tasks make it pass, the night will end in failure. To start over: drover swarm archive ${team.name}`,
  ].join('\n');
}

export async function baselineNews(ctx: Context, name: string): Promise<BaselineNews> {
  const team = await getTeam(ctx.db, name);
  if (team.baseline !== null) {
    const journal = await readJournal(ctx.db, { team: name, since: team.createdAt });
    return { state: team.baseline, text: journal.findLast(({ event }) => event === 'baseline')?.text ?? '' };
  }
  const stopped = (await getHost(ctx.db, team.host)).mode === 'stopped';
  if (needsBaseline(team) && team.status === 'running' && !stopped)
    return { state: 'running', text: lastOutput(ctx, team) };
  return { state: 'not_run', text: `the base is not verified, since the ${stopped ? 'watchdog' : 'team'} is stopped` };
}
