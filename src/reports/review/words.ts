import { describeSpend } from '../../agents/usage/shown.ts';
import type { TaskVerb, TeamVerb } from '../../swarm/finish/decisions.ts';
import { AWAITING_LOOK, span, TASK_LOOKS, type Tone } from '../activity.ts';
import type { Review, ReviewedTask, TaskLine } from './read.ts';

// The words of a review, at a terminal and on the page. The page imports this file, so it uses nothing of Node's.

interface Wording {
  label: string;
  doing: string;
  /** What it does, said before the person confirms it. With none, it is done at once, unless it may lead to a push. */
  effect?: string;
  /** Asks for the decision's note. */
  note?: { prompt: string; required?: true };
}

export const VERBS: Record<TaskVerb | TeamVerb, Wording> = {
  approve: { label: 'Approve', doing: 'Approving' },
  reject: {
    label: 'Reject',
    doing: 'Rejecting',
    effect: 'Its work is reverted, and a worker does it again with your note.',
    note: { prompt: 'What must change?', required: true },
  },
  retry: {
    label: 'Retry',
    doing: 'Retrying',
    effect: 'A worker takes it up again, with your note.',
    note: { prompt: 'Your answer or advice (optional)' },
  },
  skip: {
    label: 'Skip',
    doing: 'Skipping',
    effect: 'It is given up, and the tasks after it go ahead without it.',
    note: { prompt: 'Why? (optional)' },
  },
  drop: {
    label: 'Drop',
    doing: 'Dropping',
    effect: 'Its work is reverted for good. What does not pass without it is redone.',
    note: { prompt: 'Why? (optional)' },
  },
  add: {
    label: 'Add a task',
    doing: 'Adding a task',
    effect: 'It joins the plan, and a worker takes it up in its turn.',
    note: { prompt: 'Details (optional)' },
  },
  replan: {
    label: 'Send back',
    doing: 'Sending the plan back',
    effect: 'The leader changes the plan, and you are asked again.',
    note: { prompt: 'What must change?', required: true },
  },
  'approve-plan': {
    label: 'Approve the plan',
    doing: 'Approving the plan',
    effect: 'The workers start on these tasks.',
  },
  merge: { label: 'Merge', doing: 'Merging', effect: 'The accepted work lands with all its commits.' },
  squash: { label: 'Squash', doing: 'Merging as one commit', effect: 'The accepted work lands as one commit.' },
};

/** What must be said of a push before the person confirms this. Null if it leads to none. */
export function pushAfter(verb: TaskVerb | TeamVerb, { pushes, status, standing }: Review): string | null {
  // A merge reopens nothing, so after it only a team that has yet to report goes on to push.
  const isLast =
    (verb === 'merge' || verb === 'squash') && (status !== 'running' || standing.word === 'ready for review');
  return isLast || verb === 'replan' ? null : pushes;
}

export function lookOfLine({ awaitingApproval, dropped, status }: TaskLine): { word: string; tone: Tone } {
  return awaitingApproval ? AWAITING_LOOK : dropped ? { word: 'dropped', tone: 'idle' } : TASK_LOOKS[status];
}

/** Who did it, and what it took. */
export function costOf({ assignee, commit, seconds, attempts, spend }: ReviewedTask): string[] {
  if (assignee === null && commit === null) return [];
  return [
    assignee,
    commit?.slice(0, 7),
    seconds === null ? 'time unknown' : span(seconds * 1000),
    attempts > 1 && `${attempts} attempts`,
    describeSpend(spend),
  ].flatMap((text) => text || []);
}

/** What the worker was given beside the title and description. */
export function termsOf({ after, terms, note }: ReviewedTask): string[] {
  return [
    after.length > 0 && `After: ${after.join(', ')}`,
    terms?.verify && `Its own check: ${terms.verify}`,
    terms?.changesTests && `May change tests: ${terms.changesTests}`,
    note && `Note: ${note}`,
  ].flatMap((text) => text || []);
}

export function claimantOf({ by }: NonNullable<ReviewedTask['claim']>): string {
  return `${by ?? 'The person who handed it in'} claims`;
}

export function toneOfDiffLine(line: string): Tone | null {
  return ({ '+': 'done', '-': 'trouble', '@': 'off' } as const)[line.charAt(0)] ?? null;
}
