import type { Context } from '../../agents/context.ts';
import { findAgent } from '../../store/agents.ts';
import { aboutTeam, type NewEntry, record } from '../../store/journal.ts';
import { addMessage, PERSON, WATCHDOG, withdrawMessages } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import type { Attempt, Db, Task, TaskStatus, Team } from '../../store/schema.ts';
import type { Approval } from '../../store/tables/checks.ts';
import type { Revert } from '../../store/tables/reverts.ts';
import { addTasks, getTask, type NewTask, openAttempts } from '../../store/tasks.ts';
import { changeSettings, getTeam, reopenTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { oneLine, plainText } from '../../system/text.ts';
import { approvalOfWaiver } from './findings.ts';
import { tellLeader } from './prompts.ts';
import { afterRevert, entryOf } from './reverted.ts';

// The only writer of a task's status and an attempt's phase.

export type TaskEvent =
  | { kind: 'claimed'; worker: string }
  /** `resumed`: the earlier attempt's work is still in the worker's folder, so there is no branch to bring in. */
  | { kind: 'started'; startCommit: string; resumed: boolean }
  | { kind: 'handed-in'; work: Pick<Task, 'commit' | 'commits' | 'summary'> & Partial<Pick<Task, 'declared'>> }
  /** `commit` becomes the team's accepted work. `gates` is what each gate found, for the journal. */
  | { kind: 'accepted'; commit: string; gates: unknown[] }
  | { kind: 'rejected'; why: string; advice: string; gates: unknown[] }
  | Loss
  /** A person approves what an agent decided. */
  | { kind: 'approved' }
  /** A person has taken it, or one that it built on, out of the accepted work. */
  | { kind: 'reverted'; revert: Revert }
  /** `by` is the agent that asks, or null for a person. */
  | { kind: 'retried'; by: string | null; note?: string | undefined }
  /** The unfinished work is safe, on `branch` if there was any. */
  | { kind: 'saved'; branch: string | null }
  /** The worker's host is silent, so the attempt ends with its work not saved yet. */
  | { kind: 'abandoned' }
  /** The task's source, such as Beads, has changed it. */
  | { kind: 'followed'; changes: Partial<Task>; entry?: NewEntry | undefined };

/** The task is set aside or put back in the pool, and its worker, if it has one, loses it. */
export interface Loss {
  kind: 'released' | 'blocked' | 'skipped';
  reason: string;
  /** Wake the worker to say so, for one that may still be at it. */
  tellWorker?: boolean | undefined;
  /** The attempt does not count towards the task's limit. */
  refund?: boolean;
  /** Set when an agent skips it. */
  approval?: Approval | null;
  gates?: unknown[];
}

/** A task's state is its attempt's phase while a worker has it, and otherwise its status. */
type State = TaskStatus | Attempt['phase'];

const HELD: State[] = ['preparing', 'working', 'verifying'];

/** The states in which each event may happen, and the status and phase that it leads to. */
const TABLE: Record<TaskEvent['kind'], { from: State[]; status?: TaskStatus; phase?: Attempt['phase'] }> = {
  claimed: { from: ['open'], phase: 'preparing' },
  started: { from: ['preparing'], status: 'in_progress', phase: 'working' },
  'handed-in': { from: ['working'], status: 'verifying', phase: 'verifying' },
  accepted: { from: ['verifying'], status: 'done', phase: 'ended' },
  rejected: { from: ['verifying'], status: 'in_progress', phase: 'working' },
  released: { from: HELD, status: 'open', phase: 'releasing' },
  blocked: { from: [...HELD, 'open', 'blocked'], status: 'blocked', phase: 'releasing' },
  skipped: { from: [...HELD, 'open', 'blocked'], status: 'skipped', phase: 'releasing' },
  approved: { from: ['done', 'skipped'] },
  reverted: { from: ['done', 'skipped'], status: 'open' },
  retried: { from: ['open', 'preparing', 'blocked', 'skipped'], status: 'open' },
  saved: { from: ['releasing'], phase: 'ended' },
  abandoned: { from: ['releasing'], phase: 'ended' },
  followed: { from: ['open', 'in_progress', 'blocked', 'skipped', 'done'] },
};

const NO_WORK = { commit: null, commits: [], summary: null, declared: null };

/**
 * Moves a task on, with its attempt, its journal entry, its mail and the team's report, in one transaction. False, with
 * nothing changed, if the table does not allow the event now. Given an attempt in place of the task, it is also false
 * if that attempt has moved on since it was read.
 */
export function apply(ctx: Context, db: Db, subject: Task | Attempt, event: TaskEvent): Promise<boolean> {
  return atomically(db, async (tx) => {
    const seen = 'phase' in subject ? subject : null;
    const team = await getTeam(tx, subject.team);
    const task = await getTask(tx, team.name, 'phase' in subject ? subject.task : subject.id);
    const open = (await openAttempts(tx, { team: team.name, task: task.id }))[0];
    if (seen && (seen.id !== open?.id || seen.phase !== open.phase || seen.rejections !== open.rejections))
      return false;
    // A task whose work is being saved can be retried or set aside meanwhile, but not claimed.
    const attempt = seen || open?.phase !== 'releasing' || event.kind === 'claimed' ? open : undefined;
    const { from, status = task.status, phase } = TABLE[event.kind];
    if (!from.includes(attempt?.phase ?? task.status)) return false;

    const effects = await effectsOf(ctx, tx, { team, task, attempt }, event);
    const changes = { status, ...effects.task };
    await tx.updateTable('tasks').set(changes).where('team', '=', team.name).where('id', '=', task.id).execute();
    if (attempt && phase) {
      const next = { phase, endedAt: phase === 'ended' ? Date.now() : null, ...effects.attempt };
      await tx.updateTable('attempts').set(next).where('id', '=', attempt.id).execute();
      await updateMail(tx, { ...attempt, ...next }, effects.mail);
    }
    if (effects.entry) {
      const detail = { task: task.id, ...effects.entry.detail };
      await record(tx, aboutTeam(team, phase && attempt?.agent), { ...effects.entry, detail });
    }
    // A shutdown releases every task, and nothing would write the report again after it.
    const windingDown = team.status !== 'running' && ['released', 'saved', 'abandoned'].includes(event.kind);
    const sameStatus = event.kind === 'followed' && changes.status === task.status;
    if (team.verdict !== null && !windingDown && !sameStatus) await reopenTeam(tx, team.name);
    return true;
  });
}

/** The journal entry for a hand-in that a gate has sent back. */
export function rejectionEntry({ id }: Task, why: string, gates: unknown[]): NewEntry {
  return { event: 'task-rejected', text: `task ${id} went back: ${why}`, detail: { task: id, gates } };
}

/** Adds tasks to a team that exists already. `describe` gives each one's journal entry. */
export async function addToTeam(
  tx: Db,
  team: Team,
  tasks: readonly NewTask[],
  describe?: (task: NewTask) => string,
): Promise<void> {
  if (tasks.length === 0) return;
  await addTasks(tx, team.name, tasks);
  for (const text of describe ? tasks.map(describe) : [])
    await record(tx, aboutTeam(team), { event: 'task-added', text });
  await reopenTeam(tx, team.name);
}

interface Current {
  team: Team;
  task: Task;
  attempt: Attempt | undefined;
}

/** What an event changes beside the table's status and phase. `mail` goes to the worker. */
interface Effects {
  task?: Partial<Task>;
  attempt?: Partial<Omit<Attempt, 'id'>>;
  entry?: NewEntry | undefined;
  mail?: string | undefined;
}

async function effectsOf(ctx: Context, tx: Db, current: Current, event: TaskEvent): Promise<Effects> {
  const { team, task, attempt } = current;
  switch (event.kind) {
    case 'claimed': {
      const row = { team: team.name, task: task.id, agent: event.worker, rejections: 0, excusedMs: 0 };
      await tx
        .insertInto('attempts')
        .values({ ...row, phase: 'preparing', startedAt: Date.now() })
        .execute();
      return { task: { attempts: task.attempts + 1 } };
    }
    case 'started':
      return {
        task: { assignee: attempt?.agent ?? null, saved: event.resumed ? null : task.saved },
        attempt: { startCommit: event.startCommit },
        entry: { event: 'task-started', text: `task ${task.id}: ${task.title}` },
      };
    case 'handed-in':
      return {
        task: { ...event.work, review: null },
        entry: { event: 'task-verifying', text: `task ${task.id} was handed in` },
      };
    case 'accepted': {
      const approval = approvalOfWaiver(task);
      const said = task.summary ? `: ${oneLine(task.summary, 200)}` : '';
      const text = `task ${task.id} is done${approval ? ', and its change to the tests awaits approval' : ''}${said}`;
      await updateTeam(tx, team.name, { accepted: event.commit });
      await tellLeader(tx, team.name, { sender: task.assignee ?? WATCHDOG, type: 'complete', text, filed: true });
      return {
        task: { reason: null, saved: null, approval },
        attempt: { outcome: 'done' },
        entry: { event: 'task-done', text, detail: { commit: task.commit, gates: event.gates } },
      };
    }
    case 'rejected':
      return {
        task: NO_WORK,
        attempt: { rejections: (attempt?.rejections ?? 0) + 1 },
        entry: rejectionEntry(task, event.why, event.gates),
        mail: `Task ${task.id} was not accepted: ${event.why}.\n\n${event.advice}`,
      };
    case 'released':
    case 'blocked':
    case 'skipped':
      return effectsOfLoss(ctx, tx, current, event);
    case 'approved':
      return {
        task: { approval: task.approval && { ...task.approval, approvedAt: Date.now() } },
        entry: { event: 'task-approved', text: `${PERSON} approved task ${task.id}` },
      };
    case 'reverted':
      await renewBudget(tx, team, task);
      return { task: { ...NO_WORK, ...afterRevert(task, event.revert) }, entry: entryOf(event.revert) };
    case 'retried':
      if (!event.by) await renewBudget(tx, team, task);
      return {
        // Only a person renews the attempts, or a leader could loop all night.
        task: {
          note: event.note ? plainText(event.note) : task.note,
          attempts: event.by ? task.attempts : 0,
          approval: null,
        },
        entry: {
          event: 'task-retried',
          text: `${event.by ?? PERSON} retried task ${task.id}${event.note ? `: ${oneLine(event.note, 300)}` : ''}`,
        },
      };
    case 'saved':
      return { task: { saved: event.branch ?? task.saved } };
    case 'abandoned':
      return { attempt: { outcome: attempt?.startCommit ? 'abandoned' : 'released' } };
    case 'followed':
      return { task: event.changes, entry: event.entry };
  }
}

/** A task that a person has asked for again gets its whole budget again. */
async function renewBudget(tx: Db, { name, settings }: Team, { id }: Task): Promise<void> {
  if (settings.taskBudget) await changeSettings(tx, name, { renewedAt: { ...settings.renewedAt, [id]: Date.now() } });
}

async function effectsOfLoss(ctx: Context, tx: Db, { team, task, attempt }: Current, loss: Loss): Promise<Effects> {
  const attempts = task.attempts - (loss.refund ? 1 : 0);
  const spent = loss.kind === 'released' && attempts >= ctx.config.limits.taskAttempts;
  const kind = spent ? 'blocked' : loss.kind;
  const why = attempt ? await redact(tx, aboutTeam(team, attempt.agent), loss.reason) : loss.reason;
  const reason = spent ? `${why}; that was attempt ${attempts}, its last` : why;
  const notice = `Task ${task.id} is no longer yours: ${reason}. Your work on it is being saved. Change nothing more, and end your turn.`;
  return {
    task: { ...NO_WORK, reason, attempts, approval: loss.approval ?? null, ...(spent && { status: 'blocked' }) },
    attempt: { outcome: loss.kind },
    entry: {
      event: `task-${kind}`,
      text: `task ${task.id} is ${kind === 'released' ? 'back in the pool' : kind}: ${reason}`,
      alert: kind === 'blocked' && attempt !== undefined,
      detail: { gates: loss.gates },
    },
    mail: loss.tellWorker ? notice : undefined,
  };
}

/** Withdraws the worker's unread mail that the attempt's new phase has made stale, and sends it `text`. */
async function updateMail(tx: Db, { id, agent, phase }: Attempt, text: string | undefined): Promise<void> {
  const over = phase === 'releasing' || phase === 'ended';
  // After a hand-in, the task's own text would make the worker begin it again.
  const isStale = (type: string): boolean => over || (phase === 'verifying' && type === 'task');
  await withdrawMessages(tx, agent, ({ attempt, type }) => attempt === id && isStale(type));
  const worker = text && (await findAgent(tx, agent));
  if (!worker) return;
  await addMessage(tx, worker, {
    sender: WATCHDOG,
    text,
    ...(over ? { type: 'notice' } : { type: 'task', attempt: id }),
  });
}
