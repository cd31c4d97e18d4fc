import type { Context } from '../../agents/context.ts';
import { aboutTeam, type NewEntry, record } from '../../store/journal.ts';
import { refuseIfReverting } from '../../store/reverts.ts';
import type { Team } from '../../store/schema.ts';
import { assignsTasks, getTeam } from '../../store/teams.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { contains, git, resolveCommit } from '../../system/git.ts';
import { shellQuote } from '../../system/shell.ts';
import { listSome, oneLine, plural, present } from '../../system/text.ts';
import { approveCommand, awaitsApproval, describeApproval } from '../tasks/findings.ts';
import { isSettled } from '../tasks/graph.ts';
import { isPastDeadline, readTeam, type TeamSnapshot } from '../tasks/snapshot.ts';
import { operateOnTeam } from '../team/operate.ts';
import type { Check } from '../workspace/commands/project-command.ts';
import { workspaceOf } from '../workspace/index.ts';
import { REPORT_FILES, reportPath, teamRef } from '../workspace/layout.ts';
import { commitsBetween } from '../workspace/merge.ts';
import { signWork, squashedInto, withOriginals } from '../workspace/signing.ts';
import { advance, CutShort, findCleanCheckout, type Outcome, recoverMoves } from './advance/advance.ts';
import { withdraw } from './base/follow.ts';
import { describePulled } from './base/meet.ts';
import { takeBack } from './base/take-back.ts';
import { watchBase } from './base/watch.ts';
import { deleteMerged, type Merged } from './delete-merged.ts';
import { writeReport } from './finalize.ts';
import { mergedBefore } from './prune/afterwards.ts';
import { asOnBase } from './report-words.ts';
import { finishRevert } from './revert/step.ts';
import { describeRemoved, describeReworded } from './rewritten.ts';
import { squashWork } from './squash.ts';
import { baseTip, type Combination, combineWork } from './survey.ts';

interface GateOptions {
  /** Passes work that failed verify or awaits approval, and does not run verify. */
  force?: boolean | undefined;
  /** Is told what the person should know before the command ends. */
  tell: (text: string) => void;
}

/** Work that may be merged into `branch`. */
interface Passed extends Combination {
  snapshot: TeamSnapshot;
  branch: string;
  /** How verify went on `combined`; null if no report is of that commit. */
  verify: Check['status'] | null;
  /** That report has a gate's objection. */
  objected?: boolean | undefined;
}

/** Moves the recorded base to a commit that holds all the accepted work. If it throws, it has merged nothing. */
export async function mergeWorktrees(
  ctx: Context,
  name: string,
  options: GateOptions & { delete: boolean; squash?: boolean | undefined },
): Promise<Merged> {
  const recovered = await recover(ctx, await getTeam(ctx.db, name), options.tell);
  let merged: Merged | undefined;
  try {
    return await operateOnTeam(ctx, name, async () => {
      await finishRevert(ctx, name);
      const team = await getTeam(ctx.db, name);
      if (team.settings.pruned) return { ...(await mergedBefore(team, team.settings.pruned)), recovered };
      // A commit that was brought in from the remote may have been taken out there since.
      const fetches = team.settings.broughtIn?.some(({ from }) => from !== team.baseBranch);
      await takeBack(ctx, fetches ? await watchBase(ctx, team, 0) : team);
      const passed = await passGate(ctx, name, options);
      // The person may have resolved a conflict by hand.
      if (passed.combined === passed.base) {
        await withdraw(ctx, name, `${passed.branch} has the team's work now`, async () => true);
        passed.snapshot = await readTeam(ctx.db, name);
      }
      const { snapshot, branch, base, work } = passed;
      refuseIfReverting(await getTeam(ctx.db, name));
      // The accepted work only moves on, so if it is still what was shown, that is what has passed.
      await ctx.precondition(ctx.db);
      merged = { ...(await merge(ctx, passed, options.squash ?? false)), recovered };
      if (merged.commit !== base) {
        const text = `${plural(merged.commits, 'commit')} merged into ${branch} by user`;
        const detail = { from: base, to: merged.commit };
        await record(ctx.db, aboutTeam(snapshot.team), { event: 'merged', text, detail });
      }
      if (options.delete) await deleteMerged(ctx, snapshot, merged, work);
      return merged;
    });
  } catch (error) {
    if (merged === undefined) throw error instanceof CutShort ? error : nothingMerged(error);
    merged.warnings.push(`The work is merged, but clearing up after it failed: ${oneLine(messageOf(error), 300)}`);
    merged.next.unshift(`drover swarm merge-worktrees ${name}${options.delete ? '' : ' --no-delete'}`);
    return merged;
  }
}

async function recover(ctx: Context, team: Team, tell: GateOptions['tell']): Promise<Outcome | null> {
  const settled = await recoverMoves(team.repo);
  for (const { move, outcome } of settled) {
    const text = `An earlier merge of team ${move.team} into ${move.branch} was cut short, and is now ${outcome}.`;
    tell(text);
    const entry: NewEntry = { event: `merge-${outcome}`, text, detail: { from: move.from, to: move.to } };
    await record(ctx.db, { host: ctx.home.host, team: move.team }, entry);
  }
  return settled.at(-1)?.outcome ?? null;
}

