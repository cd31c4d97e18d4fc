import type { Context } from '../../../agents/context.ts';
import type { Db, Task, Team } from '../../../store/schema.ts';
import { listTasks, type NewTask } from '../../../store/tasks.ts';
import { getTeam, updateTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { messageOf } from '../../../system/errors.ts';
import { oneLine } from '../../../system/text.ts';
import { addToTeam, apply } from '../../tasks/apply.ts';
import { type EpicTeam, withTracker } from './bd.ts';
import { type EpicTask, fetchEpic } from './epic.ts';
import { recordTrouble } from './follow.ts';

/** Copies the epic of a team whose own leader hands out the tasks. Its members keep bd themselves, so nothing is written there. */
export async function mirrorEpic(ctx: Context, team: EpicTeam): Promise<void> {
  let trouble: string | null = null;
  try {
    const known = new Set((await listTasks(ctx.db, team.name)).map(({ id }) => id));
    const epic = await withTracker(ctx, team, (bd) => fetchEpic(bd, team.source.epic, { ours: new Set(), known }));
    await atomically(ctx.db, async (tx) => copy(ctx, tx, await getTeam(tx, team.name), epic.tasks));
  } catch (error) {
    trouble = messageOf(error);
  }
  await recordTrouble(ctx, team.name, trouble);
}

async function copy(ctx: Context, tx: Db, team: Team, beads: readonly EpicTask[]): Promise<void> {
  const before = new Set((await listTasks(tx, team.name)).map(({ id }) => id));
  const added = beads.filter(({ id }) => !before.has(id)).map((task): NewTask => ({ ...task, status: 'open' }));
  await addToTeam(tx, team, added);
  if (!team.sealed && beads.length > 0) await updateTeam(tx, team.name, { sealed: true });

  const byId = new Map(beads.map((each) => [each.id, each]));
  for (const task of await listTasks(tx, team.name)) {
    const state = stateOf(team, byId.get(task.id));
    if (state.status === task.status && state.assignee === task.assignee) continue;
    const closed = state.status === 'done' && before.has(task.id);
    const entry = closed ? ({ event: 'task-done', text: `task ${task.id} was closed in bd` } as const) : undefined;
    await apply(ctx, tx, task, { kind: 'followed', changes: state, entry });
  }
}

function stateOf(team: Team, found: EpicTask | undefined): Pick<Task, 'status' | 'assignee' | 'summary' | 'reason'> {
  if (!found) return { status: 'skipped', assignee: null, summary: null, reason: 'its bead has left the epic' };
  const { status, assignee, close_reason } = found.bead;
  const state = {
    assignee: assignee ? oneLine(assignee, 80).replace(/^(?=agent-\d+$)/, `${team.name}-`) : null,
    summary: null,
    reason: null,
  };
  if (status === 'closed') return { ...state, status: 'done', summary: oneLine(close_reason || 'closed in bd', 300) };
  if (status === 'open' || status === 'in_progress') return { ...state, status };
  return { ...state, status: 'blocked', reason: `it is ${oneLine(status, 40)} in bd` };
}
