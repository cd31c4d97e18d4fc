import type { Context } from '../../agents/context.ts';
import { redactorFor } from '../../store/redaction.ts';
import type { Task } from '../../store/schema.ts';
import { versionOfPlan } from '../../swarm/finish/decisions.ts';
import { describePlan } from '../../swarm/tasks/plan-prompts.ts';
import { readTeam } from '../../swarm/tasks/snapshot.ts';
import { visible } from './diff.ts';

/** A team's tasks in their order, with all that a person approves of them. */
export interface Plan {
  version: string;
  goal: string | null;
  summary: string;
  tasks: Pick<Task, 'id' | 'title' | 'status' | 'description' | 'after' | 'terms'>[];
}

export async function readPlan(ctx: Context, name: string): Promise<Plan> {
  const { team, tasks } = await readTeam(ctx.db, name);
  const redactor = await redactorFor(ctx.db, { team: name });
  // A leader wrote these, and a worker reads what a person's screen would hide.
  const shown = (text: string): string => redactor.text(text.split('\n').map(visible).join('\n'));
  return {
    version: versionOfPlan(tasks),
    goal: team.source.kind === 'goal' ? shown(team.source.goal) : null,
    summary: describePlan(tasks),
    tasks: tasks.map(({ id, title, status, description, after, terms }) => ({
      ...{ id, title: shown(title), status, description: shown(description), after },
      terms: terms && { ...redactor.data(terms), ...(terms.verify && { verify: shown(terms.verify) }) },
    })),
  };
}
