import type { Context } from '../agents/context.ts';
import { awaitsVerdict } from '../store/reviews.ts';
import type { Task, Team } from '../store/schema.ts';
import { listTasks } from '../store/tasks.ts';
import { describeReview } from '../swarm/finish/reviews.ts';
import { awaitsApproval, describeApproval, describeFindings, quoteSummary } from '../swarm/tasks/findings.ts';
import { taskBrief } from '../swarm/tasks/prompts.ts';

export type TaskView = Omit<Task, 'team' | 'position'>;

export function viewTask({ team: _team, position: _position, ...task }: Task): TaskView {
  return task;
}

export function statusOf(task: Pick<Task, 'status' | 'approval'>): string {
  return awaitsApproval(task) ? `${task.status}, awaiting approval` : task.status;
}

/** A worker gets its own task as it was sent; anyone else gets how it stands. */
export async function describeTask(ctx: Context, team: Team, task: Task): Promise<string> {
  if (task.status === 'in_progress' && task.assignee === ctx.caller?.name) {
    return taskBrief(team, task, await listTasks(ctx.db, team.name, task.after));
  }
  const { verdict, by, reasons = null } = task.review ?? {};
  const provider = by === 'person' ? null : (team.settings.reviewer ?? '');
  const facts = {
    Status: statusOf(task),
    Worker: task.assignee,
    After: task.after.join(', '),
    Commit: task.commit,
    'Own check': task.terms?.verify,
    'May change tests': task.terms?.changesTests,
    Summary: quoteSummary(task),
    Changes: describeFindings(task.findings),
    [awaitsApproval(task) ? 'To approve' : 'Approved']: task.approval && `it ${describeApproval(task.approval)}`,
    'Old tests that no longer hold': task.findings?.waived?.tests.join(', '),
    Review: awaitsVerdict(task) ? 'no verdict yet' : verdict && describeReview({ provider, verdict, reasons }),
    Reason: task.status === 'done' ? null : task.reason,
    Note: task.note,
    'Unfinished work': task.saved,
  };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? `${label}: ${value}` : []));
  return [`Task ${task.id}: ${task.title}`, lines.join('\n'), task.description].filter(Boolean).join('\n\n');
}

export async function describeInFull(ctx: Context, team: Team, tasks: readonly Task[]): Promise<string> {
  const texts = await Promise.all(tasks.map((task) => describeTask(ctx, team, task)));
  // Only a task's first line is at the margin, so that no description can pass for another task.
  return texts.map((text) => text.replace(/\n(?=.)/g, '\n    ')).join('\n\n');
}
