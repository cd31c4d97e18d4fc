/** A pid alone is reused; with its start time it names one process for ever. */
export interface ProcessId {
  pid: number;
  start: string;
}

export interface ProcessInfo extends ProcessId {
  parent: number;
  group: number;
  /** The process group that has its terminal. */
  foreground: number;
  suspended: boolean;
  /** CPU time used, with that of the children it has waited for. */
  cpuMs: number;
}

/** What a standard stream leads to. A socket counts as a pipe. */
export type Stream = 'pipe' | 'terminal' | 'other';

/** The system's view of its processes. Zombies are left out. A failed read throws: it never means "gone". */
export interface ProcessTable {
  one(pid: number): ProcessInfo | null;
  all(): ProcessInfo[];
  argv(pid: number): string[];
  executable(pid: number): string | null;
  cwd(pid: number): string | null;
  /** `NAME=value` entries; empty for another user's process. */
  environment(pid: number): string[];
  /** The pids whose environment passes the test. */
  withEnvironment(test: (entries: readonly string[], pid: number) => boolean): number[];
  /** Its standard input and output. */
  streams(pid: number): Stream[];
  /** The working folder of each process that lets it be read. */
  folders(): Map<number, string>;
  /** Changes at each boot. */
  boot(): string;
  /** The time that follows the boot in a `start`, in epoch milliseconds. */
  epoch(started: string): number;
  /** How much too early that time can be. */
  startErrorMs: number;
}
