import EventEmitter from 'node:events';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestResult } from '../result.ts';
import { claim, Records } from './record.ts';

interface TestEvent {
  name: string;
  nesting: number;
  file?: string;
  line?: number;
  skip?: string | boolean;
  todo?: string | boolean;
  expectFailure?: unknown;
  details?: { type?: string; error?: { failureType?: string } };
}

/**
 * Listens to the stream that node:test gives its reporters. Adding a reporter would replace the default one, and clash
 * with the project's. Results are taken in the process that runs the tests, where nothing they print can pass for one.
 */
export function hookNodeTest(): void {
  const entry = process.argv[1] ?? process.cwd();
  // `node --test` starts a process for each file, which may fail before it has any tests.
  const isChild = process.env.NODE_TEST_CONTEXT !== undefined;
  let listen = isChild ? begin(entry, isChild) : undefined;
  const emitters = EventEmitter as unknown as { init(this: EventEmitter, ...args: unknown[]): void };
  const { init } = emitters;
  emitters.init = function (...args: unknown[]): void {
    init.apply(this, args);
    if (this.constructor?.name !== 'TestsStream') return;
    this.once('test:enqueue', ({ name, file, line }: TestEvent) => {
      // This stream's tests are files, whose own processes record them.
      if (line === 1 && basename(name) === basename(file ?? '')) return;
      listen ??= begin(entry, isChild);
      listen(this);
    });
  };
}

function begin(entry: string, isChild: boolean): (stream: EventEmitter) => void {
  claim();
  const records = new Records();
  const names: string[] = [];
  let [hasTests, hasFailed, unreported] = [false, false, 0];
  records.whole(entry, 'fail');
  process.on('exit', (code: number) => {
    // `node --test` counts any script that exits 0 as a test. Those not named like one are mostly helpers.
    const isScript = !hasTests && /test|spec/i.test(basename(entry));
    records.whole(entry, unreported > 0 || (code !== 0 && !hasFailed) ? 'fail' : isScript ? 'pass' : undefined);
  });

  const report = (outcome: TestResult['status'], event: TestEvent): void => {
    const { name, nesting, file, skip, todo, expectFailure, details } = event;
    const status = [skip, todo, expectFailure].some((mark) => mark !== undefined && mark !== false) ? 'skip' : outcome;
    unreported--;
    if (details?.type === 'suite' && (status === 'pass' || details.error?.failureType === 'subtestsFailed')) return;
    hasFailed ||= status === 'fail';
    // An event's file is where test() was called, which may be a helper.
    const path = isChild || !file ? entry : file.startsWith('file:') ? fileURLToPath(file) : file;
    records.add({ file: path, name: [...names.slice(0, nesting), name].join(' > '), status });
  };
  return (stream) => {
    [hasTests, unreported] = [true, 1];
    stream
      .on('test:enqueue', () => unreported++)
      .on('test:start', ({ name, nesting }: TestEvent) => names.splice(nesting, names.length, name))
      .on('test:pass', (event: TestEvent) => report('pass', event))
      .on('test:fail', (event: TestEvent) => report('fail', event))
      .on('test:plan', ({ nesting }: TestEvent) => {
        if (nesting === 0) unreported = 0;
      });
  };
}
