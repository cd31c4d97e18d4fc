import type { NewTask } from '../../../store/tasks.ts';
import { isDirectory, readUserFile } from '../../../system/files.ts';
import { present } from '../../../system/text.ts';
import { findFault, MAX_TASKS } from '../../tasks/graph.ts';
import type { AskedOrder } from '../contract.ts';
import { readMarkdown } from './markdown/index.ts';
import { inStages } from './order.ts';
import { type Reading, refusal, tooManyTasks } from './reading.ts';
import { readBacklog } from './tools/backlog.ts';
import { readToolFile } from './tools/index.ts';

/** A reading that has been checked, and whose tasks have all their prerequisites in `after`. */
export type Plan = Omit<Reading, 'tasks'> & { tasks: NewTask[] };

export function readPlan(path: string, order?: AskedOrder): Plan {
  if (isDirectory(path)) return checked(readBacklog(path), path, order);
  return parsePlan(readUserFile(path, 'plan'), path, order);
}

/** Picks the reader by what the text holds. `name` is what errors call the plan. */
export function parsePlan(text: string, name: string, order?: AskedOrder): Plan {
  return checked(readToolFile(text, name) ?? readMarkdown(text, name), name, order);
}

/** What is the same for every format. */
function checked(reading: Reading, name: string, order?: AskedOrder): Plan {
  if (reading.tasks.length === 0) {
    const [first] = reading.leftOut;
    const hints = present([
      first && `All that it lists is left out, starting at ${first.where}: ${first.why}.`,
      reading.order !== 'priority' &&
        'A plain bullet is no task, nor is a heading other than "Task 1: …" or "Phase 1: …".',
      reading.order !== 'priority' && 'Write each as a checkbox:  - [ ] parser: Parse the config file',
    ]);
    throw refusal(name, null, 'the plan has no tasks.', ...hints);
  }
  if (reading.tasks.length > MAX_TASKS) throw tooManyTasks(name);
  const untitled = reading.tasks.find(({ title }) => title === '');
  if (untitled) throw refusal(name, untitled.where, 'the task has no title.');

  const ordered = order === 'written' ? inStages(reading.tasks, () => false) : reading.tasks;
  const tasks = ordered.map(({ follows = [], ...task }) => ({
    ...task,
    after: [...new Set([...(order === 'parallel' ? [] : follows), ...task.after])],
  }));
  const fault = findFault(tasks);
  if (fault) throw refusal(name, fault.task.where, fault.why);
  return { ...reading, order: order ?? reading.order, tasks: tasks.map(({ where: _where, ...task }) => task) };
}
