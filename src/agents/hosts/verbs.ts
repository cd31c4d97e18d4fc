import type { Agent, Task } from '../../store/schema.ts';
import type { Caller } from '../caller.ts';
import type { Answered } from '../dialogs/choices.ts';
import type { Preview, SpecChanges } from '../launch/spec.ts';
import type { Evidence, Frame } from '../observe/verdict.ts';

/** A spawn as it crosses the store. It has no environment: the agent gets that of the host it runs on. */
export interface RemoteSpawn {
  name: string;
  provider?: string | undefined;
  changes: SpecChanges;
  /** The asker's folder, as a repository's address and a path within it. */
  from: { address: string; prefix: string } | null;
  /** The same as a path, for a folder that has no remote to know it by. */
  folder: string;
}

/** Where the work of an agent with a workspace of its own is. */
export interface SoloWork {
  path: string;
  /** The agent's branch in the owner's repository; null once it is deleted. */
  branch: string | null;
  /** Why the folder must stay; null if it holds nothing of its own. */
  kept: string | null;
  /** The command that takes its commits; null if it has none to take. */
  merge: string | null;
}

/** All that one host can ask of another. Each is an operation that needs the panes or files of the host it runs on. */
export interface Verbs {
  look(ask: { name: string }): Evidence;
  peek(ask: { name: string; history: number }): { screen: string; live: boolean };
  frame(ask: { name: string }): Frame | null;
  answer(ask: { name: string; label?: string; text?: string; expected: { id?: string; holding?: string } }): Answered;
  restart(ask: { name: string; fresh?: boolean }): Agent;
  restore(ask: { name: string }): Agent[];
  remove(ask: { name: string }): SoloWork | null;
  spawn(ask: RemoteSpawn): { agent: Agent; launched: boolean };
  preview(ask: RemoteSpawn): Preview;
  /** Starts a new team's workers. */
  enlist(ask: { team: string; slots: number[] }): Agent[];
  /** Clears away what `enlist` made, for a team that could not be created. */
  dismiss(ask: { team: string }): void;
  diff(ask: { team: string; id: string }): { task: Task; diff: string };
}

export type Verb = keyof Verbs;
export type Ask<V extends Verb> = Parameters<Verbs[V]>[0];
export type Answer<V extends Verb> = ReturnType<Verbs[V]>;

export interface Question<V extends Verb = Verb> {
  verb: V;
  ask: Ask<V>;
  /** An agent is held to the same rules on every host. */
  caller: Caller | null;
}
