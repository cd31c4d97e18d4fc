/** Progress through the escalating steps against one problem. `key` names the problem: a new one starts at step 0. */
export interface Ladder {
  key: string;
  step: number;
  /** When the last step was taken, or the problem was first seen. */
  at: number;
}

/** A run of turns that ended in a cap or an error. It lasts until a turn goes well. */
export interface Fault {
  kind: 'cap' | 'passing' | 'account';
  /** When it was last seen afresh, or last tried. */
  at: number;
  tries: number;
  /** It has been told to go on, and the outcome is not in yet. */
  trying: boolean;
  /** Other agents of its program have it too, or will. When one of them recovers, this one is tried again. */
  shared: boolean;
  /** A person has been told, for this agent or for all that it hits. */
  told: boolean;
  /** It showed as the program started, before anything was asked of it. */
  atStart?: boolean;
  /** Its budget is spent, and a person has been told that. */
  spent: boolean;
  resetsAt: number | null;
  /** What the program said. */
  message: string | null;
}

/** A turn that has yet to end well. `others` are agents and the watchdog, and `itself` is a program with nobody at it. */
export interface OpenTurn {
  by: 'person' | 'others' | 'itself';
  since: number;
}

/** What the watchdog remembers about an agent. It is stored with the agent; a person's `restart` empties it. */
export interface AgentHistory {
  // Budgets: the times at which each of these was tried.
  restarts?: number[];
  continues?: number[];
  enters?: number[];
  stallRecoveries?: number[];
  dialogRestarts?: number[];
  /** Restarts because a file that its sandbox protects was replaced. */
  sandboxRenewals?: number[];
  /** When a leader was told of a dialog that was closed for it. */
  refusalNotes?: number[];

  duty?: Ladder;
  draft?: Ladder;
  stall?: Ladder;
  dialog?: Ladder;
  /** Getting out of a dialog that nobody answers. */
  dismissal?: Ladder;
  /** Steps against going in circles. Only calls after its time count towards the next. */
  loop?: Ladder;
  /** When a person was last told that it goes in circles. */
  loopToldAt?: number;
  /** The tasks that were taken from it for going in circles. They go to other workers. */
  circledOn?: string[];
  /** Interrupts of a worker whose task was taken away, or of a turn that goes in circles. */
  interrupt?: Ladder;
  /** New conversations, after ones that grew too long. */
  overflow?: Ladder;
  /** Set while it is at a limit on spending. The steps are interrupts of its present turn. */
  windDown?: Ladder;
  /** The duty for which it was asked to commit, near such a limit. */
  commitAsked?: string;
  /** When it was last let go on after one. */
  wentOnAt?: number;
  /** When a person last began a turn of an agent with a task budget and no team. That budget counts from then. */
  askedAt?: number;
  fault?: Fault;

  turn?: OpenTurn;
  /** When the last turn was dealt with, and how many that it began by itself a person has been told of since their own. */
  lastTurn?: { at: number; own: number };
  /** What it has asked in prose, without secrets, until a person answers. */
  question?: { at: number; text?: string };

  /** A crash now would cut a turn off. */
  midTurn?: boolean;
  /** A step is still to come that gets it out of its dialog or its error, so its team can count on it. */
  freeing?: boolean;
  /** Its task was taken away, and it has had none since. */
  relieved?: boolean;
  /** A person may have typed what is in its composer. */
  watched?: boolean;
  /** The pane's count of visits by a person, as last seen. */
  visit?: number;
  /** It went down with its tmux server or the machine, and is to be brought back. */
  restoring?: boolean;
  /** It is down while a disk is full, and is restarted once there is room, at no cost to its budget. */
  awaitingRoom?: boolean;
  /** The causes that a person has been told of, while they last. */
  told?: string[];

  // Agents of one program read these of each other, so that they are not all restored or woken at once.
  restoredAt?: number;
  wokenAt?: number;
  recoveredAt?: number;
}
