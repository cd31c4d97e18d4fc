import type { Context } from '../../agents/context.ts';
import { isDropped } from '../../store/reverts.ts';
import type { Db, Task, Team } from '../../store/schema.ts';
import { getTask, listTasks } from '../../store/tasks.ts';
import { assignsTasks, getTeam, planApproval } from '../../store/teams.ts';
import { digestOf } from '../../system/digest.ts';
import { DroverError } from '../../system/errors.ts';
import { listSome, plural, present } from '../../system/text.ts';
import { awaitsApproval } from '../tasks/findings.ts';
import { isSettled } from '../tasks/graph.ts';
import { addTask } from '../team/edit-tasks.ts';
import { approvePlan, replan } from '../team/plan-approval.ts';
import { retryTask, skipTask } from '../team/planning.ts';
import { approveTasks } from './approve.ts';
import { mergeWorktrees } from './merge-worktrees.ts';
import type { TakenOut } from './revert/outcome.ts';
import { dropTask, rejectTask } from './revert/request.ts';

// What a person decides in a review, at a terminal or on the dashboard. Each decision is about what was shown to them.

export const TASK_VERBS = ['approve', 'reject', 'retry', 'skip', 'drop'] as const;
export const TEAM_VERBS = ['add', 'replan', 'approve-plan', 'merge', 'squash'] as const;
export type TaskVerb = (typeof TASK_VERBS)[number];
export type TeamVerb = (typeof TEAM_VERBS)[number];

export interface Decision {
  verb: TaskVerb | TeamVerb;
  team: string;
  task?: string | undefined;
  /** As it was shown: the task's commit, or the team's accepted work. */
  commit: string | null;
  /** The rest of what was shown, which can change while the commit does not: the task's state, or the plan. */
  version?: string | undefined;
  /** A note, a reason, or a new task's description. */
  note?: string | undefined;
  title?: string | undefined;
}

export function versionOfTask({ status, commit, attempts, reason, approval, findings }: Task): string {
  return digestOf([status, commit, attempts, reason, approval, findings?.waived]).slice(0, 12);
}

export function versionOfPlan(tasks: readonly Task[]): string {
  const asked = tasks.map(({ id, title, description, after, terms, status }) => [
    id,
    title,
    description,
    after,
    terms,
    status,
  ]);
  return digestOf(asked).slice(0, 12);
}

export function offersPlan(team: Team): boolean {
  return team.status === 'running' && planApproval(team) === 'awaited';
}

/** What makes sense for the task as it stands. */
export function verbsForTask(team: Team, task: Task): TaskVerb[] {
  if (!assignsTasks(team) || isDropped(team, task)) return [];
  const open = team.status !== 'archived';
  // A merge's lines are mixed with the commits that it brought in, and a pruned team has no refs to revert with.
  const canRevert = !(task.status === 'done' && task.terms?.brings) && !team.settings.pruned;
  const offered: Record<TaskVerb, boolean> = {
    approve: open && awaitsApproval(task),
    reject: open && canRevert && (task.status === 'done' || awaitsApproval(task)),
    retry: open && (task.status === 'blocked' || task.status === 'skipped') && !awaitsApproval(task),
    skip: open && !isSettled(task),
    drop: canRevert && task.status === 'done',
  };
  return TASK_VERBS.filter((verb) => offered[verb]);
}

export function verbsForTeam(team: Team, mergeable: boolean): TeamVerb[] {
  if (!assignsTasks(team)) return [];
  const plan = offersPlan(team);
  const offered = {
    add: team.status !== 'archived',
    replan: plan,
    'approve-plan': plan,
    merge: mergeable,
    squash: mergeable,
  };
  return TEAM_VERBS.filter((verb) => offered[verb]);
}

export async function refuseIfChanged(db: Db, { verb, team, task: id, commit, version }: Decision): Promise<void> {
  const changed = (what: string): DroverError =>
    new DroverError('refused', `${what} has changed since it was shown, so nothing was done.`, 'Look at it again.');
  if (id !== undefined) {
    const task = await getTask(db, team, id);
    if (task.commit !== commit || (version ?? versionOfTask(task)) !== versionOfTask(task)) throw changed(`task ${id}`);
  } else if (verb === 'approve-plan' || verb === 'replan') {
    if (version === undefined) throw new DroverError('usage', 'give the version of the plan that was shown.');
    if (version !== versionOfPlan(await listTasks(db, team))) throw changed(`the plan of team ${team}`);
  } else if ((await getTeam(db, team)).accepted !== commit) throw changed(`the work of team ${team}`);
}

/** Carries out a person's decision, and says what came of it. `tell` hears why it takes a while. */
export async function decide(person: Context, decision: Decision, tell: (text: string) => void): Promise<string> {
  const { verb, team, task: id, commit, note = '', title = '' } = decision;
  // Once now, since the operation may have to wait its turn, and again with its write.
  await refuseIfChanged(person.db, decision);
  const ctx = person.provided((tx) => refuseIfChanged(tx, decision));
  const say = (...sentences: (string | false | null | undefined)[]): string => present(sentences).join(' ');
  switch (verb) {
    case 'approve':
      await approveTasks(ctx, team, [id ?? '']);
      return `Task ${id} is approved.`;
    case 'reject':
      return describeTakenOut(await rejectTask(ctx, { team, id }, { note, commit }));
    case 'drop':
      return describeTakenOut(await dropTask(ctx, { team, id }, { reason: note, commit }));
    case 'retry':
      return say(`Task ${id} is open again.`, (await retryTask(ctx, { team, id }, note.trim() || undefined)).warning);
    case 'skip':
      return `Task ${(await skipTask(ctx, { team, id }, note)).id} is skipped.`;
    case 'add': {
      const { task, warning } = await addTask(ctx, team, { title, description: note });
      return say(`Task ${task.id} is added.`, warning);
    }
    case 'approve-plan':
      return say('The plan is approved.', (await approvePlan(ctx, team)).warning);
    case 'replan':
      await replan(ctx, team, note);
      return 'The plan is sent back. You are told when the leader has changed it.';
    case 'merge':
    case 'squash': {
      const merged = await mergeWorktrees(ctx, team, { delete: true, squash: verb === 'squash', tell });
      const { commits, base, commit: tip, kept, warnings } = merged;
      return say(
        commits > 0
          ? `Merged ${plural(commits, 'commit')} into ${base}. It is now at ${tip.slice(0, 10)}.`
          : `${base} has it all already.`,
        ...warnings,
        ...kept.map(({ what, why }) => `Kept ${what}: ${why}.`),
      );
    }
  }
}

function describeTakenOut({ id, as, redo, verify, warnings }: TakenOut): string {
  const others = redo.map((each) => each.id).filter((each) => each !== id);
  return present([
    `Task ${id} is ${as}.`,
    others.length > 0 && `These built on it, and are to be redone: ${listSome(others)}.`,
    verify === 'pass' && 'Verify passes on the work that is left.',
    ...warnings,
  ]).join(' ');
}
