import Module from 'node:module';
import { claim, Records } from './record.ts';

type Totals = Record<`num${'Total' | 'Passed' | 'Failed' | 'Pending'}TestSuites`, number>;

interface FileResult {
  testFilePath: string;
  testExecError?: unknown;
  testResults: { ancestorTitles: string[]; title: string; status: string; failing?: boolean }[];
}

interface Tally {
  makeEmptyAggregatedTestResult(): Totals;
  addResult(totals: Totals, result: FileResult): void;
}

/** Jest adds each file's result to its totals through one package, whatever starts it and whichever reporters it has. */
export function hookJest(): void {
  const loader = Module as unknown as { _load(request: string, ...rest: unknown[]): unknown };
  const load = loader._load;
  loader._load = function (request: string, ...rest: unknown[]): unknown {
    const loaded = load.call(this, request, ...rest);
    return request === '@jest/test-result' ? recording(loaded as Tally) : loaded;
  };
}

function recording(tally: Tally): Tally {
  const runs = new WeakMap<Totals, Records>();
  return {
    ...tally,
    makeEmptyAggregatedTestResult(): Totals {
      const totals = tally.makeEmptyAggregatedTestResult();
      runs.set(totals, begin(totals));
      return totals;
    },
    addResult(totals: Totals, result: FileResult): void {
      tally.addResult(totals, result);
      const [records, file] = [runs.get(totals), result.testFilePath];
      if (result.testExecError) records?.whole(file, 'fail');
      for (const { ancestorTitles, title, status: outcome, failing } of result.testResults) {
        const status = outcome === 'failed' ? 'fail' : outcome === 'passed' && !failing ? 'pass' : 'skip';
        records?.add({ file, name: [...ancestorTitles, title].join(' > '), status });
      }
    },
  };
}

function begin(totals: Totals): Records {
  claim();
  const [records, folder] = [new Records(), process.cwd()];
  records.whole(folder, 'fail');
  process.on('exit', () => {
    const ended = totals.numPassedTestSuites + totals.numFailedTestSuites + totals.numPendingTestSuites;
    if (ended >= totals.numTotalTestSuites) records.whole(folder, undefined);
  });
  return records;
}
