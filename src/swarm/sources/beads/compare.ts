import type { Mirror, Task } from '../../../store/schema.ts';
import { oneLine } from '../../../system/text.ts';
import type { EpicTask } from './epic.ts';

/** What brings a task and its bead back into agreement. */
export type Step =
  /** They agree, and that is to be remembered. */
  | { kind: 'note'; mirror: Mirror }
  /** The bead follows the task. */
  | { kind: 'claim' | 'free' | 'park' | 'close' }
  /** The task follows the bead. */
  | { kind: 'hold'; reason: string }
  | { kind: 'resume' | 'closed-elsewhere' }
  /** The bead was closed while a worker had the task. */
  | { kind: 'hand-in' }
  /** The bead was reopened, and its work is in already. */
  | { kind: 'reversal' };

/**
 * Pure. `task.mirror` is what the two last agreed on, which shows whether the task or the bead has changed since.
 * `found` is undefined for a bead that has left the epic.
 */
export function compare(
  task: Pick<Task, 'status' | 'mirror' | 'assignee' | 'reason'>,
  found: EpicTask | undefined,
): Step | null {
  const { status, mirror } = task;
  const note = (agreed: Mirror): Step | null => (agreed === mirror ? null : { kind: 'note', mirror: agreed });
  const hold = (reason: string): Step | null =>
    status === 'blocked' && mirror === 'held' && task.reason === reason ? null : { kind: 'hold', reason };
  if (status === 'verifying') return null;
  if (!found) {
    // drover's own tasks have no bead.
    if (mirror === null) return null;
    if (status === 'done') return note('closed');
    return status === 'skipped' ? note('foreign') : hold('its bead was deleted, or moved out of the epic');
  }

  const { bead } = found;
  const closed = bead.status === 'closed';
  if (mirror === 'closed-elsewhere' && status !== 'open') return closed ? null : { kind: 'resume' };
  if (status === 'done') {
    if (closed) return note('closed');
    if (mirror === 'closed') return { kind: 'reversal' };
    return mirror === 'reopened' ? null : { kind: 'close' };
  }
  if (status === 'in_progress') {
    if (closed) return { kind: 'hand-in' };
    if (found.hold) return hold(found.hold);
    return bead.status === 'in_progress' && bead.assignee === task.assignee ? note('claimed') : { kind: 'claim' };
  }

  // A worker that lost the task may have closed the bead first, which proves nothing about the work.
  if (closed && mirror !== 'claimed') return status === 'skipped' ? note('foreign') : { kind: 'closed-elsewhere' };
  if (status === 'blocked' && mirror === 'parked') return bead.status === 'open' ? { kind: 'resume' } : null;
  const ourPark = mirror === 'parked' && bead.status === 'blocked' && bead.assignee === '';
  const held = closed || ourPark ? null : found.hold;
  if (status === 'blocked' && mirror === 'held') return held ? hold(held) : { kind: 'resume' };
  if (status === 'blocked') return held ? note('foreign') : { kind: 'park' };
  if (held) return status === 'open' ? hold(held) : note('foreign');
  return bead.status === 'open' && bead.assignee === '' ? note('open') : { kind: 'free' };
}

export function closeReason({ assignee, commit, summary }: Task): string {
  return oneLine(`${summary ?? 'Done'} (${assignee}, ${commit ? `commit ${commit.slice(0, 12)}` : 'no commit'})`, 1000);
}
