import type { Context } from '../../agents/context.ts';
import { getHost } from '../../store/hosts.ts';
import { aboutTeam, readJournal, record } from '../../store/journal.ts';
import type { Team } from '../../store/schema.ts';
import { getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { explainFailure } from '../workspace/commands/causes.ts';
import { lastOutput } from '../workspace/commands/project-command.ts';
import { verifiesEachTask } from '../workspace/index.ts';
import { verifyCommit } from './verify.ts';

/** How the first verify of the base stands. `text` is its last line of output, or at its end what the journal says. */
export interface BaselineNews {
  state: 'running' | 'pass' | 'fail' | 'not_run';
  text: string;
}

export function needsBaseline({ baseline, settings }: Team): boolean {
  return baseline === null && settings.verifyCommand !== null;
}

/**
 * Finds out whether verify passes before any work. If it does not, a failure says nothing about a task, and the owner
 * must hear of it while there is time to mend it.
 */
export async function verifyBase(ctx: Context, team: Team): Promise<void> {
  const { status, output } = await verifyCommit(ctx, team, team.baseCommit, 'task');
  const { verifyCommand } = team.settings;
  const eachTask = verifiesEachTask(team);
  const lines =
    status === 'pass'
      ? [`verify passes on the base${eachTask ? ', so each task is verified' : ''}`]
      : [
          `verify fails on the base${eachTask ? ', so only the final result is verified' : ''}: ${verifyCommand}`,
          ...(await explainFailure(ctx, team, output)),
          `Unless the tasks make it pass, the night will end in failure. To start over, under another --name: drover swarm archive ${team.name}`,
        ];
  await atomically(ctx.db, async (tx) => {
    // The result says nothing about a command that has replaced this one meanwhile.
    if ((await getTeam(tx, team.name)).settings.verifyCommand !== verifyCommand) return;
    await updateTeam(tx, team.name, { baseline: status });
    await record(tx, aboutTeam(team), { event: 'baseline', text: lines.join('\n'), alert: status === 'fail' });
  });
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
