import type { ProcessId } from '../../system/process-table.ts';
import type { AgentSpec } from './agents.ts';
import type { TeamBudgets } from './budgets.ts';
import type { Foreign, GateName } from './checks.ts';
import type { StoredPullRequest } from './pull-requests.ts';
import type { Revert, RevertRequest } from './reverts.ts';

export interface TeamSettings extends TeamBudgets {
  isolation: 'shared' | 'worktree';
  /** What every member's spec starts from. */
  member: AgentSpec;
  providers: string[];
  /** How many workers it was created with. */
  workers: number;
  verifyCommand: string | null;
  /** A person chose to have no verify command. Without that, work that nothing has tested is not ok. */
  untested?: boolean;
  setupCommand: string | null;
  /** The folder below the repository's top that the team works and verifies in, and the one that set-up runs in. */
  folders?: { work: string; setup: string };
  verify: 'each' | 'end';
  /** A glob of the JUnit XML files that the verify command writes. */
  verifyReport?: string;
  /** The gates that a person has turned off. */
  gatesOff?: GateName[];
  /** The program that reads each hand-in, with `--review`. */
  reviewer?: string;
  /** False leaves out recovery and the automatic finalize; mail and dispatch go on. */
  watchdog: boolean;
  freshContext: boolean;
  taskTimeout: number;
  until: number | null;
  failover: string | null;
  useLoop: boolean;
  autoPr: boolean;
  /** The pull request's feedback becomes tasks. It goes with `autoPr`. */
  followPr?: boolean;
  pullRequest?: StoredPullRequest;
  /** Set for a team that another tool made. Read it through `assignsTasks` and `inheritedBy`. */
  takenOver?: { dir: string; branches: string[] };
  /** Set by shutdown: until `stopAt` its workers may checkpoint. With `refunds`, it used up no task's attempt. */
  shutdown?: { at: number; stopAt: number; refunds?: true };
  /** When it last came back from a shutdown. */
  resumedAt?: number | undefined;
  /** The workers whose clones `resume` has begun to make again. */
  remaking?: string[];
  /** Set for a team on several hosts: each one's clone, and the host that runs the team whenever it is up. */
  spread?: { clones: Record<string, string>; preferred: string };
  /** The agent that created the team, and may direct it. Absent when a person did. */
  creator?: string;
  /** The tasks that a person has blocked or skipped. */
  setAside?: string[];
  /** The tasks that were taken out of the accepted work, oldest first, and the one that is about to be. */
  reverted?: Revert[];
  reverting?: RevertRequest | undefined;
  /** A task was taken out, and no report has been written since. */
  reportOwed?: true | 'unpushed' | undefined;
  /** What the newest report found. `diskFull` marks a failure that says nothing about the work, and `objected` a gate's. */
  verified?: {
    commit: string;
    command: string | null;
    status: 'pass' | 'fail' | 'not_run';
    diskFull: boolean;
    objected?: boolean;
    /** Why it failed or was objected to, and what was printed. */
    failure?: { task: null; why: string; output: string };
  };
  /** Set once a foreign commit has been brought in. Read it through `currentBase`. */
  base?: string;
  /** The newest such commits, each with the host on which its branch was seen. */
  broughtIn?: (Pick<Foreign, 'commit' | 'from'> & { host: string })[];
  /** The commits of the accepted work that such a commit has replaced, oldest first. */
  replaced?: Replacement[];
  /** The accepted work and its base before the clean merges that led to `merged`, and nothing else. */
  unmerged?: { accepted: string; base: string; merged: string };
  watched?: WatchedBase;
  /** The `baseKey` with which the base was last tried against the accepted work. */
  baseTried?: string;
  /** The watchdog's steps that have failed since they last succeeded, by `keyOf`. */
  failedSteps?: Record<string, FailedStep>;
  /** Where `archive` puts its folder. */
  archive?: string;
  /** Absent if an earlier release archived it. Only a person prunes such a team. */
  archivedAt?: number;
  /** When a person was first shown the team as it ended. */
  seenAt?: number;
  /** When the watchdog last pruned what it could, and whether that left it nothing to come back for. */
  pruneTried?: { at: number; cleared: boolean };
  /** Set before `prune` removes its refs: the base that had all its work, and that base's tip. `whole` once nothing is left. */
  pruned?: { branch: string; commit: string; whole?: true };
  /** Set once a newer team has taken its name. On the `unmoved` hosts its branches and refs still have the old one. */
  renamed?: { from: string; unmoved: string[] };
  /** 2 for the second team of its name, and so on. It keeps the teams apart on the git remote. */
  round?: number;
}

/** `by` stands for `commit` and those under it, as after an amend, a rebase or a squash. */
export interface Replacement {
  commit: string;
  by: string;
}

/** Where the base branch was last seen to stand. */
export interface WatchedBase {
  local: string | null;
  /** With a `problem`, `commit` is from an earlier fetch. */
  remote?: { name: string; commit: string | null; problem?: string } | undefined;
  fetchedAt: number;
}

export interface FailedStep {
  /** Its budget: the time of each failure. */
  at: number[];
  /** The last error. */
  why: string;
}

export interface GoalSource {
  kind: 'goal';
  goal: string;
  /** Set with `--approve-plan`. The team is sealed only once it is `given`. */
  approval?: 'planning' | 'awaited' | 'given';
  /** The tasks that a person wrote or changed during the planning. */
  byPerson?: string[];
}

export interface EpicSource {
  kind: 'epic';
  epic: string;
  /** The tracker's folder, for BEADS_DIR. */
  dir: string;
  /** What `bd swarm create` made. */
  swarm: string | null;
  /** Set for as long as bd fails. `told` once a person has been alerted. */
  trouble: { text: string; since: number; told: boolean } | null;
}

export interface IssuesSource {
  kind: 'issues';
  /** `owner/name` */
  repository: string;
  /** The checkout has a remote for another repository too, where a bare `#12` would be another issue. */
  forked?: true;
  /** By the id of each task that is an issue: the ids of its sub-issues. */
  parts: Record<string, string[]>;
}

export type StoredSource = { kind: 'plan'; file: string } | GoalSource | EpicSource | IssuesSource;

export interface Team {
  name: string;
  host: string;
  status: 'creating' | 'running' | 'shutdown' | 'archived';
  /** The process that is creating or finalizing it. */
  operator: ProcessId | null;
  /** The top folder of the person's checkout. */
  repo: string;
  baseBranch: string | null;
  baseCommit: string;
  /** A commit that holds the base and all accepted work. */
  accepted: string;
  source: StoredSource;
  /** Text that every worker is given. */
  preamble: string;
  settings: TeamSettings;
  /** How verify went on the base commit; null until it has run. */
  baseline: 'pass' | 'fail' | 'not_run' | null;
  /** No task is handed out until the plan is complete. */
  sealed: boolean;
  held: boolean;
  /**
   * Set by finalize. `ok` means that every task is done or set aside by a person, and that the result passed.
   * `awaiting` is set when only a person's approval is missing for that.
   */
  verdict: { at: number; ok: boolean; awaiting?: true; summary: string; commit?: string } | null;
  createdAt: number;
}
