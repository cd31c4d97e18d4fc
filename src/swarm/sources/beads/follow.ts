import type { Context } from '../../../agents/context.ts';
import { getAgent } from '../../../store/agents.ts';
import { aboutTeam, type NewEntry, record } from '../../../store/journal.ts';
import { addMessage, pendingMessages, WATCHDOG } from '../../../store/messages.ts';
import { lastRevert } from '../../../store/reverts.ts';
import type { Db, Mirror, Task } from '../../../store/schema.ts';
import { getTask, listTasks, openAttempts, updateTask } from '../../../store/tasks.ts';
import { getTeam, reopenTeam, updateTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError, describeError, messageOf } from '../../../system/errors.ts';
import { oneLine } from '../../../system/text.ts';
import { finishTask } from '../../gates/done.ts';
import { addToTeam, apply } from '../../tasks/apply.ts';
import { type Bd, type Bead, type EpicTeam, ownNames, withTracker } from './bd.ts';
import { closeReason, compare, type Step } from './compare.ts';
import { type Epic, type EpicTask, fetchEpic } from './epic.ts';
import { asNewTask } from './start.ts';

interface Errand {
  task: Task;
  bead: Bead;
  step: Step;
}

/** Reads the epic once, takes in what has changed there, and tells bd what has changed here. A failure is recorded. */
export async function followEpic(ctx: Context, team: EpicTeam): Promise<void> {
  const failures: unknown[] = [];
  const note = (error: unknown): void => {
    // One bead that bd refuses must not hold back the others, but a bd that hangs would hang for each.
    if (error instanceof DroverError && error.kind === 'timeout') throw error;
    failures.push(error);
  };
  try {
    const { epic, errands } = await withTracker(ctx, team, async (bd) => {
      const before = await listTasks(ctx.db, team.name);
      const reader = { ours: await ownNames(ctx.db, team), known: new Set(before.map(({ id }) => id)) };
      const epic = await fetchEpic(bd, team.source.epic, reader);
      return { epic, errands: await atomically(ctx.db, (tx) => takeIn(ctx, tx, team, epic, before)) };
    });
    const staleAt = performance.now() + ctx.config.timings.beadsPoll;
    for (const errand of errands) {
      await (errand.step.kind === 'hand-in' ? handIn : tellTracker)(ctx, team, errand).catch(note);
      // Writes are slow, and one made on an old listing could undo a person's change. The rest wait for the next.
      if (team.status === 'running' && performance.now() > staleAt) break;
    }
    for (const id of epic.closable) {
      await withTracker(ctx, team, (bd) => bd.close(id, 'All its tasks are closed')).catch(note);
    }
  } catch (error) {
    failures.push(error);
  }
  await recordTrouble(ctx, team.name, failures.length > 0 ? messageOf(failures[0]) : null);
}

/** Makes the store's side of each step, and returns the steps that are left. */
async function takeIn(ctx: Context, tx: Db, team: EpicTeam, epic: Epic, before: readonly Task[]): Promise<Errand[]> {
  const tasks = await listTasks(tx, team.name);
  const ids = new Set(tasks.map(({ id }) => id));
  const added = epic.tasks.filter(({ id }) => !ids.has(id));
  await addToTeam(tx, team, added.map(asNewTask), ({ id, title }) => `task ${id} was added in bd: ${title}`);

  const beads = new Map(epic.tasks.map((each) => [each.id, each]));
  const earlier = new Map(before.map((task) => [task.id, task]));
  const changing = (await openAttempts(tx, { team: team.name })).filter(({ phase }) => phase !== 'working');
  const errands: Errand[] = [];
  const now = await getTeam(tx, team.name);
  for (const task of tasks) {
    // The listing says nothing about a task that has moved on since it was asked for.
    if (!isUnchanged(task, earlier.get(task.id)) || changing.some((attempt) => attempt.task === task.id)) continue;
    const found = beads.get(task.id);
    if (found) await copyWording(tx, task, found, lastRevert(now, task.id)?.after);
    const step = compare(task, found);
    if (step && !(await changeTask(ctx, tx, team, task, step, found?.bead)) && found) {
      errands.push({ task, bead: found.bead, step });
    }
  }
  return errands;
}

/** `redoneFirst` are the tasks that a redo waits for, of which bd knows nothing. */
async function copyWording(tx: Db, task: Task, found: EpicTask, redoneFirst: string[] = []): Promise<void> {
  const { title, description } = found;
  const after = [...new Set([...found.after, ...redoneFirst])];
  if (task.status !== 'open' && task.status !== 'blocked') return;
  if (task.title === title && task.description === description && task.after.join() === after.join()) return;
  await updateTask(tx, task.team, task.id, { title, description, after });
}

