// Every Node process of a verify run loads this first.
import { basename } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { hookJest } from './jest.ts';
import { hookNodeTest } from './node-test.ts';
import { claim, isNested } from './record.ts';
import { hookVitest } from './vitest.ts';

/** drover does not read these, and what their tests start must not pass for the project's tests. */
const OTHER_RUNNERS = /^(_?mocha|ava|tape?|jasmine|uvu)(\.[cm]?js)?$/;

const program = process.argv[1] ?? '';

if (isMainThread && !isNested()) {
  if (OTHER_RUNNERS.test(basename(program))) claim();
  else if (/\/vitest(\.mjs|\/dist\/cli\.js)?$/.test(program)) hookVitest();
  else hookNodeTest();
  if (!isNested()) hookJest();
}
