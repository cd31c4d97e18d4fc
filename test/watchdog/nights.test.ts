import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FAULTS, Night } from './night.ts';

const scripts = fc.record({
  agents: fc.array(fc.record({ worker: fc.boolean(), recover: fc.boolean(), trust: fc.boolean() }), {
    minLength: 1,
    maxLength: 4,
  }),
  faults: fc.array(
    fc.record({
      minute: fc.nat(480),
      agent: fc.nat(3),
      kind: fc.constantFrom(...FAULTS),
      size: fc.integer({ min: 1, max: 6 }),
    }),
    { minLength: 1, maxLength: 10 },
  ),
});

const HOLDS = 'the safety rules hold, and every fault ends in recovery or an alert';

// They wait for nothing and their rounds are bounded, so a time limit would only measure the machine.
test(`through hundreds of nights ${HOLDS}`, { timeout: 0 }, () => playNights(300));
test(`through thousands of nights ${HOLDS}`, { timeout: 0, tags: 'long' }, () => playNights(2000));

function playNights(numRuns: number) {
  const seen = new Set<string>();
  const property = fc.property(scripts, (script) => {
    const night = new Night(script);
    night.play();
    for (const each of night.seen) seen.add(each);
  });
  fc.assert(property, { seed: 20261225, numRuns });

  // The nights are worth something only if they reach every recovery.
  const recoveries = ['relaunch', 'breaker', 'nudge', 'enter', 'interrupt', 'choose', 'incident', 'take-task'];
  expect([...seen]).toEqual(expect.arrayContaining([...recoveries, 'outage', 'account', 'all_capped', 'recovered']));
}
