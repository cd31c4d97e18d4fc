import { checkFence } from '../../../agents/caller.ts';
import type { Context } from '../../../agents/context.ts';
import { wakeWatchdog } from '../../../agents/wake.ts';
import type { Environment } from '../../../providers/provider.ts';
import type { Team } from '../../../store/schema.ts';
import { changeSettings, getTeam, refuseIfPruned } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError } from '../../../system/errors.ts';
import { following } from '../../tasks/following.ts';
import { operateOnTeam } from '../../team/operate.ts';
import { checkPullRequest } from '../../team/pr-checks.ts';
import { teamEnvironment } from '../../workspace/layout.ts';
import { reportNow } from '../finalize.ts';
import type { FinalizeReport } from '../report.ts';
import type { PullRequest } from '../report-findings.ts';

export interface Proposal {
  follow?: boolean | undefined;
  env: Environment;
  warn: (text: string) => void;
}

/** `swarm pr`: checks the accepted work as finalize does, pushes it if it passes, and opens or updates the pull request. */
export async function askForPullRequest(
  ctx: Context,
  name: string,
  { follow, env, warn }: Proposal,
): Promise<{ team: Team; report: FinalizeReport; pullRequest: PullRequest }> {
  await checkFence(ctx.db, ctx.caller);
  const known = await getTeam(ctx.db, name);
  if (known.status === 'creating') throw new DroverError('refused', `team ${name} is still being created.`);
  refuseIfPruned(known);
  // The watchdog follows it in the team's own environment.
  const warnings = follow
    ? await checkPullRequest(known, teamEnvironment(ctx.home, name), '--follow-pr')
    : await checkPullRequest(known, env, 'swarm pr');
  for (const warning of warnings) warn(warning);

  const report = await operateOnTeam(ctx, name, async () => {
    if (follow) await atomically(ctx.db, async (tx) => changeSettings(tx, name, following(await getTeam(tx, name))));
    return reportNow(ctx, name, { asked: env });
  });
  await wakeWatchdog(ctx);
  return { team: await getTeam(ctx.db, name), report, pullRequest: report.pull_request as PullRequest };
}
