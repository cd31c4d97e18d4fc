import type { NewTask } from '../../../store/tasks.ts';
import { DroverError } from '../../../system/errors.ts';
import { MAX_TASKS } from '../../tasks/graph.ts';
import type { Understood } from '../contract.ts';

/** `after` holds only what the author stated. */
export interface PlannedTask extends NewTask {
  /** Where an error finds it in the plan, such as "line 4" or the name of a file. */
  where: string;
  /** The prerequisites that only its place in the plan gives it. `--order` replaces them. */
  follows?: string[];
}

/** What the reader of one format makes of a plan. */
export interface Reading extends Understood {
  /** Text for every worker. */
  preamble: string;
  tasks: PlannedTask[];
  warnings: string[];
}

/** `name` is the plan's, and `where` is null for a fault of the whole plan. */
export function refusal(name: string, where: string | null, why: string, ...hints: string[]): DroverError {
  return new DroverError('usage', `${name}${where === null ? '' : `, ${where}`}: ${why}`, ...hints);
}

export function tooManyTasks(name: string): DroverError {
  return refusal(name, null, `a plan may have at most ${MAX_TASKS.toLocaleString('en')} tasks.`);
}
