import { oneLine } from '../../../../system/text.ts';
import { stateInWords } from '../markdown/marks.ts';

/** `waiting` is put off, blocked, a draft or in review: not for a worker now, and not finished either. */
export type State = 'open' | 'done' | 'cancelled' | 'waiting' | 'unknown';

/** The statuses that tools have, beside the words that a Markdown plan uses. A date is when it was completed. */
const STATUSES: [State, RegExp][] = [
  [
    'waiting',
    /review|approv(al|e\b)|^(draft|waiting|paused|parked|icebox|someday|later|ideas?|qa|testing)$|for (qa|test)/,
  ],
  ['cancelled', /^(archived|rejected|duplicate|abandoned|invalid|removed|deleted|discarded|deprecated)$/],
  [
    'done',
    /^(closed|resolved|pass|passed|passes|passing|implemented|verified|merged|shipped|released|deployed|true|yes|1|\d{4} \d\d \d\d.*)$/,
  ],
  ['open', /^(|new|ready.*|backlog|next|queued|active|running|fail|failed|failing|reopened|inprogress|false|no|0)$/],
];
const AS_STATE = {
  open: 'open',
  begun: 'open',
  done: 'done',
  cancelled: 'cancelled',
  deferred: 'waiting',
  blocked: 'waiting',
} as const;

const PRIORITIES = [/critical|urgent|highest|blocker/, /high|must/, /medium|normal|should/, /low|could|nice/];

export function stateOf(status: string): { state: State; why: string } {
  const plain = status.normalize('NFKC');
  const words = plain
    .toLowerCase()
    .replace(/[\s_-]+/g, ' ')
    .trim();
  const usual = stateInWords(words);
  const state = STATUSES.find(([, pattern]) => pattern.test(words))?.[0] ?? (usual ? AS_STATE[usual] : 'unknown');
  return { state, why: `its status is "${oneLine(plain, 40)}"` };
}

/** 0 for "critical" or "P0", up to 3 for "low". A number stands for itself. */
export function priorityOf(given: string): number | undefined {
  const priority = given.normalize('NFKC').toLowerCase();
  const number = /^\s*p?(-?\d+(?:\.\d+)?)/i.exec(priority)?.[1];
  const named = PRIORITIES.findIndex((pattern) => pattern.test(priority));
  return number !== undefined ? Number(number) : named < 0 ? undefined : named;
}
