import type { Generated, Kysely, Selectable } from 'kysely';
import type { ProcessId } from '../system/process-table.ts';

// Times are epoch milliseconds. A column that holds an object or a boolean is listed in columns.ts.

export const AGENT_STATES = [
  'starting',
  'idle',
  'draft',
  'working',
  'retrying',
  'blocked',
  'capped',
  'errored',
  'unknown',
  'stalled',
  'exited',
  'stopped',
  'lost',
] as const;

export type AgentState = (typeof AGENT_STATES)[number];

/** Everything that a launch needs but the environment, which may hold secrets and is kept in a private file. */
export interface AgentSpec {
  cwd: string;
  prompt: string | null;
  role: string | null;
  model: string | null;
  permissions: 'ask' | 'edits' | 'all';
  allow: string[];
  noAsk: boolean;
  trust: boolean;
  billing: 'inherit' | 'subscription';
  sandbox: string | null;
  args: string[];
  /** Null takes the config's. */
  tick: number | null;
  stall: number | null;
  onStall: 'notify' | 'recover';
  fallbackModel: string | null;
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
  /** It was given a prompt as an argument, so its first empty composer does not mean idle. */
  prompted: boolean;
  /** It shares a helper process with the user's other sessions, so only its own process group is ever read or ended. */
  shared?: boolean;
  /** The drover that is its parent, where tmux is not, and that records `exit`. */
  parent?: ProcessId;
  /** How it ended, where its parent was drover rather than tmux. */
  exit?: { status: number | null; signal: string | null };
}

interface AgentTable {
  name: string;
  host: string;
  provider: string;
  spec: AgentSpec;
  team: string | null;
  /** 0 for a team's leader, and from 1 for its workers. */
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
  history: object;
  launchedAt: number;
  createdAt: number;
}

/**
 * `unconfirmed` was typed, or was about to be. `doubtful` is the same, but drover has given up finding out.
 * `filed` is only for reading in the inbox. `withdrawn` lost its point before it was typed.
 */
export type MessageStatus = 'queued' | 'unconfirmed' | 'doubtful' | 'delivered' | 'filed' | 'withdrawn';

interface MessageTable {
  seq: Generated<number>;
  id: string;
  recipient: string;
  sender: string;
  team: string | null;
  type: string;
  text: string;
  status: MessageStatus;
  /** The task attempt that it is about. It is withdrawn when that ends. */
  attempt: number | null;
  /**
   * The last paste that held it. `heard` is set once a hook reports that the program took it, and `unseen` when the
   * paste was made and the program did not draw it.
   */
  typing: { at: number; generation: number; text: string; enters: number; heard?: boolean; unseen?: boolean } | null;
  pastes: number;
  createdAt: number;
  deliveredAt: number | null;
}

