import type { Task } from '../../../store/schema.ts';
import type { Revert } from '../../../store/tables/reverts.ts';
import { listSome, present } from '../../../system/text.ts';
import { isSettled } from '../../tasks/graph.ts';
import { reasonOf } from '../../tasks/reverted.ts';
import { isUnstaffed, type TeamSnapshot } from '../../tasks/snapshot.ts';
import { workspaceOf } from '../../workspace/index.ts';
import type { FinalizeReport } from '../report.ts';

/** What became of a task that a person rejected or dropped, and of those that built on it. */
export interface TakenOut {
  team: string;
  id: string;
  as: Revert['as'];
  /** It had been taken out before this command. */
  repeated: boolean;
  /** The tasks whose work was taken out, with the commit that does it. */
  reverted: { id: string; commit: string; commits: string[] }[];
  /** The tasks that were accepted after it, and still stand. */
  kept: string[];
  redo: { id: string; why: string; after: string[] }[];
  /** How verify went on the work that is left. */
  verify: NonNullable<Revert['verify']>;
  /** The verdict of the team's new report, if one was made. */
  ok: boolean | null;
  summary: string | null;
  warnings: string[];
  next: string[];
}

export function describeOutcome(
  { team, tasks, members }: TeamSnapshot,
  revert: Revert,
  {
    report: last,
    warnings,
    repeated,
  }: { report: FinalizeReport | null; warnings: readonly string[]; repeated: boolean },
): TakenOut {
  const { name, status, settings } = team;
  const { task: id, as, at } = revert;
  // Asked again later, it says how things stand by then.
  const statusOf = (task: string): Task['status'] | undefined => tasks.find((each) => each.id === task)?.status;
  const kept = revert.kept?.filter((task) => statusOf(task) === 'done') ?? [];
  const verify = repeated ? 'not_run' : (revert.verify ?? 'not_run');
  const report = repeated && !team.verdict ? null : last;
  const reverts = settings.reverted?.filter((each) => each.at === at && each.cause === id) ?? [];
  const redo = reverts
    .filter((each) => each.as !== 'dropped' && !['done', 'skipped'].includes(statusOf(each.task) ?? ''))
    .map((each) => ({
      id: each.task,
      why: reasonOf(each),
      after: tasks.find((task) => task.id === each.task)?.after ?? [],
    }));
  const reverted = reverts.flatMap(({ task, revert, commits }) =>
    revert && commits.length > 0 ? { id: task, commit: revert, commits } : [],
  );
  const begun = tasks.some((task) => task.id === id && task.assignee !== null);
  const isRedone = (task: Task): boolean => redo.some((each) => each.id === task.id);
  const freed = tasks.filter((task) => task.after.includes(id) && !isSettled(task) && !isRedone(task));
  const ways = {
    creating: null,
    running: `drover swarm ${isUnstaffed(members) ? 'resume' : 'wait'} ${name}`,
    shutdown: `drover swarm resume ${name}`,
    archived: null,
  };
  return {
    team: name,
    id,
    as,
    repeated,
    reverted,
    kept,
    redo,
    verify,
    ok: report?.ok ?? null,
    summary: report?.summary ?? null,
    warnings: present([
      ...warnings,
      verify === 'fail' && 'Verify fails on the work that is left, and no later task is to blame.',
      as === 'dropped' &&
        status !== 'archived' &&
        freed.length > 0 &&
        `These come after it, and go ahead without it unless you drop them too: ${listSome(freed.map((task) => task.id))}.`,
      redo.length > 0 && status === 'archived' && 'The team is archived, so nobody will do what is to be redone.',
      !workspaceOf(team).isolated &&
        begun &&
        reverted.length === 0 &&
        `Any commits that were made for it, and not handed in, are still on ${team.baseBranch}.`,
      reverted.length > 0 &&
        settings.pullRequest?.url &&
        !settings.pullRequest.ended &&
        settings.pullRequest.commit !== team.accepted &&
        `The pull request has the reverted work until it is updated: drover swarm pr ${name}`,
    ]),
    next: redo.length > 0 ? present([ways[status]]) : (report?.next ?? []),
  };
}
