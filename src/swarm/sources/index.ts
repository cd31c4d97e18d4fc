import { resolve } from 'node:path';
import type { Context } from '../../agents/context.ts';
import type { Environment } from '../../providers/provider.ts';
import type { StoredSource, Task, Team } from '../../store/schema.ts';
import type { NewTask } from '../../store/tasks.ts';
import { findProgram } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { plainText } from '../../system/text.ts';
import { epicSource } from './beads/index.ts';
import type { AskedOrder, Opening, TaskSource } from './contract.ts';
import { closedBy } from './issues/closes.ts';

export type SourceRequest =
  | Exclude<StoredSource, { kind: 'epic' | 'plan' | 'issues' }>
  | { kind: 'issues'; asked: string }
  | { kind: 'plan'; file: string; order?: AskedOrder | undefined }
  | { kind: 'epic'; epic: string };

const SHELL_WORDS = /^(case|cd|command|eval|exec|exit|export|for|if|set|type|until|while)$/;

/** Reads and checks a source. It changes nothing. The readers load only when they are used. */
export async function readSource(ctx: Context, asked: SourceRequest, repo: string, env: Environment): Promise<Opening> {
  switch (asked.kind) {
    case 'epic':
      return (await import('./beads/start.ts')).readEpic(ctx, asked.epic, repo, env);
    case 'goal':
      if (asked.goal.trim() === '') throw new DroverError('usage', 'the goal is empty.');
      return { source: asked, preamble: `The team's goal: ${plainText(asked.goal)}`, tasks: [], warnings: [] };
    case 'plan': {
      const { readPlan } = await import('./plans/index.ts');
      const { preamble, tasks, warnings, ...understood } = readPlan(asked.file, asked.order);
      const source = { kind: 'plan' as const, file: resolve(asked.file) };
      return checkTerms(ctx, { source, understood, preamble, tasks, warnings }, env);
    }
    case 'issues': {
      const { readIssues } = await import('./issues/read.ts');
      return checkTerms(ctx, await readIssues(asked.asked, { cwd: repo, env }, !ctx.caller), env);
    }
  }
}

function checkTerms(ctx: Context, opening: Opening, env: Environment): Opening {
  const { tasks, warnings } = opening;
  warnings.push(...new Set(tasks.flatMap(({ terms }) => warnOfProgram(terms, env) ?? [])));
  // An agent may have written the plan or the issues that it gives.
  for (const { id, terms } of ctx.caller ? tasks : []) {
    if (terms?.changesTests === undefined) continue;
    delete terms.changesTests;
    warnings.push(`Only a person can let task ${id} change tests, so such a change will await approval.`);
  }
  return opening;
}

/** A check whose program is missing would send good work back all night. */
export function warnOfProgram(terms: NewTask['terms'], env: Environment): string | undefined {
  const program = /^[a-z][\w.-]*(?=\s|$)/i.exec(terms?.verify ?? '')?.[0];
  if (!program || SHELL_WORDS.test(program) || findProgram(program, env.PATH)) return undefined;
  return `A task's check runs ${program}, which is not on PATH. Unless the set-up provides it, the check cannot pass.`;
}

export function sourceOf(team: Team): TaskSource {
  const { source } = team;
  const readOnce = {
    register: async () => source,
    claim: async () => null,
    add: async () => null,
    follow: async () => {},
  };
  switch (source.kind) {
    case 'epic':
      return epicSource({ ...team, source });
    case 'goal':
      return { ...readOnce, label: 'the goal', goal: source.goal };
    case 'plan':
      return { ...readOnce, label: source.file, file: source.file };
    case 'issues':
      return { ...readOnce, label: `the issues of ${source.repository}`, closes: (tasks) => closedBy(source, tasks) };
  }
}

/** Whether the task's source has yet to show what became of it. */
export function isUnreported({ status, mirror }: Pick<Task, 'status' | 'mirror'>): boolean {
  if (mirror === null || status === 'in_progress' || status === 'verifying') return false;
  if (status === 'done') return mirror !== 'closed' && mirror !== 'closed-elsewhere' && mirror !== 'reopened';
  return mirror === 'claimed' || mirror === (status === 'blocked' ? 'open' : 'parked');
}