export interface TeamSettings {
  isolation: 'shared' | 'worktree';
  /** What every member's spec starts from. */
  member: AgentSpec;
  providers: string[];
  /** How many workers it was created with. */
  workers: number;
  verifyCommand: string | null;
  setupCommand: string | null;
  verify: 'each' | 'end';
  /** False leaves out recovery and the automatic finalize; mail and dispatch go on. */
  watchdog: boolean;
  freshContext: boolean;
  taskTimeout: number;
  until: number | null;
  failover: string | null;
  useLoop: boolean;
  autoPr: boolean;
  /** Set before `gh` is first asked for one, so that there is never a second. `url` follows once it is known. */
  pullRequest?: { url: string | null };
  /** Set for a team that ainb made. Its own leader hands out the tasks, and `dir` is its folder. */
  takenOver?: { dir: string; branches: string[] };
  /** Set by shutdown: until `stopAt` its workers may checkpoint. */
  shutdown?: { at: number; stopAt: number };
  /** Set for a team on several hosts: each one's clone, and the host that runs the team whenever it is up. */
  spread?: { clones: Record<string, string>; preferred: string };
  /** Where `archive` puts its folder. */
  archive?: string;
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

export type TaskSource = { kind: 'plan'; file: string } | { kind: 'goal'; goal: string } | EpicSource;

interface TeamTable {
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
  source: TaskSource;
  /** Text that every worker is given. */
  preamble: string;
  settings: TeamSettings;
  /** How verify went on the base commit; null until it has run. */
  baseline: 'pass' | 'fail' | 'not_run' | null;
  /** No task is handed out until the plan is complete. */
  sealed: boolean;
  held: boolean;
  /** Set by finalize. `ok` means every task done or skipped, no conflict and no failed verify. */
  verdict: { at: number; ok: boolean; summary: string; commit?: string } | null;
  createdAt: number;
}

export type TaskStatus = 'open' | 'in_progress' | 'verifying' | 'blocked' | 'skipped' | 'done';

/**
 * How a task's bead stood when the two last agreed. `parked`: drover has blocked it. `held`: bd keeps it from the team,
 * and the task is blocked for that. `foreign`: bd keeps it, and the task is set aside anyway. `closed-elsewhere`: closed
 * in bd while no worker had it. `reopened`: open again after its work was accepted.
 */
export type Mirror = 'open' | 'claimed' | 'parked' | 'held' | 'foreign' | 'closed' | 'closed-elsewhere' | 'reopened';

interface TaskTable {
  team: string;
  id: string;
  position: number;
  title: string;
  description: string;
  after: string[];
  status: TaskStatus;
  /** Who has it, or had it last. */
  assignee: string | null;
  /** The commit that was handed in; null when the task changed nothing. */
  commit: string | null;
  /** The commits that the task added. */
  commits: string[];
  summary: string | null;
  /** Why it is blocked, or came back to the pool. */
  reason: string | null;
  /** What a person said with `task retry`. */
  note: string | null;
  /** The branch that holds an earlier attempt's unfinished work. */
  saved: string | null;
  /** Attempts since it was added or retried. */
  attempts: number;
  /** Null for a task that has no bead. */
  mirror: Mirror | null;
}

/** One assignment of a task to a worker. Unique indexes allow one open attempt per task and one per worker. */
interface AttemptTable {
  id: Generated<number>;
  team: string;
  task: string;
  agent: string;
  /**
   * `preparing`: its worktree is being set up and the worker has not been told. `releasing`: it is fenced, and its
   * unfinished work is still to be saved.
   */
  phase: 'preparing' | 'working' | 'verifying' | 'releasing' | 'ended';
  /** `abandoned` becomes `released` once the worker's host is back, and has saved the work. */
  outcome: 'done' | 'blocked' | 'released' | 'skipped' | 'abandoned' | null;
  startCommit: string | null;
  /** How often it was handed in and sent back. */
  rejections: number;
  /** Time that does not count towards the task's time limit. */
  excusedMs: number;
  startedAt: number;
  endedAt: number | null;
}

interface JournalTable {
  seq: Generated<number>;
  at: number;
  host: string;
  agent: string | null;
  team: string | null;
  event: string;
  text: string;
  /** A person should be told. */
  alert: boolean;
  /** The evidence. */
  detail: Record<string, unknown> | null;
}

/** One alert on its way through one channel. It is `dropped` when nobody was there, or drover gave up. */
interface NotificationTable {
  /** The alert's `seq` in the journal. */
  entry: number;
  channel: string;
  status: 'owed' | 'sent' | 'dropped';
  attempts: number;
  dueAt: number;
}

interface HostTable {
  name: string;
  /** The lock that keeps the watchdog single. */
  watchdog: ProcessId | null;
  heartbeatAt: number | null;
  mode: 'on' | 'observe-only' | 'stopped';
  held: boolean;
}

/** `running` and `probe_failed` are open. `interrupted` was cut short by something outside its own work. */
export type SubagentStatus = 'running' | 'probe_failed' | 'done' | 'failed' | 'interrupted' | 'fenced';

/** Why a subagent ended without finishing, and what it left for the next attempt. */
export interface SubagentEnding {
  kind: 'error' | 'capped' | 'stopped' | 'lost' | 'incomplete';
  cause: string;
  resetsAt: number | null;
  output: string | null;
}

/** What the parent has been told, so that no cause is reported twice. */
export interface SubagentTold {
  /** The deadline that was reported as passed. */
  overdue?: number;
  /** The time of the last progress before the silence that was reported. */
  stale?: number;
  /** Probes go unanswered: since when, when the last step was taken, and how many steps there have been. */
  probing?: { since: number; at: number; steps: number };
  /** That its usage limit has reset. */
  reset?: boolean;
  /** That it went on working after its fence. */
  unfenced?: boolean;
}

/** One attempt at a named piece of background work. */
interface SubagentTable {
  registry: string;
  name: string;
  gen: number;
  /** The agent whose registry it is; null for a `--state-dir`. */
  parent: string | null;
  parentGeneration: number | null;
  status: SubagentStatus;
  /** It was found in the program's own records, which will also say how it ends. */
  observed: boolean;
  agentId: string | null;
  sessionId: string | null;
  class: string;
  task: string;
  prompt: string | null;
  transcript: string | null;
  spawnedAt: number;
  deadlineAt: number;
  extensions: number;
  told: SubagentTold;
  /** What happened to it, for the report at the cap. */
  trail: string[];
  ending: SubagentEnding | null;
  endedAt: number | null;
}

/** A subagent's last attempt to end its turn with work left over. */
interface HandbackTable {
  sessionId: string;
  agentId: string;
  label: string;
  remains: string;
  /** `returned`: it was sent back. `waiting`: it was let go, and its parent has not been told. */
  stage: 'returned' | 'waiting' | 'surfaced';
  at: number;
}

export interface Schema {
  agents: AgentTable;
  messages: MessageTable;
  teams: TeamTable;
  tasks: TaskTable;
  attempts: AttemptTable;
  journal: JournalTable;
  notifications: NotificationTable;
  hosts: HostTable;
  subagents: SubagentTable;
  handbacks: HandbackTable;
}

/** The store, or a transaction on it. */
export type Db = Kysely<Schema>;

export type Agent = Selectable<AgentTable>;
export type Message = Selectable<MessageTable>;
export type Team = Selectable<TeamTable>;
export type Task = Selectable<TaskTable>;
export type Attempt = Selectable<AttemptTable>;
export type JournalEntry = Selectable<JournalTable>;
export type Notification = Selectable<NotificationTable>;
export type Host = Selectable<HostTable>;
export type Subagent = Selectable<SubagentTable>;
