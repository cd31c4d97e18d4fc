import type { Context } from '../../../agents/context.ts';
import type { Task } from '../../../store/schema.ts';
import { listTasks } from '../../../store/tasks.ts';
import { contains, git, tryGit } from '../../../system/git.ts';
import { listSome } from '../../../system/text.ts';
import { AGAIN, checkClaim, refusal } from '../claim.ts';
import type { Assignment, Work } from '../contract.ts';
import { commitsBetween } from '../merge.ts';
import { changedFiles, listNested } from '../nested.ts';
import { enter, rootOf } from '../place.ts';
import { publishBranch } from './branches.ts';
import { readState } from './git-state.ts';
import { checkNested, checkPointers } from './pointers.ts';
import { findUnsettled } from './unsettled.ts';

const LISTED_FILES = 20;

/** The commits are judged in the owner's repository, since a clone can be made to tell any history. */
export async function takeOut(ctx: Context, { team, task, worker }: Assignment, noChanges: boolean): Promise<Work> {
  const place = await enter(ctx, team, rootOf(worker));
  const [state, nested] = await Promise.all([readState(place), listNested(place)]);
  const unsettled = await findUnsettled(team, place, state, worker.name);
  if (unsettled) throw refusal(unsettled.why, unsettled.remedy, `Then ${AGAIN}`);
  const dirty = await changedFiles(place, nested);
  await checkNested(nested, dirty);
  if (dirty.length > 0) {
    throw refusal(
      `these files are not committed: ${listSome(dirty, LISTED_FILES)}`,
      `Commit them with \`git add -A\` and \`git commit\`, or delete those that do not belong, then ${AGAIN}`,
    );
  }
  if (state.operation === 'merge')
    throw refusal('a merge is still to be committed.', `Run \`git commit --no-edit\`, then ${AGAIN}`);

  const { head } = await publishBranch(team, place, worker.name);
  const marked = await filesWithConflictMarkers(team.repo, team.accepted, head);
  if (marked.length > 0) {
    throw refusal(
      `conflict markers were committed in: ${marked.join(', ')}`,
      `Resolve those conflicts and commit, then ${AGAIN}`,
    );
  }
  const work = checkClaim(head, await commitsBetween(team.repo, team.accepted, head), noChanges);
  if (work.commit) await checkPointers(ctx, team, place, head);
  for (const prerequisite of work.commit ? committedPrerequisites(task, await listTasks(ctx.db, team.name)) : []) {
    if (await contains(team.repo, head, prerequisite.commit ?? head)) continue;
    throw refusal(
      `your branch lacks the work of task ${prerequisite.id}, which it builds on.`,
      `Run \`drover task sync\`, check that your work still fits, then ${AGAIN}`,
    );
  }
  return work;
}

/** Only the markers that `task sync` leaves, which end in a commit's id: a project may hold others on purpose. */
async function filesWithConflictMarkers(repo: string, accepted: string, head: string): Promise<string[]> {
  const marker = '^>{7} [0-9a-f]{40}';
  const changed = await git(repo, ['diff', '--name-only', '-z', `-G${marker}`, `${accepted}...${head}`, '--']);
  if (changed === '') return [];
  const files = changed.split('\0').filter(Boolean).slice(0, LISTED_FILES);
  const found = await tryGit(repo, ['--literal-pathspecs', 'grep', '-lEz', marker, head, '--', ...files]);
  return found.stdout.split('\0').flatMap((entry) => entry.slice(head.length + 1) || []);
}

/** The nearest prerequisites that have a commit, looking through those that changed nothing. */
export function committedPrerequisites(task: Task, tasks: readonly Task[]): Task[] {
  const byId = new Map(tasks.map((each) => [each.id, each]));
  const ids = new Set(task.after);
  const found: Task[] = [];
  for (const id of ids) {
    const prerequisite = byId.get(id);
    if (prerequisite?.status === 'done' && prerequisite.commit !== null) found.push(prerequisite);
    else for (const earlier of prerequisite?.after ?? []) ids.add(earlier);
  }
  return found;
}
