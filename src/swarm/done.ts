import { checkFence } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { aboutTeam, record } from '../store/journal.ts';
import { withdrawMessages } from '../store/messages.ts';
import type { Attempt, Task } from '../store/schema.ts';
import { getTask, listAttempts, listTasks, updateAttempt, updateTask } from '../store/tasks.ts';
import { atomically } from '../store/transaction.ts';
import { DroverError } from '../system/errors.ts';
import { contains, currentBranch, git, resolveCommit, tryGit, uncommittedFiles } from '../system/git.ts';
import { listSome, plainText, plural } from '../system/text.ts';
import { accept, combine, type HandIn } from './accept.ts';
import { committedPrerequisites } from './graph.ts';
import { pushCommits } from './hosts/exchange.ts';
import { commitsBetween } from './merge.ts';
import { type Assignment, localAssignment, scopedTeam, type TaskScope } from './scope.ts';

export interface DoneOptions {
  summary?: string | undefined;
  noChanges?: boolean | undefined;
}

const AGAIN = 'run again: drover task done --summary "what you did"';
const LISTED_FILES = 20;

/** Hands a task in, and returns it as `done` or `verifying`. Doing so twice is harmless. */
export async function finishTask(ctx: Context, scope: TaskScope, options: DoneOptions): Promise<Task> {
  // Another task can be accepted while this one is checked, and then it is checked again.
  for (;;) {
    const repeated = await alreadyHandedIn(ctx, scope);
    if (repeated) return repeated;
    const assignment = await localAssignment(ctx, scope, options.noChanges);
    const { team, task } = assignment;
    const tasks = await listTasks(ctx.db, team.name);
    const work =
      team.settings.isolation === 'shared'
        ? await sharedWork(assignment, tasks, await listAttempts(ctx.db, team.name), options)
        : await worktreeWork(assignment, tasks, options);
    const handIn = { ...work, summary: options.summary ? plainText(options.summary) : null };
    if (!(await submit(ctx, assignment, handIn))) continue;
    await wakeWatchdog(ctx);
    return getTask(ctx.db, team.name, task.id);
  }
}

async function alreadyHandedIn(ctx: Context, scope: TaskScope): Promise<Task | null> {
  const caller = await checkFence(ctx.db, ctx.caller);
  const team = await scopedTeam(ctx, scope.team);
  const own = (await listAttempts(ctx.db, team.name)).filter(
    ({ agent, startCommit }) => agent === caller?.name && startCommit,
  );
  const id = scope.id ?? own.at(-1)?.task;
  const task = id === undefined ? null : await getTask(ctx.db, team.name, id);
  const handedIn = task?.status === 'done' || task?.status === 'verifying';
  return handedIn && (!caller || task.assignee === caller.name) ? task : null;
}

async function submit(ctx: Context, assignment: Assignment, handIn: HandIn): Promise<boolean> {
  const { team, task, attempt, worker } = assignment;
  const combined = await combine(team, attempt, handIn.commit);
  if (combined.conflicts) {
    throw refusal(
      `it conflicts with work that is already accepted, in: ${combined.conflicts.join(', ')}`,
      `Run \`drover task sync\`, resolve the conflicts and commit, then ${AGAIN}`,
    );
  }
  const { isolation, verify, verifyCommand } = team.settings;
  const verifying =
    handIn.commit && isolation === 'worktree' && verify === 'each' && verifyCommand && team.baseline !== 'fail';
  await pushCommits(ctx, team, handIn.commit, verifying ? null : combined.commit);
  return atomically(ctx.db, async (tx) => {
    await checkFence(tx, ctx.caller);
    if (!verifying) return accept(ctx, tx, assignment, handIn, combined.commit);
    if (!(await updateAttempt(tx, attempt, { phase: 'verifying' }))) return false;
    await updateTask(tx, team.name, task.id, { ...handIn, status: 'verifying' });
    // Typed now, the task would be begun again just as the worker is given its next.
    await withdrawMessages(tx, worker.name, (message) => message.attempt === attempt.id && message.type === 'task');
    await record(tx, aboutTeam(team, worker.name), {
      event: 'task-verifying',
      text: `task ${task.id} was handed in`,
      detail: { task: task.id },
    });
    return true;
  });
}

type Work = Omit<HandIn, 'summary'>;

