import { nameOf } from '../results/result.ts';
import { bestOf } from '../tests/compare.ts';
import type { Verified } from './scratch.ts';

const MOST_RUNS = 3;

/**
 * Tries a failure once more, unless it was `expected`, and names the tests that were flaky. There is a third run only
 * if the second failed for other tests than the first.
 */
export async function retryFailure(
  first: Verified,
  run: () => Promise<Verified>,
  command: string,
  expected: (check: Verified) => boolean = () => false,
): Promise<Verified> {
  let best = first;
  for (let runs = 1; runs < MOST_RUNS && best.status === 'fail' && !best.inconclusive && !expected(best); runs++) {
    const next = await run();
    if (next.inconclusive) return next;
    const { tests, flaky } = bestOf(best.tests ?? [], next.tests ?? []);
    const names = flaky.length === 0 && next.status === 'pass' ? [command] : flaky.map(nameOf);
    best = { ...next, ...(tests.length > 0 && { tests }), flaky: [...new Set([...(best.flaky ?? []), ...names])] };
    if (flaky.length === 0 || tests.some(({ status }) => status === 'fail')) break;
  }
  return best;
}
