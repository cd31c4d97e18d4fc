import { defineConfig } from 'vitest/config';

// Tests wait for conditions, so these limits only bound a failure.
export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        test: {
          name: 'core',
          include: ['test/**/*.test.ts'],
          exclude: ['test/agents/**', 'test/browser/**', 'test/hosts/**', 'test/package/**'],
          testTimeout: 120_000,
          hookTimeout: 60_000,
          // These mostly wait, so more workers than cores is quicker. That takes a group of their own.
          maxWorkers: 4,
          sequence: { groupOrder: 1 },
          // Loading the source anew for each file would add a sixth to the time.
          isolate: false,
          restoreMocks: true,
        },
      },
      { test: { name: 'hosts', include: ['test/hosts/*.test.ts'], testTimeout: 400_000, hookTimeout: 120_000 } },
      { test: { name: 'package', include: ['test/package/*.test.ts'], testTimeout: 900_000, maxConcurrency: 2 } },
      { test: { name: 'web', include: ['test/browser/*.test.ts'], testTimeout: 120_000, hookTimeout: 60_000 } },
      {
        test: {
          name: 'agents',
          include: ['test/agents/*.test.ts'],
          testTimeout: 300_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
