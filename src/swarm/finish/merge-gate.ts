import type { Context } from '../../agents/context.ts';
import type { Team } from '../../store/schema.ts';
import { assignsTasks } from '../../store/teams.ts';
import { DroverError } from '../../system/errors.ts';
import { shellQuote } from '../../system/shell.ts';
import { listSome } from '../../system/text.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';
import { readTeam } from '../tasks/snapshot.ts';
import type { Check } from '../workspace/commands/project-command.ts';
import { workspaceOf } from '../workspace/index.ts';
import { REPORT_FILES, reportPath } from '../workspace/layout.ts';
import { signWork } from '../workspace/signing.ts';
import { findCleanCheckout } from './advance/advance.ts';
import { writeReport } from './finalize.ts';
import { describeRemoved } from './rewritten.ts';
import { baseTip, type Combination, combineWork } from './survey.ts';

export interface GateOptions {
  /** Passes work that failed verify, and does not run it. */
  force?: boolean | undefined;
  /** Is told what the person should know before the command ends. */
  tell: (text: string) => void;
}

/** Work that may be merged into `branch`. */
export interface Passed extends Combination {
  snapshot: TeamSnapshot;
  branch: string;
  /** How verify went on `combined`; null if no report is of that commit. */
  verify: Check['status'] | null;
}

/** Combines the work with the base, makes a report on that if there is none, and refuses what must not be merged. */
export async function passGate(ctx: Context, name: string, { force, tell }: GateOptions): Promise<Passed> {
  for (;;) {
    const snapshot = await readTeam(ctx.db, name);
    const { team } = snapshot;
    const combination = await combineWork(ctx, snapshot, await workspaceOf(team).list(ctx, team));
    const { base, combined } = combination;
    refuseIfRemoved(team, combination);
    let verify = knownVerify(team, combined);
    const branch = await refuseIfManual(team, combination, verify === 'fail');
    if (combined === base || force) return { ...combination, snapshot, branch, verify };
    if (verify === null) {
      await findCleanCheckout(team.repo, branch);
      tell(`Team ${name} has no report on this work with ${branch} as it is now, so one is made first.`);
      const report = await writeReport(ctx, snapshot, true);
      if (report?.result_commit !== combined || (await baseTip(team)) !== base) continue;
      verify = report.verify_status;
    }
    if (verify === 'fail') throw failedVerify(ctx, team);
    return { ...combination, snapshot, branch, verify };
  }
}

function knownVerify({ settings: { verified, verifyCommand } }: Team, commit: string): Check['status'] | null {
  return verified?.commit === commit && verified.command === verifyCommand && !verified.diskFull
    ? verified.status
    : null;
}

function failedVerify({ home }: Context, team: Team): DroverError {
  const { name, status, baseline } = team;
  return new DroverError(
    'refused',
    `verify failed on the combined work${baseline === 'fail' ? ', as it did on the base before any work' : ''}.`,
    `See why:         ${reportPath(home, team, REPORT_FILES.markdown)}`,
    ...(status === 'archived' ? [] : [`Verify it again: drover swarm finalize ${name}`]),
    `Merge it anyway: drover swarm merge-worktrees ${name} --force`,
  );
}

function refuseIfRemoved({ repo, baseBranch }: Team, { base, work, tips, removed }: Combination): void {
  if (removed.length === 0) return;
  const inRepo = `git -C ${shellQuote(repo)}`;
  const own = [work, '--not', base, ...tips].map((word) => word.slice(0, 12)).join(' ');
  const copy = `Copy only the team's commits, on ${baseBranch}: ${inRepo} cherry-pick --no-merges --topo-order ${own}`;
  throw new DroverError(
    'refused',
    `the work would bring back what was taken out of ${baseBranch}:`,
    ...removed.map(describeRemoved),
    ...(tips.includes(work) ? [] : [copy]),
    `Or, if all of that may come back: ${inRepo} merge ${work.slice(0, 12)}`,
  );
}

/** Refuses a merge that only the person can make. Returns the base branch. */
async function refuseIfManual(
  team: Team,
  { base, combined, conflicts }: Combination,
  failed: boolean,
): Promise<string> {
  const { name, repo, baseBranch } = team;
  const byHand = `git -C ${shellQuote(repo)} merge`;
  const caution = failed ? ['Verify failed on this work, and a merge by hand will not stop for that.'] : [];
  if (baseBranch === null || (await baseTip(team)) === null) {
    const why = baseBranch === null ? 'started on no branch' : `started on ${baseBranch}, which is gone`;
    throw new DroverError(
      'refused',
      `team ${name} ${why}.`,
      ...caution,
      `Merge its work where you want it: ${byHand} ${await signWork(team, base, combined)}`,
    );
  }
  if (conflicts.length === 0) return baseBranch;
  const rest = assignsTasks(team) ? await signWork(team, base, combined) : conflicts[0]?.branches.at(-1);
  throw new DroverError(
    'refused',
    'there are conflicts.',
    ...conflicts.map(({ branches, files }) => `${branches.join(' and ')}: ${listSome(files)}`),
    ...caution,
    `Resolve them on ${baseBranch}, then run this again: ${byHand} ${rest}`,
  );
}
