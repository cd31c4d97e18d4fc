import type { Mark, Tokens } from '../store/schema.ts';
import type { WindowReading } from './quota.ts';

/** The tokens of one request to the model, or of one turn where the program records no less. All zero means unknown. */
export interface Usage extends Tokens {
  /** The same in every copy of this record, in whichever file, and in no other of this program's. */
  id: string;
  /** 0 when it is not known. */
  at: number;
  model: string | undefined;
  /** The part of `input` that was written to the cache, and the part of that which is kept for an hour. */
  cacheWrites?: number;
  longWrites?: number;
  /** Left out when it is one. */
  requests?: number;
}

/** A program's own sum of all its requests in a time, with those that it records nowhere else. */
export interface Total {
  from: number;
  to: number;
  byModel: Usage[];
}

/** Where the last reading of a conversation ended, by file. */
export type Marks = Readonly<Record<string, Mark>>;

/** A part of what is new, and where to go on from once it is stored. */
export interface UsageBatch {
  usage: Usage[];
  /** What the same records say of the subscription, oldest first. */
  windows?: WindowReading[];
  /** Each comes only after all the requests of its time. */
  totals?: Total[];
  marks: Marks;
}