/** False for a step that is not the store's to take. */
async function changeTask(ctx: Context, tx: Db, team: EpicTeam, task: Task, step: Step, bead?: Bead): Promise<boolean> {
  const change = async (changes: Partial<Task>, event: NewEntry['event'], text: string): Promise<true> => {
    await apply(ctx, tx, task, { kind: 'followed', changes, entry: { event, text: `task ${task.id} ${text}` } });
    return true;
  };
  switch (step.kind) {
    case 'note':
      await updateTask(tx, team.name, task.id, { mirror: step.mirror });
      return true;
    case 'hold':
      await apply(ctx, tx, task, { kind: 'blocked', reason: step.reason, tellWorker: true });
      await updateTask(tx, team.name, task.id, { mirror: 'held' });
      return true;
    case 'resume': {
      const reason = task.mirror === 'parked' ? task.reason : null;
      const changes = { status: 'open', mirror: 'open', attempts: 0, summary: null, reason, approval: null } as const;
      return change(changes, 'task-retried', 'is open again in bd');
    }
    case 'closed-elsewhere': {
      const said = `closed in bd${bead?.close_reason ? `: ${oneLine(bead.close_reason, 300)}` : ''}`;
      // Work that was never accepted is not done, and the report goes on listing its branch.
      const ending = task.saved
        ? ({ status: 'skipped', reason: said } as const)
        : ({ status: 'done', summary: said } as const);
      // bd does not say who closed it, and the team's agents can.
      const approval = { of: 'skip', by: 'whoever closed its bead', why: said, approvedAt: null } as const;
      return change({ ...ending, approval, mirror: 'closed-elsewhere' }, 'bead-closed', `was ${said}`);
    }
    case 'reversal': {
      const text =
        'was done, and its bead is open again, as after a stale import. It is not handed out twice: for more work, add a bead.';
      return change({ mirror: 'reopened' }, 'bead-reopened', text);
    }
    default:
      return false;
  }
}

function tellTracker(ctx: Context, team: EpicTeam, errand: Errand): Promise<void> {
  const { task } = errand;
  return withTracker(ctx, team, async (bd) => {
    if (!isUnchanged(await getTask(ctx.db, team.name, task.id), task)) return;
    const mirror = await changeBead(bd, errand);
    if (mirror) await updateTask(ctx.db, team.name, task.id, { mirror });
  });
}

async function changeBead(bd: Bd, { task, bead, step }: Errand): Promise<Mirror | null> {
  switch (step.kind) {
    case 'claim':
      await bd.update(bead, { status: 'in_progress', assignee: task.assignee ?? '' });
      return 'claimed';
    case 'free':
      await bd.update(bead, { status: 'open', assignee: '' });
      return 'open';
    case 'park':
      await bd.update(bead, {
        status: 'blocked',
        assignee: '',
        note: `drover: ${oneLine(task.reason ?? '', 1000)}`,
      });
      return 'parked';
    default:
      // It counts as closed when the next listing shows it, and that listing also has any bead that was added meanwhile.
      await bd.close(task.id, closeReason(task));
      return null;
  }
}

/** Closing a bead is taken for `task done` once the worker's turn is over, and faces the same checks. */
async function handIn(ctx: Context, team: EpicTeam, errand: Errand): Promise<void> {
  const { task, bead } = errand;
  const [attempt] = await openAttempts(ctx.db, { team: team.name, task: task.id });
  if (attempt?.phase !== 'working') return;
  const worker = await getAgent(ctx.db, attempt.agent);
  if (worker.state !== 'idle' || worker.background || (await pendingMessages(ctx.db, worker.name)).length > 0) return;
  try {
    const handedIn = await finishTask(
      ctx,
      { team: team.name, id: task.id },
      { summary: bead.close_reason, forWorker: true },
    );
    // Should verify send it back, only a new close may count as a new hand-in.
    if (handedIn.status === 'verifying')
      await tellTracker(ctx, team, { task: handedIn, bead, step: { kind: 'claim' } });
  } catch (error) {
    if (!(error instanceof DroverError && error.kind === 'refused')) throw error;
    await tellTracker(ctx, team, { ...errand, step: { kind: 'claim' } });
    await atomically(ctx.db, async (tx) => {
      if (!isUnchanged(await getTask(tx, team.name, task.id), { ...task, mirror: 'claimed' })) return;
      const said = tx.selectFrom('messages').select('id').where('attempt', '=', attempt.id).where('type', '=', 'bead');
      // Said once: from then on the watchdog's own reminders, which have a budget, take over.
      if (await said.executeTakeFirst()) return;
      const text = `The bead of task ${task.id} was closed, but ${describeError(error)}\nThe bead is open again. Leave closing it to drover.`;
      await addMessage(tx, worker, { sender: WATCHDOG, type: 'bead', text, attempt: attempt.id });
      await record(tx, aboutTeam(team, worker.name), {
        event: 'bead-refused',
        text: `bead ${task.id} was closed in bd and has been reopened, since ${error.message}`,
        detail: { task: task.id },
      });
    });
  }
}

function isUnchanged(now: Task, then: Task | undefined): boolean {
  return now.status === then?.status && now.mirror === then.mirror && now.assignee === then.assignee;
}

/** One alert for each spell of failure, and only once it has outlasted a retry. */
export function recordTrouble(ctx: Context, name: string, text: string | null): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    const team = await getTeam(tx, name);
    const { source } = team;
    if (source.kind !== 'epic' || (text === null && source.trouble === null)) return;
    const earlier = source.trouble;
    const trouble = text === null ? null : { text, since: earlier?.since ?? Date.now(), told: earlier !== null };
    await updateTeam(tx, name, { source: { ...source, trouble } });
    if (trouble?.told && !earlier?.told) {
      await record(tx, aboutTeam(team), {
        event: 'beads-failed',
        text: `${text} Work goes on, and bd is tried again.`,
      });
    }
    if (trouble || !earlier?.told) return;
    await record(tx, aboutTeam(team), { event: 'beads-back', text: 'bd answers again' });
    if (team.verdict?.ok === false) await reopenTeam(tx, name);
  });
}