async function merge(ctx: Context, passed: Passed, squash: boolean): Promise<Omit<Merged, 'recovered'>> {
  const { snapshot, branch, base, combined, dropped, pulled } = passed;
  const { team, tasks } = snapshot;
  const all = await commitsBetween(team.repo, await withOriginals(team, base), combined);
  const gained = all.filter((id) => !dropped.includes(id));
  // Later commits would bring those that were squashed with them.
  const squashes = squash || (await squashedInto(team, base)).length > 0;
  if (squashes && pulled.length > 0)
    throw new DroverError(
      'refused',
      `${describePulled(team, pulled)} A squash would make them yours.`,
      'Pull them first, then run this again.',
    );
  const tip = squashes ? await squashWork(ctx, snapshot, passed, gained) : await signWork(team, base, combined);
  const commits = squashes ? Number(tip !== base) : gained.length;
  if (tip !== base) {
    // On a host that stands in for the person's, the branch may be behind `base`, or missing.
    const from = await resolveCommit(team.repo, `refs/heads/${branch}`);
    if ((await baseTip(team)) !== base || (from !== null && !(await contains(team.repo, tip, from))))
      throw new DroverError('refused', `${branch} has commits that the work was not combined with.`, 'Run this again.');
    await advance(team, branch, from ?? '', tip);
    // By this ref the watch on the checkout knows that the change is drover's own.
    if (squashes) await git(team.repo, ['update-ref', teamRef(team.name, 'result'), tip]);
  }
  const left = tasks.filter((task) => !isSettled(task)).map(({ id, title, status }) => ({ id, title, status }));
  const ended = team.verdict !== null || (team.sealed && left.length === 0);
  return {
    team: team.name,
    base: branch,
    commit: tip,
    commits,
    squashed: squashes && tip !== base,
    deleted: { worktrees: [], branches: [], agents: [] },
    kept: [],
    left,
    warnings: warningsFor(passed, left, commits),
    next: team.status === 'running' && ended ? [`drover swarm shutdown ${team.name}`] : [],
  };
}

function warningsFor(
  { snapshot, verify, objected, reworded, pulled }: Passed,
  left: Merged['left'],
  commits: number,
): string[] {
  const unapproved = snapshot.tasks.filter(awaitsApproval).map(({ id }) => id);
  const named = left.map(({ id, title, status }) => `${id} "${oneLine(title, 60)}" (${status})`);
  return present([
    left.length > 0 && `The team has ${plural(left.length, 'unfinished task')}: ${listSome(named)}.`,
    ...reworded.map((commit) => describeReworded(snapshot.team, commit)),
    describePulled(snapshot.team, pulled),
    verify === 'fail' && 'Verify failed on this work.',
    objected && 'This work did not pass the gates.',
    unapproved.length > 0 && `These tasks have not been approved: ${listSome(unapproved)}.`,
    commits > 0 && verify === null && 'This combination has not been verified.',
    commits > 0 && verify === 'not_run' && 'The team has no verify command, so this work has not been verified.',
  ]);
}

function nothingMerged(error: unknown): DroverError {
  const { kind, hints } = error instanceof DroverError ? error : ({ kind: 'failed', hints: [] } as const);
  const more = kind === 'failed' ? ['Your branch and your files are as they were.'] : [];
  return new DroverError(kind, `nothing was merged: ${messageOf(error)}`, ...more, ...hints);
}

/** Combines the work with the base, makes a report on that if there is none, and refuses what must not be merged. */
async function passGate(ctx: Context, name: string, { force, tell }: GateOptions): Promise<Passed> {
  for (;;) {
    const snapshot = await readTeam(ctx.db, name);
    const { team } = snapshot;
    const combination = await combineWork(ctx, snapshot, await workspaceOf(team).list(ctx, team));
    const { base, combined } = combination;
    refuseIfRemoved(team, combination);
    let verify = knownVerify(team, combined);
    const branch = await refuseIfManual(team, combination);
    const objected = verify !== null && team.settings.verified?.objected;
    if (combined === base || force) return { ...combination, snapshot, branch, verify, objected };
    refuseIfUnapproved(snapshot);
    if (verify === null) {
      await findCleanCheckout(team.repo, branch);
      tell(`Team ${name} has no report on this work with ${branch} as it is now, so one is made first.`);
      const report = await writeReport(ctx, snapshot, { forMerge: true });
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
async function refuseIfManual(team: Team, { base, combined, conflicts }: Combination): Promise<string> {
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
  const byWorker = assignsTasks(team) && team.status !== 'archived';
  const verb = team.status === 'running' && !isPastDeadline(team, Date.now()) ? 'wait' : 'resume';
  const rest = assignsTasks(team) ? await signWork(team, base, combined) : conflicts[0]?.branches.at(-1);
  throw new DroverError(
    'refused',
    'there are conflicts.',
    ...conflicts.map(({ branches, files }) => `${branches.join(' and ')}: ${listSome(files)}`),
    ...caution,
    ...(byWorker ? [`A worker resolves them, and then you run this again: drover swarm ${verb} ${name}`] : []),
    `${byWorker ? 'Or resolve' : 'Resolve'} them on ${baseBranch}, then run this again: ${byHand} ${rest}`,
  );
}
