// What is stored about the checks on a task.

/** The gates that a person can turn off. */
export const GATE_NAMES = ['change', 'tests', 'old-tests', 'own-check'] as const;
export type GateName = (typeof GATE_NAMES)[number];

/** Fixed before the work starts. */
export interface Terms {
  /** Its place among the tasks that are ready, from 1. A task that was added later has none, and goes first. */
  priority?: number;
  /** The task's own check: a command that must pass on its work. */
  verify?: string;
  /** Why a person allows it to change what the tests expect. */
  changesTests?: string;
  /** The commit that it must merge into the accepted work. */
  brings?: Foreign;
}

/** A commit that is not the team's, such as a newer base. */
export interface Foreign {
  commit: string;
  /** The branch that it is on, as a person calls it: `main`, `origin/main`. */
  from: string;
  /** What git is given to merge: `commit`, or its files with the history of the commits that it has in another form. */
  merge: string;
  /** The commits of the accepted work that it has replaced, if any. */
  replaces?: string[];
}

/** What the worker said with its hand-in. */
export interface Declared {
  /** Why it changed what the tests expect. */
  changesTests?: string;
  /** The files in which what looks like a secret is a test's dummy. */
  dummies?: string[];
  /** A person handed it in for the worker, so these and the summary are not the worker's words. */
  byPerson?: true;
}

/** What the gates saw in a task's accepted work. Tests are named by `nameOf`. */
export interface TaskFindings {
  /** Pairs of commits with only its own work between them. */
  stretches?: [from: string, to: string][];
  /** The accepted work before and after it. Not on a shared branch. */
  landed?: [from: string, to: string];
  diffstat?: { files: number; insertions: number; deletions: number };
  /** The dummies that a declaration let through. */
  dummies?: string[];
  /** The files that it changed of CI, hooks, and lint, type or coverage settings. */
  settings?: string[];
  /** Null when no results could be read, so that only the exit status was judged. `skipped` are new, and do not run. */
  tests?: { added: string[]; changed: string[]; removed: string[]; skipped?: string[] } | null;
  /** For a task that brought in a commit: the files that conflicted, and those in which a side's change is not kept as it was. */
  resolution?: { conflicts: string[]; lostForeign: string[]; lostOwn: string[] };
  /** These failed once, and then passed. */
  flaky?: string[];
  /** The old tests that no longer hold, and the changed files that concern them. Set only where that was allowed or declared. */
  waived?: { tests: string[]; files: string[] };
}

/** An agent's decision that counts only once a person has approved it. */
export interface Approval {
  of: 'changes-tests' | 'skip';
  /** The agent, and its reason. */
  by: string;
  why: string;
  approvedAt: number | null;
}

/** A second reader's view of one hand-in. */
export interface Review {
  /** The accepted work as it was then, and the commit that was handed in. They are the same if nothing was changed. */
  onto: string;
  commit: string;
  /** What the other gates found, as the reviewer is told. */
  evidence: string;
  /** Set while the reviewer has it. */
  givenAt: number | null;
  /** Why each of the reviewer's tries has ended with no verdict. */
  failures: string[];
  /** Null until it is given. */
  verdict: 'pass' | 'reject' | null;
  reasons: string | null;
  by: 'reviewer' | 'person' | null;
}
