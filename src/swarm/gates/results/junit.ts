import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { XMLParser } from 'fast-xml-parser';
import { glob } from 'tinyglobby';
import { orNull } from '../../../system/errors.ts';
import type { RunPlace } from '../../workspace/commands/sandbox.ts';
import { readInside } from './files.ts';
import { type TestResult, WHOLE } from './result.ts';

type Place = Pick<RunPlace, 'root' | 'cwd'>;

/** An element's attributes, and its children by their tag. */
type Element = { attributes?: Record<string, string> } & {
  [tag in 'testsuites' | 'testsuite' | 'testcase' | 'failure' | 'error' | 'skipped']?: Element[];
};

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: '',
  attributesGroupName: 'attributes',
  htmlEntities: true,
  isArray: (tag, _path, _leaf, isAttribute) => !isAttribute && tag !== 'attributes',
  stopNodes: ['*.system-out', '*.system-err', '*.failure', '*.error'],
});

/** Call this before a run. What it returns reads the JUnit XML files that match `pattern` and were written since. */
export async function watchReports(place: Place, pattern: string): Promise<() => Promise<TestResult[] | undefined>> {
  const before = await changeTimes(place, pattern);
  return async () => {
    const written = [...(await changeTimes(place, pattern))].filter(([path, time]) => before.get(path) !== time);
    const reports = written.flatMap(([file]): TestResult[][] => {
      const text = readInside(place.root, file) ?? '';
      // A wide pattern also matches other files, such as a coverage report.
      if (!text.includes('<testsuite')) return [];
      return [orNull(() => casesIn(parser.parse(text, true), place)) ?? [{ file, name: WHOLE, status: 'fail' }]];
    });
    return reports.length > 0 ? reports.flat() : undefined;
  };
}

async function changeTimes({ cwd }: Place, pattern: string): Promise<Map<string, bigint | null>> {
  const paths = pattern ? await glob(pattern, { cwd, absolute: true, dot: true, followSymbolicLinks: false }) : [];
  return new Map(paths.sort().map((path) => [path, orNull(() => statSync(path, { bigint: true }).ctimeNs)]));
}

function casesIn(suite: Element, place: Place): TestResult[] {
  const own = (suite.testcase ?? []).map((test): TestResult => {
    // A suite's name may hold a time, so it is used only for want of a class.
    const { name, classname = suite.attributes?.name, file = suite.attributes?.file } = test.attributes ?? {};
    return {
      file: file ? resolve(place.cwd, file) : '',
      name: [...new Set([classname, name])].filter(Boolean).join(' > '),
      status: statusOf(test),
    };
  });
  const suites = [...(suite.testsuites ?? []), ...(suite.testsuite ?? [])];
  return [...own, ...suites.flatMap((each) => casesIn(each, place))];
}

function statusOf({ attributes, failure, error, skipped }: Element): TestResult['status'] {
  // GoogleTest and CTest mark a disabled test by an attribute alone.
  if (skipped || /^(notrun|disabled|skipped)$/.test(attributes?.status ?? '')) return 'skip';
  return failure || error ? 'fail' : 'pass';
}
