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
export interface Subagent {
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
export interface HandbackTable {
  sessionId: string;
  agentId: string;
  label: string;
  remains: string;
  /** `returned`: it was sent back. `waiting`: it was let go, and its parent has not been told. */
  stage: 'returned' | 'waiting' | 'surfaced';
  at: number;
}
