import type { Context } from '../../agents/context.ts';
import type { Environment } from '../../providers/provider.ts';
import type { EpicSource, StoredSource, Task } from '../../store/schema.ts';
import type { NewTask } from '../../store/tasks.ts';

/** What `--order` takes. */
export type AskedOrder = 'written' | 'parallel';

/** Something that is not done, and yet became no task. */
export interface LeftOut {
  /** Such as "line 4", the name of a file, or "#12". */
  where: string;
  text: string;
  /** Completes "It is left out because …". */
  why: string;
}

/** What `create` shows of how the tasks were read. */
export interface Understood {
  /** What a person calls it, such as "spec-kit". */
  format: string;
  /** What orders the tasks besides the dependencies that they state. With `parallel`, nothing does. */
  order: AskedOrder | 'priority';
  leftOut: LeftOut[];
  /** The main sections of a Markdown plan, each with the number of tasks to do that it gave. */
  sections?: { heading: string; tasks: number }[];
}

/** What a team starts with. */
export interface Opening {
  /** Absent while the tasks are yet to be planned. */
  understood?: Understood;
  source: StoredSource;
  /** Text for every worker. */
  preamble: string;
  tasks: NewTask[];
  warnings: string[];
}

/** What became of a task. `commits` are those of its work that the result holds. */
export type TaskOutcome = Pick<Task, 'id' | 'status'> & { commits: readonly unknown[] };

/** Where one team's tasks come from, and where what became of them is told. */
export interface TaskSource {
  /** What a person calls it. */
  label: string;
  /** What the leader must break into tasks before work can start. */
  goal?: string;
  /** The file that the tasks were read from. Members may read it, and it need not be committed. */
  file?: string;
  /** Set for a source that goes on changing, and so must be followed. It is kept on one machine. */
  tracker?: Pick<EpicSource, 'epic' | 'dir' | 'swarm' | 'trouble'> & {
    /** The command that `register` runs. */
    registers: string;
    /** What every worker is told about it. */
    rule: string;
    /** Its own files in the checkout, which drover changes. */
    paths: RegExp;
    /** What a member needs so that its own calls reach the same tracker, under its own name. */
    environment(member: string): Environment;
  };
  /** The lines by which the pull request closes issues, such as "Closes #12". */
  closes?(tasks: readonly TaskOutcome[]): string[];
  /** Makes the team known to the source, and returns what to store from then on. */
  register(ctx: Context): Promise<StoredSource>;
  /** Takes a task for the worker. Returns why it cannot be had, or null. */
  claim(ctx: Context, task: Task, worker: string): Promise<string | null>;
  /** Adds a task, and returns the id that the source gave it; null if it gives none. */
  add(ctx: Context, task: Omit<NewTask, 'id'>): Promise<string | null>;
  /** Brings the tasks and the source into agreement. A source that fails sets `tracker.trouble`, and does not throw. */
  follow(ctx: Context): Promise<void>;
}
