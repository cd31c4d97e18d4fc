import type { ProcessId } from '../../system/process-table.ts';
import type { UnattachedOption } from '../../system/tmux/unattached.ts';
import type { AgentHistory } from './agent-history.ts';
import type { Budgets } from './budgets.ts';

/** The states that a screen can show by itself. */
export const SCREEN_STATES = [
  'starting',
  'idle',
  'draft',
  'working',
  'retrying',
  'blocked',
  'capped',
  'errored',
  'unknown',
] as const;

export const AGENT_STATES = [...SCREEN_STATES, 'stalled', 'exited', 'stopped', 'lost'] as const;

export type AgentState = (typeof AGENT_STATES)[number];

/** What the owner lets a sandbox reach beyond the usual. Paths are absolute. */
export interface Grants {
  read: string[];
  write: string[];
  env: string[];
  sockets: string[];
}

/** Where an agent works. It is stored, since a sandbox must not be worked out from files that its agent can change. */
export interface Workplace {
  /** A `clone` is drover's copy of `repo`. A `folder` is in no repository, and a `reader` may only look at its checkout. */
  kind: 'clone' | 'checkout' | 'folder' | 'reader';
  /** The top folder, which holds the agent's `cwd`. */
  root: string;
  /** The owner's checkout: the same as `root` but for a clone. */
  repo: string;
  /** More that it must be able to read, such as its team's plan and report. */
  read?: string[];
}

/** Everything that a launch needs but the environment, which may hold secrets and is kept in a private file. */
export interface AgentSpec extends Budgets {
  cwd: string;
  prompt: string | null;
  /** Standing instructions, added to the program's own. */
  role: string | null;
  model: string | null;
  permissions: 'ask' | 'edits' | 'sandbox' | 'all';
  grants?: Grants;
  workplace?: Workplace;
  allow: string[];
  noAsk: boolean;
  trust: boolean;
  billing: 'inherit' | 'subscription';
  /** The program's sandbox mode, where a cell names one. */
  sandbox: string | null;
  /** The user's own arguments, from after `--`. */
  args: string[];
  /** Null takes the config's. */
  tick: number | null;
  stall: number | null;
  /** Its team has a budget. A member has none of its own. */
  teamBudgeted?: true;
  onStall: 'notify' | 'recover';
  fallbackModel: string | null;
  /** The percentage of each window of its subscription that it must leave unused. */
  reserve?: number;
  liveness: { processName: string } | { command: string } | null;
  /** False for an adopted agent whose command could not be worked out: it is only watched. */
  restartable: boolean;
}

/** Where one generation runs. */
export interface Placement {
  generation: number;
  pane: string;
  sessionId: string;
  serverPid: number;
  /** `start` is empty when the process had ended before it could be read. */
  process: ProcessId;
  /** The pane is a person's: drover never closes it or starts anything in it. */
  borrowed: boolean;
  /** The tmux option that, at launch, would have ended it once nobody was attached. */
  endsUnattached?: UnattachedOption;
  /** It was given a prompt as an argument, so its first empty composer does not mean idle. */
  prompted: boolean;
  /** It shares a helper process with the user's other sessions, so only its own process group is ever read or ended. */
  shared?: boolean;
  /** Which of its program's logins it uses, as in `Quota.login`. */
  login?: string;
  /** The drover that is its parent, where tmux is not, and that records `exit`. */
  parent?: ProcessId;
  /** How it ended, where its parent was drover rather than tmux. */
  exit?: { status: number | null; signal: string | null; at?: number };
}

export interface Agent {
  name: string;
  host: string;
  provider: string;
  spec: AgentSpec;
  team: string | null;
  /** 0 for a team's leader, from 1 for its workers, and -1 for its reviewer. */
  slot: number | null;
  generation: number;
  /** A removed agent keeps its row, so that its name never has the same generation twice. */
  wanted: 'running' | 'stopped' | 'removed';
  /** What was asked for and is not yet done. `close` clears away after an agent that has ended by itself. */
  pending: 'launch' | 'stop' | 'close' | null;
  /** The process that is carrying out `pending`. */
  operator: ProcessId | null;
  socket: string;
  placement: Placement | null;
  conversation: string | null;
  version: string | null;
  /** It has come up at least once since a person spawned it, so a crash is worth a restart. */
  proven: boolean;
  state: AgentState;
  reason: string | null;
  since: number;
  resetsAt: number | null;
  background: boolean;
  /** The watchdog's memory of its recoveries. */
  history: AgentHistory;
  launchedAt: number;
  createdAt: number;
}
