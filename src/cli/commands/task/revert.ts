import type { Context } from '../../../agents/context.ts';
import type { TakenOut } from '../../../swarm/finish/revert/outcome.ts';
import { listSome, plural, present } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { notice, report } from '../../output.ts';
import { withProgress } from '../../progress.ts';
import { warnOfPush } from '../../pushing.ts';
import { type TaskOptions, verb } from './verb.ts';

// Loaded only when it is used, since workers run the other verbs all night.
const load = () => import('../../../swarm/finish/revert/request.ts');

export function defineRevert(group: Command): void {
  verb(group, 'reject <id>', 'Revert a finished task, and have it redone', 'reject parser --note "Keep the comments"')
    .requiredOption('--note <text>', 'what must change')
    .operation(async (ctx, id: string, options: TaskOptions & { note: string }) => {
      await tell(ctx, options, (await load()).rejectTask(ctx, { team: options.team, id }, { note: options.note }));
    });

  verb(group, 'drop <id>', "Take a task out of the team's work for good", 'drop parser --team nightly')
    .option('--reason <text>', 'why, for the report')
    .operation(async (ctx, id: string, options: TaskOptions & { reason?: string }) => {
      await tell(ctx, options, (await load()).dropTask(ctx, { team: options.team, id }, { reason: options.reason }));
    });
}

async function tell(ctx: Context, options: TaskOptions, work: Promise<TakenOut>): Promise<void> {
  const outcome = await withProgress('Taking it out, and checking the work that is left', work);
  const { team, id, as, repeated, reverted, kept, redo, verify, summary, warnings, next } = outcome;
  for (const warning of warnings) notice(`drover: ${warning}`);
  await warnOfPush(ctx, team);
  const lines = present([
    `Task ${id} ${repeated ? 'was already' : 'is'} ${as}.${reverted.length === 0 ? ' It had nothing in the accepted work to revert.' : ''}`,
    ...reverted.map(
      (each) => `  Reverted ${each.id} (${plural(each.commits.length, 'commit')}), in ${each.commit.slice(0, 10)}`,
    ),
    kept.length > 0 && `  Kept ${listSome(kept, 20)}`,
    ...redo.map((each) => `  To be redone: ${each.id}${each.id === id ? '' : `, since ${each.why}`}`),
    verify === 'pass' && 'Verify passes on the work that is left.',
    summary && `Team ${team}: ${summary}`,
    next.length > 0 && 'Next:',
    ...next.map((line) => `  ${line}`),
  ]);
  report(options, outcome, lines.join('\n'));
}
