import { appendFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestCase, type TestSpecification } from 'vitest/node';

/** Short files that take minutes. With no past run to go by, vitest would start them last and leave a core idle. */
const SLOW = /agents\/(programs|drill)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

/** CI tries a failed test once more. One that then passes is named in this file, to be mended. */
const { FLAKY_LOG = '' } = process.env;
const retry = FLAKY_LOG ? 1 : 0;
const nameFlaky = {
  onTestCaseResult(test: TestCase): void {
    if (!test.diagnostic()?.flaky) return;
    const why = test.result().errors?.[0]?.message.split('\n')[0];
    appendFileSync(FLAKY_LOG, `${test.module.relativeModuleId}: ${test.fullName} (${why})\n`);
  },
};

const common = {
  retry,
  // Tests wait for conditions, so the limits only bound a failure.
  testTimeout: 180_000,
  hookTimeout: 120_000,
  // Loading the source takes seconds, so a worker does it once for all its files, and runs share the translation.
  isolate: false,
  experimental: { fsModuleCache: true },
  restoreMocks: true,
  unstubEnvs: true,
  // No core is spare for V8's background threads, so they are given less to do.
  execArgv: ['--no-turbo-inlining', '--single-threaded-gc', '--min-semi-space-size=32'],
  globalSetup: 'test/support/compile-cache.ts',
  tags: [
    { name: 'long', description: 'Too slow for `npm test`', timeout: 300_000 },
    { name: 'rare', description: 'Too slow for that, and for CI without --all', timeout: 300_000 },
  ],
};

export default defineConfig({
  test: {
    maxWorkers: 2,
    reporters: ['default', nameFlaky],
    sequence: { sequencer: SlowFirst },
    projects: [
      {
        name: 'core',
        include: ['test/**/*.test.ts'],
        exclude: ['test/{agents,browser,gates,github,hosts,package,runners,sandbox}/**'],
        testTimeout: 120_000,
        // These mostly wait, so more workers than cores is quicker. That takes a group of their own.
        maxWorkers: 4,
        sequence: { groupOrder: 1 },
      },
      { name: 'gates', include: ['test/gates/*.test.ts'], globalSetup: 'test/runners/install.ts' },
      { name: 'github', include: ['test/github/*.test.ts'] },
      { name: 'hosts', include: ['test/hosts/*.test.ts'], testTimeout: 400_000 },
      { name: 'package', include: ['test/package/*.test.ts'], testTimeout: 900_000, maxConcurrency: 2 },
      { name: 'sandbox', include: ['test/sandbox/*.test.ts'], maxWorkers: 3, sequence: { groupOrder: 2 } },
      { name: 'web', include: ['test/browser/*.test.ts'] },
      { name: 'agents', include: ['test/agents/*.test.ts'], testTimeout: 300_000 },
    ].map((project) => ({ test: { ...common, ...project } })),
  },
});
