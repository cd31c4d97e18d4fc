import type { Environment } from '../system/environment.ts';
import type { Turn } from './turn.ts';

/** What drover knows about one program's background subagents. */
export interface SubagentSupport {
  /** Every background subagent that these conversations started, oldest first. Cheap when nothing has changed. */
  list(source: SubagentSource): Promise<SubagentRecord[]>;
  /** When a subagent's transcript last gained more than a retry; null when the file is not one of this program's. */
  progressIn?(transcript: string): Promise<number | null>;
  /** The tools with which a parent sends a subagent a message, and ends one; null when there is none. */
  tools: { message: string; stop: string | null };
}

export interface SubagentSource {
  cwd: string;
  env: Environment;
  conversations: readonly string[];
}

/** Times are epoch milliseconds. */
export interface SubagentRecord {
  id: string;
  conversation: string;
  description: string;
  prompt: string | null;
  transcript: string | null;
  /** When it was started, or last resumed after it had ended. */
  startedAt: number;
  /** When it last did more than retry. */
  progressAt: number;
  /** It stays `running` until its parent can know otherwise. `interrupted` means that it was stopped on purpose. */
  turn: Turn;
  lastMessage: string | null;
}

/** How a program's hooks let drover refuse a step. */
export interface Guard {
  /** Null when the hook is of no concern to the guard. */
  read(event: string, payload: unknown): GuardedStep | null;
  /** What the hook prints to refuse the step, and to tell the model why. */
  refuse(step: GuardedStep, reason: string): string;
}

/** A step that the program is about to take, and waits for a hook to allow. `again`: the last one was refused. */
export type GuardedStep =
  | { kind: 'launch'; conversation: string; description: string; prompt: string }
  | { kind: 'resume'; conversation: string; id: string }
  | { kind: 'hand-back'; conversation: string; id: string; label: string; message: string; again: boolean }
  | { kind: 'stop'; conversation: string; again: boolean };
