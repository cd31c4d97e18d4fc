import { basename, resolve } from 'node:path';
import { Readable, Stream } from 'node:stream';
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
  const entry = resolve(process.argv[1] ?? '');
  // `node --test` starts a process for each file, which may fail before it has any tests.
  const isChild = process.env.NODE_TEST_CONTEXT !== undefined;
  let listener = isChild ? begin(entry, isChild) : undefined;
  const isIsolated = !/test-isolation[= ]none/.test(process.execArgv.join(' '));
  const ofFiles = new WeakMap<Readable, boolean>();
  Readable.prototype.emit = function (type: string | symbol, ...args: unknown[]): boolean {
    if (this.constructor?.name === 'TestsStream' && String(type).startsWith('test:')) {
      const event = args[0] as TestEvent;
      // The stream of `node --test` or run() begins with a file, whose own process records its tests.
      if (type === 'test:enqueue' && !ofFiles.has(this))
        ofFiles.set(this, isIsolated && event.line === 1 && basename(event.name) === basename(event.file ?? ''));
      if (ofFiles.get(this) === false) {
        listener ??= begin(entry, isChild);
        listener(type, event);
      }
    }
    return Stream.prototype.emit.call(this, type, ...args);
  };
}

function begin(entry: string, isChild: boolean): (type: string | symbol, event: TestEvent) => void {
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
  return (type, event) => {
    hasTests = true;
    if (type === 'test:enqueue') unreported++;
    else if (type === 'test:start') names.splice(event.nesting, names.length, event.name);
    else if (type === 'test:pass' || type === 'test:fail') report(type === 'test:pass' ? 'pass' : 'fail', event);
    else if (type === 'test:plan' && event.nesting === 0) unreported = 0;
  };
}
