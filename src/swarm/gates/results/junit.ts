import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { XMLParser } from 'fast-xml-parser';
import { glob } from 'tinyglobby';
import { orNull } from '../../../system/errors.ts';
import { isInside, realPath } from '../../../system/files.ts';
import type { RunPlace } from '../../workspace/commands/sandbox.ts';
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
export async function watchReports(
  place: Place,
  pattern: string | undefined,
): Promise<() => Promise<TestResult[] | undefined>> {
  const before = await findReports(place, pattern);
  return async () => {
    const written = [...(await findReports(place, pattern))].filter(([path, time]) => before.get(path) !== time);
    if (written.length === 0) return undefined;
    return written.flatMap(([path]): TestResult[] => {
      const tests = orNull(() => casesIn(parser.parse(readFileSync(path, 'utf8'), true), place));
      return tests ?? [{ file: path, name: WHOLE, status: 'fail' }];
    });
  };
}

/** Each report, with the time of its last change. A link that leads out of the workspace is not followed. */
async function findReports({ root, cwd }: Place, pattern: string | undefined): Promise<Map<string, bigint>> {
  const paths = pattern ? await glob(pattern, { cwd, absolute: true, dot: true, followSymbolicLinks: false }) : [];
  const inside = paths.filter((path) => isInside(realPath(root), realPath(path))).sort();
  return new Map(inside.map((path) => [path, statSync(path, { bigint: true }).ctimeNs]));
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
