import { DroverError } from '../../system/errors.ts';
import type { Work } from './contract.ts';

export const AGAIN = 'run again: drover task done --summary "what you did"';

/** Refuses a hand-in that has no commit and does not say so. */
export function checkClaim(head: string | null, commits: string[], noChanges: boolean): Work {
  if (!noChanges && commits.length === 0) {
    throw refusal(
      'you have committed nothing for it.',
      `Do the work and commit it, then ${AGAIN}`,
      'If it truly needs no change, run: drover task done --no-changes --summary "why not"',
    );
  }
  return { commit: commits.length > 0 ? head : null, commits };
}

export function refusal(why: string, ...hints: string[]): DroverError {
  return new DroverError('refused', `the task is not done: ${why}`, ...hints);
}
