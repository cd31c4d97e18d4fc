// What is stored about work that a person takes out of a team's accepted work.

/** One task that was taken out. */
export interface Revert {
  task: string;
  /** `built-on`: it does not stand without the task that the person took out, which is its `cause`. */
  as: 'rejected' | 'dropped' | 'built-on';
  cause: string;
  /** When the person asked. */
  at: number;
  /** The person's words or, for `built-on`, why it does not stand. */
  note: string;
  /** What the task had: its commits, the pairs of commits with its work between them, and its declared dummies. */
  commits: string[];
  stretches: [from: string, to: string][];
  dummies: string[];
  /** The commit that takes it out, and one on top of that which puts it back for a redo. Null if it changed nothing. */
  revert: string | null;
  restore: string | null;
  /** The tasks that its redo waits for, besides those of the plan. */
  after: string[];
  /** For the cause: the tasks that were accepted after it and still stand, and how verify then went. */
  kept?: string[];
  verify?: 'pass' | 'fail' | 'not_run';
}

/** What a person has asked for, and drover has yet to do. */
export interface RevertRequest extends Pick<Revert, 'task' | 'at' | 'note'> {
  as: 'rejected' | 'dropped';
  /** Set before a shared branch moves, which cannot happen in one transaction with the tasks. */
  ready?: Reversal;
}

/** All that one request changes. `commit` is the work without those tasks. */
export interface Reversal {
  commit: string;
  reverts: Revert[];
}
