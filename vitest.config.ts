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
    if (test.diagnostic()?.flaky) appendFileSync(FLAKY_LOG, `${test.module.relativeModuleId}: ${test.fullName}\n`);
  },
};

// Tests wait for conditions, so these limits only bound a failure.
export default defineConfig({
  test: {
    maxWorkers: 2,
    reporters: ['default', nameFlaky],
    sequence: { sequencer: SlowFirst },
    projects: [
      {
        test: {
          name: 'core',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{agents,browser,gates,github,hosts,package,runners,sandbox}/**'],
          testTimeout: 120_000,
          hookTimeout: 60_000,
          // These mostly wait, so more workers than cores is quicker. That takes a group of their own.
          maxWorkers: 4,
          sequence: { groupOrder: 1 },
          // Loading the source anew for each file would add a sixth to the time.
          isolate: false,
          restoreMocks: true,
          globalSetup: 'test/support/compile-cache.ts',
          tags: [
            { name: 'long', description: 'Too slow for `npm test`', timeout: 300_000 },
            { name: 'rare', description: 'Its long tests run in CI only with --all' },
          ],
        },
      },
      {
        test: {
          name: 'gates',
          include: ['test/gates/*.test.ts'],
          testTimeout: 180_000,
          globalSetup: 'test/runners/install.ts',
        },
      },
      {
        test: {
          name: 'github',
          include: ['test/github/*.test.ts'],
          testTimeout: 180_000,
          hookTimeout: 60_000,
          globalSetup: 'test/support/compile-cache.ts',
        },
      },
      { test: { name: 'hosts', include: ['test/hosts/*.test.ts'], testTimeout: 400_000, hookTimeout: 120_000 } },
      { test: { name: 'package', include: ['test/package/*.test.ts'], testTimeout: 900_000, maxConcurrency: 2 } },
      {
        test: {
          name: 'sandbox',
          include: ['test/sandbox/*.test.ts'],
          testTimeout: 180_000,
          hookTimeout: 60_000,
          maxWorkers: 3,
          sequence: { groupOrder: 2 },
        },
      },
      {
        test: {
          name: 'web',
          include: ['test/browser/*.test.ts'],
          testTimeout: 120_000,
          hookTimeout: 60_000,
          globalSetup: 'test/support/compile-cache.ts',
        },
      },
      {
        test: {
          name: 'agents',
          include: ['test/agents/*.test.ts'],
          testTimeout: 300_000,
          hookTimeout: 120_000,
        },
      },
    ].map(({ test }) => ({ test: { ...test, retry } })),
  },
});
