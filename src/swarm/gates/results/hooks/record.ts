// This folder's code runs inside the project's own processes. It must leave them as they would be without it.
import { appendFileSync, openSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type TestResult, WHOLE } from '../result.ts';

/** One line of a records file. It replaces an earlier one with its `id`, and with no `status` it only removes that. */
export type Line = Partial<TestResult> & { id?: string };

const HOOKS = import.meta.dirname;

/** Whether a test started this process, in which case its results are not the project's. */
export function isNested(): boolean {
  return process.env.DROVER_IN_TEST === HOOKS;
}

/** Keeps the hooks from whatever this process starts from now on. */
export function claim(): void {
  const { env } = process;
  env.DROVER_IN_TEST = HOOKS;
  if (env.PATH) env.PATH = env.PATH.replaceAll(join(HOOKS, 'bin') + delimiter, '');
  const options = env.NODE_OPTIONS?.replaceAll(`--require=${JSON.stringify(join(HOOKS, 'preload.cjs'))}`, '').trim();
  if (options) env.NODE_OPTIONS = options;
  else delete env.NODE_OPTIONS;
}

/** The results of one run. Each is written at once, since the process may end at any time. */
export class Records {
  // Tests may replace these functions.
  readonly #append = appendFileSync;
  readonly #stringify = JSON.stringify;
  readonly #path = join(HOOKS, 'records', `${process.pid}-${process.hrtime.bigint()}.jsonl`);
  #descriptor: number | undefined;
  #unwritten = '';

  constructor() {
    this.add({});
  }

  add(line: Line): void {
    this.#unwritten += `${this.#stringify(line)}\n`;
    try {
      this.#descriptor ??= openSync(this.#path, 'a');
      this.#append(this.#descriptor, this.#unwritten);
      this.#unwritten = '';
    } catch {
      // A test has mocked the file system. The next line takes this one along.
    }
  }

  /** Sets the result of a file or folder as a whole. It is failed at the start, so that it stays so after a crash. */
  whole(file: string, status: TestResult['status'] | undefined): void {
    this.add({ id: file, file, name: WHOLE, status });
  }
}
