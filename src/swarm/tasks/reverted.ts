import type { NewEntry } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import { lastRevert } from '../../store/reverts.ts';
import type { Task, Team } from '../../store/schema.ts';
import type { Revert } from '../../store/tables/reverts.ts';
import { present } from '../../system/text.ts';

// What becomes of a task that is taken out of the accepted work, and the words for that.

export function afterRevert(task: Task, revert: Revert): Partial<Task> {
  const { as, note, after } = revert;
  const wasClosed = task.mirror !== null && (task.status === 'done' || as !== 'dropped');
  return {
    ...{ findings: null, review: null, approval: null, attempts: 0 },
    reason: reasonOf(revert),
    after: [...new Set([...task.after, ...after])],
    ...(as === 'dropped' && { status: 'skipped' }),
    ...(as === 'rejected' && { note }),
    // A bead that drover still has a claim on is opened again, whoever closed it.
    ...(wasClosed && { mirror: 'claimed' }),
  };
}

export function entryOf(revert: Revert): NewEntry {
  const { task, as, cause } = revert;
  const text = `task ${task} ${as === 'built-on' ? 'is to be redone, since' : 'was'} ${reasonOf(revert)}`;
  return { event: 'task-reverted', text, detail: { as, cause, commit: revert.revert } };
}

export function reasonOf({ as, cause, note }: Revert): string {
  if (as === 'built-on') return `task ${cause} was taken out, and without it ${note}`;
  return `${as} by ${PERSON}${as === 'dropped' && note ? `: ${note}` : ''}`;
}

/** What the worker that does it again is told. A leader may replace the task's own note, but not the person's. */
export function redoBrief(team: Team, { as, cause, note, restore }: Revert): string {
  const isGone = as === 'built-on' && lastRevert(team, cause)?.as === 'dropped';
  return present([
    as === 'rejected' && `A person rejected what was handed in for this task, and says: ${note}`,
    as === 'built-on' && `This task was done once, but a person took task ${cause} out, and without that ${note}.`,
    as === 'built-on' &&
      (isGone
        ? `Make it work without task ${cause}, whose work must not come back.`
        : 'Make it fit the work as it is now.'),
    restore && '`drover task sync` puts the earlier work back in place. Go on from there.',
    as === 'rejected' && 'The same work will not be accepted again.',
  ]).join('\n');
}
