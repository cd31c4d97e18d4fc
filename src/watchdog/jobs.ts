import { describeError } from '../system/errors.ts';

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 30_000;

interface Failure {
  count: number;
  since: number;
  retryAt: number;
  message: string;
  reported: boolean;
}

/** Background work by name. One job of a name runs at a time, so slow work holds up nothing but its own repetition. */
export class Jobs {
  readonly #running = new Map<string, Promise<void>>();
  readonly #failures = new Map<string, Failure>();
  readonly #changed: () => void;
  readonly #log: (name: string, error: unknown) => void;

  /** `changed` is called when a job may have changed the store. */
  constructor(changed: () => void, log: (name: string, error: unknown) => void) {
    this.#changed = changed;
    this.#log = log;
  }

  get names(): string[] {
    return [...this.#running.keys()];
  }

  /** False while a job of that name runs, or is waiting to be tried again after it failed. */
  isFree(name: string): boolean {
    return !this.#running.has(name) && performance.now() >= (this.#failures.get(name)?.retryAt ?? 0);
  }

  /** Starts `work` if the name is free. Work that returns `false` says that it changed nothing. */
  start(name: string, work: () => Promise<unknown>): void {
    if (!this.isFree(name)) return;
    const finish = (result: unknown): void => {
      this.#running.delete(name);
      if (result !== false) this.#changed();
    };
    const succeed = (result: unknown): void => {
      this.#failures.delete(name);
      finish(result);
    };
    const fail = (error: unknown): void => {
      this.noteFailure(name, error);
      finish(true);
    };
    this.#running.set(name, Promise.resolve().then(work).then(succeed, fail));
  }

  /** Logs a failure, unless it is the same as the last one of that name. */
  noteFailure(name: string, error: unknown): void {
    const message = describeError(error);
    const last = this.#failures.get(name);
    if (last?.message !== message) this.#log(name, error);
    const count = (last?.count ?? 0) + 1;
    const retryAt = performance.now() + Math.min(FIRST_RETRY_MS * 2 ** (count - 1), LAST_RETRY_MS);
    this.#failures.set(name, { since: performance.now(), reported: false, ...last, count, retryAt, message });
  }

  /** The work that has kept failing for that long, each piece once. */
  takeLastingFailures(ms: number): { name: string; message: string }[] {
    const now = performance.now();
    // Work that has not been asked for again since it failed is no longer wanted.
    for (const [name, { retryAt }] of this.#failures) {
      if (!this.#running.has(name) && now - retryAt > 2 * LAST_RETRY_MS) this.#failures.delete(name);
    }
    const lasting = [...this.#failures].filter(
      ([, each]) => !each.reported && each.count > 2 && now - each.since >= ms,
    );
    for (const [, failure] of lasting) failure.reported = true;
    return lasting.map(([name, { message }]) => ({ name, message }));
  }
}

/** Runs `work` on each item in turn, so that one that fails holds back no other, and then throws the first failure. */
export async function tryEach<T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  for (const item of items) await work(item).catch((error: unknown) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}
