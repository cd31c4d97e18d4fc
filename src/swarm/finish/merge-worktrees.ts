import type { Context } from '../../agents/context.ts';
import { aboutTeam, type NewEntry, record } from '../../store/journal.ts';
import { refuseIfReverting } from '../../store/reverts.ts';
import type { Team } from '../../store/schema.ts';
import { getTeam } from '../../store/teams.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { contains, git, resolveCommit } from '../../system/git.ts';
import { listSome, oneLine, plural, present } from '../../system/text.ts';
import { awaitsApproval } from '../tasks/findings.ts';
import { isSettled } from '../tasks/graph.ts';
import { readTeam } from '../tasks/snapshot.ts';
import { operateOnTeam } from '../team/operate.ts';
import { teamRef } from '../workspace/layout.ts';
import { commitsBetween } from '../workspace/merge.ts';
import { squashedInto, withOriginals } from '../workspace/signing.ts';
import { advance, CutShort, type Outcome, recoverMoves } from './advance/advance.ts';
import { withdraw } from './base/follow.ts';
import { describePulled } from './base/meet.ts';
import { describeReworded } from './base/reworded.ts';
import { takeBack } from './base/take-back.ts';
import { watchBase } from './base/watch.ts';
import { deleteMerged, type Merged } from './delete-merged.ts';
import { type GateOptions, type Passed, passGate } from './merge-gate.ts';
import { mergedBefore } from './prune/afterwards.ts';
import { landable } from './rebase.ts';
import { finishRevert } from './revert/step.ts';
import { squashWork } from './squash.ts';
import { baseTip } from './survey.ts';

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
  const tip = squashes ? await squashWork(ctx, snapshot, passed, gained) : await landable(team, passed);
  const commits = squashes ? Number(tip !== base) : gained.length;
  if (tip !== base) {
    // On a host that stands in for the person's, the branch may be behind `base`, or missing.
    const from = await resolveCommit(team.repo, `refs/heads/${branch}`);
    if ((await baseTip(team)) !== base || (from !== null && !(await contains(team.repo, tip, from))))
      throw new DroverError('refused', `${branch} has commits that the work was not combined with.`, 'Run this again.');
    await advance(team, branch, from ?? '', tip);
    // By this ref the watch on the checkout knows that the change is drover's own.
    if (squashes || passed.rebases) await git(team.repo, ['update-ref', teamRef(team.name, 'result'), tip]);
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
    // An archived team cannot be resumed.
    next:
      team.status === 'running' && ended
        ? [`drover swarm ${left.length > 0 ? 'shutdown' : 'archive'} ${team.name}`]
        : [],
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
