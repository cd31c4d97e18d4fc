import type { Context } from '../../agents/context.ts';
import { getHost } from '../../store/hosts.ts';
import { aboutTeam, readJournal, record } from '../../store/journal.ts';
import type { Team } from '../../store/schema.ts';
import { getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { isPassing, messageOf } from '../../system/errors.ts';
import { explainFailure } from '../workspace/commands/causes.ts';
import { type Check, lastOutput } from '../workspace/commands/project-command.ts';
import { currentBase } from '../workspace/foreign.ts';
import { verifiesEachTask } from '../workspace/index.ts';
import type { Purpose } from './runs/scratch.ts';
import { verifyCommit } from './runs/verify.ts';

/** How the first verify of the base stands. `text` is its last line of output, or at its end what the journal says. */
export interface BaselineNews {
  state: 'running' | 'pass' | 'fail' | 'not_run';
  text: string;
}

export function needsBaseline({ baseline, settings }: Team): boolean {
  return baseline === null && settings.verifyCommand !== null;
}

/**
 * Finds out whether verify passes before any work. If it does not, the owner
 * must hear of it while there is time to mend it. `not_run` means that it could not be found out.
 */
export async function verifyBase(ctx: Context, team: Team, purpose: Purpose = 'task'): Promise<Check['status']> {
  // The question is how the base does now, so no earlier result will do.
  const check = await verifyCommit(ctx, team, currentBase(team), purpose, { again: true }).catch((error: unknown) => {
    if (isPassing(error)) throw error;
    return { status: 'not_run', output: messageOf(error), inconclusive: true } as const;
  });
  const status = check.inconclusive ? 'not_run' : check.status;
  const text = await describeBase(ctx, team, status, check.output);
  await atomically(ctx.db, async (tx) => {
    const { baseline, settings } = await getTeam(tx, team.name);
    // The result says nothing about a command or a base that has replaced this one meanwhile.
    if (settings.verifyCommand !== team.settings.verifyCommand || settings.base !== team.settings.base) return;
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
    `verify fails on the base${ifEach(', so each task must break nothing more')}: ${team.settings.verifyCommand}`,
    ...causes,
    `Unless the tasks make it pass, the night will end in failure. ${team.settings.base ? 'A commit that mends the base is brought in too.' : `To start over: drover swarm archive ${team.name}`}`,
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
