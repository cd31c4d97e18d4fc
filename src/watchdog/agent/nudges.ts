import type { Dialog } from '../../providers/screens/reading.ts';
import { FINISH_OR_BLOCK } from '../../swarm/tasks/prompts.ts';
import { howToAnswer } from '../../swarm/tasks/review-prompts.ts';
import { oneLine } from '../../system/text.ts';
import type { Duty } from './situation.ts';

// An agent may have ended its turn on a question, so nothing here may read as a yes.
const AUTOMATIC = 'This message is automatic, and is no answer or approval.';

const SEAL = 'Add what is missing with `drover task add`, then run `drover task seal`.';

export function reminder(duty: Duty): string {
  if (duty.kind === 'review')
    return `Your turn ended, but task ${duty.task} has no verdict, and nobody reads your replies. ${howToAnswer(duty.task)} ${AUTOMATIC}`;
  return duty.kind === 'task'
    ? `Your turn ended, but task ${duty.task} is still open. ${FINISH_OR_BLOCK} ${AUTOMATIC}`
    : `Your turn ended, but the plan is not sealed, so no work has started. ${SEAL} ${AUTOMATIC}`;
}

/** `why` is a sentence. */
export function goOn(why: string): string {
  return `continue. ${AUTOMATIC} ${why}`;
}

export function askToCommit(why: string): string {
  return `You may soon be stopped, since ${why}. Commit what you have now, finished or not, then go on with your work. ${AUTOMATIC}`;
}

export function goOnWith(duty: Duty): string {
  return goOn(
    duty.kind === 'task' ? `Task ${duty.task} is still open. ${FINISH_OR_BLOCK}` : `The plan is not sealed. ${SEAL}`,
  );
}

/** `did` completes "you …". */
export function afterLoop(did: string, duty: Duty | null): string {
  return `You were stopped because you are going in circles. You ${did}\nDoing that again will not help. If you are waiting for something, sleep between checks. Otherwise work out why, and find another way. ${wayOut(duty)} ${AUTOMATIC}`;
}

/** For a member whose dialog was closed. Programs tell the model only that the user said no, and to wait. */
export function afterDismissal({ kind, text }: Dialog, duty: Duty | null): string {
  const what =
    kind === 'permission'
      ? `Nobody is here to give permission, so this was refused: "${oneLine(text, 300)}". Do not ask for it again, or disguise it. Find another way that needs no permission.`
      : kind === 'loop'
        ? 'Your turn was stopped because you were repeating the same step. Find another way.'
        : 'Nobody is here to answer, so your dialog was closed. Go on with what needs no answer.';
  return `${what} ${wayOut(duty)} ${AUTOMATIC}`;
}

function wayOut(duty: Duty | null): string {
  if (duty?.kind === 'task') return 'If you cannot, run `drover task block --reason "what you need"`.';
  return duty?.kind === 'review' ? howToAnswer(duty.task) : 'Leave the rest for the user, and say so in your summary.';
}