async function worktreeWork({ team, task, worker }: Assignment, tasks: Task[], options: DoneOptions): Promise<Work> {
  const worktree = worker.spec.cwd;
  const dirty = await uncommittedFiles(worktree);
  if (dirty.length > 0) {
    throw refusal(
      `these files are not committed: ${listSome(dirty, LISTED_FILES)}`,
      `Commit them with \`git add -A\` and \`git commit\`, or delete those that do not belong, then ${AGAIN}`,
    );
  }
  if (await resolveCommit(worktree, 'MERGE_HEAD'))
    throw refusal('a merge is still to be committed.', `Run \`git commit --no-edit\`, then ${AGAIN}`);

  const head = await git(worktree, ['rev-parse', 'HEAD']);
  const marked = await filesWithConflictMarkers(worktree, team.accepted, head);
  if (marked.length > 0) {
    throw refusal(
      `conflict markers were committed in: ${marked.join(', ')}`,
      `Resolve those conflicts and commit, then ${AGAIN}`,
    );
  }
  const work = checkClaim(head, await commitsBetween(worktree, team.accepted, head), options);
  for (const prerequisite of work.commit ? committedPrerequisites(task, tasks) : []) {
    if (await contains(worktree, head, prerequisite.commit ?? head)) continue;
    throw refusal(
      `your branch lacks the work of task ${prerequisite.id}, which it builds on.`,
      `Run \`drover task sync\`, check that your work still fits, then ${AGAIN}`,
    );
  }
  return work;
}

/** Only the markers that `task sync` leaves, which end in a commit's id: a project may hold others on purpose. */
async function filesWithConflictMarkers(worktree: string, accepted: string, head: string): Promise<string[]> {
  const marker = '^>{7} [0-9a-f]{40}';
  const changed = await git(worktree, ['diff', '--name-only', '-z', `-G${marker}`, `${accepted}...${head}`, '--']);
  if (changed === '') return [];
  const files = changed.split('\0').filter(Boolean).slice(0, LISTED_FILES);
  const found = await tryGit(worktree, ['--literal-pathspecs', 'grep', '-lEz', marker, '--', ...files]);
  return found.stdout.split('\0').filter(Boolean);
}

/** On a shared branch, a task's commits are those that the reflog gives to each of its workers while they had it. */
async function sharedWork(
  { team, attempt }: Assignment,
  tasks: Task[],
  history: Attempt[],
  options: DoneOptions,
): Promise<Work> {
  const branch = await currentBranch(team.repo);
  if (branch !== team.baseBranch) {
    throw refusal(
      `the checkout is on ${branch ?? 'no branch'}, and the team works on ${team.baseBranch}.`,
      'Do not switch it yourself. Run: drover task block --reason "the checkout has left the base branch"',
    );
  }
  // Read before the reflog, or a commit that another worker makes meanwhile would seem to have no maker.
  const head = await git(team.repo, ['rev-parse', 'HEAD']);
  const makers = new Map<string, string>();
  // Newest first, so the entry that made a commit is the one that stays.
  for (const line of (await git(team.repo, ['reflog', '--format=%H %gs', 'HEAD'])).split('\n')) {
    const [commit = '', action = ''] = line.split(/[ :]/);
    makers.set(commit, action);
  }
  const claimed = new Set(tasks.flatMap(({ commits }) => commits));
  const begun = history.filter(({ startCommit }) => startCommit !== null);
  const [own, disputed] = [new Set<string>(), new Set<string>()];
  for (const each of begun.filter(({ task }) => task === attempt.task)) {
    const next = begun.find(({ agent, id }) => agent === each.agent && id > each.id);
    for (const commit of await commitsBetween(team.repo, each.startCommit ?? head, next?.startCommit ?? head)) {
      const maker = makers.get(commit) ?? '';
      // A program that hides variables from its shell leaves no name in the reflog.
      const unsigned = each.id === attempt.id && !options.noChanges && !maker.startsWith(`${team.name}-`);
      if (!claimed.has(commit) && (maker === each.agent || unsigned)) own.add(commit);
      else if (unsigned && isSpare(commit, tasks)) disputed.add(commit);
    }
  }
  const counted = own.size > 0 ? own : disputed;
  const commits = (await commitsBetween(team.repo, team.baseCommit, head)).filter((commit) => counted.has(commit));
  return checkClaim(commits.at(-1) ?? null, commits, options);
}

/**
 * The first task to be handed in takes every unsigned commit made meanwhile, another worker's too. They may count
 * again, but never for more tasks than there are commits.
 */
function isSpare(commit: string, tasks: readonly Task[]): boolean {
  const holders = tasks.filter(({ commits }) => commits.includes(commit));
  return holders.some(({ commits }) => commits.length > holders.length);
}

function checkClaim(head: string | null, commits: string[], { noChanges }: DoneOptions): Work {
  if (noChanges && commits.length > 0) {
    throw refusal(
      `you said --no-changes, but you have made ${plural(commits.length, 'commit')}.`,
      `Leave that flag out, and ${AGAIN}`,
    );
  }
  if (!noChanges && commits.length === 0) {
    throw refusal(
      'you have committed nothing for it.',
      `Do the work and commit it, then ${AGAIN}`,
      'If it truly needs no change, run: drover task done --no-changes --summary "why not"',
    );
  }
  return { commit: noChanges ? null : head, commits };
}

function refusal(why: string, ...hints: string[]): DroverError {
  return new DroverError('refused', `the task is not done: ${why}`, ...hints);
}
