import type { Task } from '../../store/schema.ts';
import { plural } from '../../system/text.ts';

// What the leader and the person are told while a goal is planned.

/** Follows an agent's name, as the reason why a task is blocked. */
export const UNAPPROVED = 'added it after the plan was approved, so it waits for a person';

export function replanningBrief(note: string): string {
  return `I have read the plan, and do not approve it yet:

${note}

Read it as it now stands with \`drover task list --full\`, and change it with \`drover task edit ID\`, \`drover task add\` and \`drover task remove ID\`. Then run:
  drover task seal`;
}

export function describePlan(tasks: readonly Pick<Task, 'terms'>[]): string {
  const checked = tasks.filter(({ terms }) => terms?.verify).length;
  return `${plural(tasks.length, 'task')}, ${checked || 'none'} with a check of its own`;
}

export function planCommands(team: string): { read: string; approve: string } {
  return { read: `drover task list --full --team ${team}`, approve: `drover task approve --plan --team ${team}` };
}
