import type { Context } from '../../agents/context.ts';
import type { Team } from '../../store/schema.ts';
import { assignsTasks } from '../../store/teams.ts';
import { DroverError } from '../../system/errors.ts';
import { contains } from '../../system/git.ts';
import { shellQuote } from '../../system/shell.ts';
import { listSome, oneLine } from '../../system/text.ts';
import { approveCommand, awaitsApproval, describeApproval } from '../tasks/findings.ts';
import { isPastDeadline, readTeam, type TeamSnapshot } from '../tasks/snapshot.ts';
import type { Check } from '../workspace/commands/project-command.ts';
import { workspaceOf } from '../workspace/index.ts';
import { REPORT_FILES, reportPath } from '../workspace/layout.ts';
import { signWork } from '../workspace/signing.ts';
import { findCleanCheckout } from './advance/advance.ts';
import { writeReport } from './finalize.ts';
import { asOnBase } from './report-words.ts';
import { describeRemoved } from './rewritten.ts';
import { baseTip, type Combination, combineWork } from './survey.ts';

// Whether `merge-worktrees` may merge a team's work and, if not, what the person can do about it.

export interface GateOptions {
  /** Passes work that failed verify or awaits approval, and does not run verify. */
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
  /** That report has a gate's objection. */
  objected?: boolean | undefined;
}

/** Combines the work with the base, makes a report on that if there is none, and refuses what must not be merged. */
export async function passGate(ctx: Context, name: string, { force, tell }: GateOptions): Promise<Passed> {
  for (;;) {
    const snapshot = await readTeam(ctx.db, name);
    const { team } = snapshot;
    const combination = await combineWork(ctx, snapshot, await workspaceOf(team).list(ctx, team));
    const { base, combined } = combination;
    await refuseIfRemoved(team, combination);
    let verify = knownVerify(team, combined);
    const branch = await refuseIfManual(team, combination);
    const objected = verify !== null && team.settings.verified?.objected;
    if (combined === base || force) return { ...combination, snapshot, branch, verify, objected };
    refuseIfUnapproved(snapshot);
    if (verify === null) {
      await findCleanCheckout(team.repo, branch, combined);
      tell(`Team ${name} has no report on this work with ${branch} as it is now, so one is made first.`);
      const report = await writeReport(ctx, snapshot, { unpushed: true });
      if (report?.result_commit !== combined || (await baseTip(team)) !== base) continue;
      verify = report.verify_status;
    }
    // That report may have found more.
    const now = await readTeam(ctx.db, name);
    if (verify === 'fail') throw notPassed(ctx, team, `verify failed on the combined work${asOnBase(team)}`);
    if (now.team.settings.verified?.objected) throw notPassed(ctx, team, 'the combined work did not pass the gates');
    refuseIfUnapproved(now);
    return { ...combination, snapshot, branch, verify };
  }
}

function knownVerify({ settings: { verified, verifyCommand } }: Team, commit: string): Check['status'] | null {
  return verified?.commit === commit && verified.command === verifyCommand && !verified.diskFull
    ? verified.status
    : null;
}

function refuseIfUnapproved({ team: { name, status }, tasks }: TeamSnapshot): void {
  const waiting = tasks.filter(awaitsApproval);
  if (waiting.length === 0) return;
  throw new DroverError(
    'refused',
    `team ${name} is awaiting approval.`,
    ...waiting.flatMap(({ id, approval }) =>
      approval ? oneLine(`Task ${id} ${describeApproval(approval)}`, 300) : [],
    ),
    ...(status === 'archived'
      ? []
      : [
          `Approve it:      ${approveCommand(
            name,
            waiting.map(({ id }) => id),
          )}`,
        ]),
    `Merge it anyway: drover swarm merge-worktrees ${name} --force`,
  );
}

function notPassed({ home }: Context, team: Team, why: string): DroverError {
  const { name, status } = team;
  return new DroverError(
    'refused',
    `${why}.`,
    `See why:         ${reportPath(home, team, REPORT_FILES.markdown)}`,
    ...(status === 'archived' ? [] : [`Verify it again: drover swarm finalize ${name}`]),
    ...(status === 'shutdown'
      ? [`If the base has moved, a worker can make the work fit: drover swarm resume ${name}`]
      : []),
    `Merge it anyway: drover swarm merge-worktrees ${name} --force`,
  );
}

async function refuseIfRemoved(team: Team, combination: Combination): Promise<void> {
  const { repo, baseBranch } = team;
  const { base, work, tips, removed, rebases } = combination;
  if (removed.length === 0) return;
  // Then only a conflict is in the way. A base with no new commit gives a worker nothing to merge.
  const byWorker = rebases && !(await contains(repo, work, base)) && askWorker(team);
  throw new DroverError(
    'refused',
    `the work would bring back what was taken out of ${baseBranch}:`,
    ...removed.map(describeRemoved),
    ...(byWorker ? [`Without that there are conflicts. ${byWorker}`] : []),
    ...(tips.includes(work) ? [] : [`Copy the rest of the work, on ${baseBranch}: ${cherryPick(team, combination)}`]),
    `Or, if all of that may come back: git -C ${shellQuote(repo)} merge ${work.slice(0, 12)}`,
  );
}

function cherryPick({ repo }: Team, { base, work, tips, rebased }: Combination): string {
  const own = [work, '--not', base, ...tips, ...rebased].map((word) => word.slice(0, 12)).join(' ');
  return `git -C ${shellQuote(repo)} cherry-pick --no-merges --topo-order ${own}`;
}

/** How to have conflicts resolved by a worker; false if the team has none to do it. */
function askWorker(team: Team): string | false {
  const verb = team.status === 'running' && !isPastDeadline(team, Date.now()) ? 'wait' : 'resume';
  const how = `A worker resolves them, and then you run this again: drover swarm ${verb} ${team.name}`;
  return assignsTasks(team) && team.status !== 'archived' && how;
}

/** Refuses a merge that only the person can make. Returns the base branch. */
async function refuseIfManual(team: Team, combination: Combination): Promise<string> {
  const { base, combined, conflicts, rebased } = combination;
  const { name, repo, baseBranch } = team;
  const byHand = `git -C ${shellQuote(repo)} merge`;
  const failed = knownVerify(team, combined) === 'fail';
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
  const byWorker = askWorker(team);
  const rest = assignsTasks(team) ? await signWork(team, base, combined) : conflicts[0]?.branches.at(-1);
  const command = rebased.length > 0 ? cherryPick(team, combination) : `${byHand} ${rest}`;
  throw new DroverError(
    'refused',
    'there are conflicts.',
    ...conflicts.map(({ branches, files }) => `${branches.join(' and ')}: ${listSome(files)}`),
    ...caution,
    ...(byWorker ? [byWorker] : []),
    `${byWorker ? 'Or resolve' : 'Resolve'} them on ${baseBranch}, then run this again: ${command}`,
  );
}
