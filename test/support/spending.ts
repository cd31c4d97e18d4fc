import { TOKENS } from '../../src/testkit/model/wire.ts';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';

export const PER_REQUEST = TOKENS.input + TOKENS.output;

/** A budget that this many requests of the scripted model use up exactly. */
export const requests = (count: number) => `${count * PER_REQUEST} tokens`;

/**
 * Workers whose model answers at once. On the tasks in `endless` they write a draft and never finish, until the task is
 * taken out of that set. No two of their commands are alike, so that this is no loop.
 */
export function spendthrifts(...tasks: string[]) {
  const endless = new Set(tasks);
  const script = workerScript((task) => {
    if (!endless.has(task)) return commitSteps(`Add ${task}`, { [`${task}.txt`]: `${task}\n` }).with(-3, 'git add -A');
    return Array.from({ length: 500 }, (_, step) => `echo ${step} >> ${task}.draft`);
  });
  return { endless, script };
}
