import type { Context } from '../../agents/context.ts';
import type { Agent, Attempt, Task, Team, Workplace } from '../../store/schema.ts';
import type { Home } from '../../system/home.ts';

/** A worker, or one that is about to be added or has been removed. */
export type Worker = Pick<Agent, 'name' | 'spec'>;

/** A task, with the attempt and the worker that have it. */
export interface Assignment {
  team: Team;
  task: Task;
  attempt: Attempt;
  worker: Agent;
}

/** The commits that a task hands in, and the last of them. */
export type Work = Pick<Task, 'commit' | 'commits'>;

export interface Branch {
  branch: string;
  commit: string;
}

export interface Checkout {
  path: string;
  /** Null on a detached HEAD. */
  branch: string | null;
}

/** What a save found in a worker's place. A reset replaces nothing else. */
export interface Seen {
  /** The commits that HEAD and the worker's branch were at. */
  head: string;
  tip: string;
  /** For the place's folder and each repository inside it, the commits that hold its files. */
  files: Map<string, string[]>;
}

/** Where an attempt's work has been saved, in the team's repository on this machine. */
export interface Saved {
  /** The branch for the next worker to go on from. */
  branch: string | null;
  /** The branches with what does not belong on that one, such as a stash. */
  others: string[];
  /** False if an earlier saving had got it all. */
  changed: boolean;
  /** The worker's place needs no reset before another task. */
  tidy: boolean;
  /** Null if the worker has no place of its own. */
  seen: Seen | null;
  /** The team is on several hosts, and its remote did not take the branches. */
  stranded: boolean;
}

export const NOTHING_SAVED: Saved = {
  branch: null,
  others: [],
  changed: false,
  tidy: true,
  seen: null,
  stranded: false,
};

export interface BroughtIn {
  /** False when there was nothing new. */
  merged: boolean;
  /** Branches that the worker now has, with what earlier attempts left beside their work. Absent if there are none. */
  unmerged?: string[];
}

/** What a team has in git on this machine. */
export interface Inventory {
  workers: Branch[];
  /** The branches that unfinished work was saved on. */
  saved: Branch[];
  /** The workers' own folders. */
  worktrees: Checkout[];
}

export interface Wording {
  /** Where the workers are. The base's name follows. */
  place: string;
  /** What `create` says while it makes their places, if that takes time. */
  making?: string;
  /** What becomes of the files that the owner has not committed. */
  uncommitted: string;
  /** What the report says of the base. */
  merged: string;
}

/**
 * Where a team's workers work, and how commits get in and out. Every commit that a method returns is in `team.repo`,
 * so no other code runs git in a worker's folder.
 */
export interface Workspace {
  /** Whether work stays off the base until it is merged. Only then can a task be verified before it is accepted. */
  isolated: boolean;
  /** What the worker of this name is told about its place. */
  rule(team: Team, worker: string): string;
  /** How a person is told of it. */
  wording(team: Team): Wording;
  /** Where the worker of this name works. It looks at no file. */
  locate(home: Home, team: Team, worker: string): Workplace;
  /** What exists already that `make` would make, in words; null if nothing. */
  findObstacle(team: Team, worker: Worker): Promise<string | null>;
  /** Gets ready, once for each machine, to make places. Returns warnings. */
  prepare(ctx: Context, team: Team): Promise<string[]>;
  /** Makes the worker's place, at the base or at `commit`, and with the set-up command run. */
  make(ctx: Context, team: Team, worker: Worker & { slot: number }, commit?: string): Promise<void>;
  /** Undoes `make`, however far it got, for a worker that has done no work. */
  discard(ctx: Context, team: Team, worker: string): Promise<void>;
  /** Undoes a `make` whose worker was never added, unless the place may hold work. */
  discardUnused(ctx: Context, team: Team, worker: Worker): Promise<void>;
  /** The commit that the worker is at. */
  head(ctx: Context, team: Team, worker: Worker): Promise<string>;
  /** Whether all of the worker's work is checked out, so that it can take its task up again as the place stands. */
  canGoOn(ctx: Context, team: Team, worker: Worker): Promise<boolean>;
  /** Merges the accepted work, and any earlier attempt's, into the worker's branch. */
  bringIn(ctx: Context, assignment: Assignment): Promise<BroughtIn>;
  /** The task's commits. It refuses work that is not fit to be handed in. */
  takeOut(ctx: Context, assignment: Assignment, noChanges: boolean): Promise<Work>;
  /** A commit of all that is known to be the worker's and is not accepted, and the files that it has not committed. */
  workSoFar(ctx: Context, team: Team, worker: Worker): Promise<{ commit: string | null; files: string[] }>;
  /** Puts that on the attempt's own branch, and whatever else the worker made on branches beside it. */
  save(ctx: Context, team: Team, worker: Worker, attempt: Attempt): Promise<Saved>;
  /**
   * Puts the worker's branch and files at the accepted work, and returns null. If something has changed since the save,
   * it stops short and names that. Then save again. On the `lastTry` it sets such files aside instead, and goes on.
   */
  reset(ctx: Context, team: Team, worker: Worker, seen: Seen, lastTry: boolean): Promise<string | null>;
  /** Lets the whole team reach this commit. Call it before the store names it. */
  share(ctx: Context, team: Team, commit: string | null): Promise<void>;
  /** Makes sure that `team.repo` has the accepted work, and what was handed in or saved for the task. */
  gather(ctx: Context, team: Team, task: Task): Promise<void>;
  /** Brings what the owner sees of the work up to date, such as the workers' branches; with `since`, only those that moved then. */
  publish(ctx: Context, team: Team, since?: number): Promise<void>;
  /** Gives the team's present name to the branches that still start with its old one, `from`. */
  rename(ctx: Context, team: Team, from: string): Promise<void>;
  list(ctx: Context, team: Team): Promise<Inventory>;
  uncommitted(ctx: Context, team: Team): Promise<{ path: string; files: string[] }[]>;
}
