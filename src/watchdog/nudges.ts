import { FINISH_OR_BLOCK } from '../swarm/prompts.ts';
import type { Duty } from './situation.ts';

// An agent may have ended its turn on a question, so nothing here may read as a yes.
const AUTOMATIC = 'This message is automatic, and is no answer or approval.';

const SEAL = 'Add what is missing with `drover task add`, then run `drover task seal`.';

export function reminder(duty: Duty): string {
  return duty.kind === 'task'
    ? `Your turn ended, but task ${duty.task} is still open. ${FINISH_OR_BLOCK} ${AUTOMATIC}`
    : `Your turn ended, but the plan is not sealed, so no work has started. ${SEAL} ${AUTOMATIC}`;
}

/** `why` is a sentence. */
export function goOn(why: string): string {
  return `continue. ${AUTOMATIC} ${why}`;
}

export function goOnWith(duty: Duty): string {
  return goOn(
    duty.kind === 'task' ? `Task ${duty.task} is still open. ${FINISH_OR_BLOCK}` : `The plan is not sealed. ${SEAL}`,
  );
}
