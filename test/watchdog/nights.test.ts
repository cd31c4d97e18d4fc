import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FAULTS, Night } from './night.ts';
import { playTeamNight, TEAM_FAULTS } from './team-night.ts';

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

/** Some of a seed's nights, so that the long tests go on where the quick ones end. */
const stretch = (seed: number, from: number, to: number) => ({ seed, path: String(from), numRuns: to - from });

const HOLDS = 'the safety rules hold, and every fault ends in recovery or an alert';

// They wait for nothing and their rounds are bounded, so a time limit would only measure the machine.
test(`through hundreds of nights ${HOLDS}`, { timeout: 0 }, () => playNights(0, 200));
test(`through thousands of nights ${HOLDS}`, { timeout: 0, tags: 'rare' }, () => playNights(200, 2000));

function playNights(from: number, to: number) {
  const seen = new Set<string>();
  const property = fc.property(scripts, (script) => {
    const night = new Night(script);
    night.play();
    for (const each of night.seen) seen.add(each);
  });
  fc.assert(property, stretch(20261225, from, to));

  // The nights are worth something only if they reach every recovery.
  const recoveries = ['relaunch', 'breaker', 'nudge', 'enter', 'interrupt', 'choose', 'incident', 'take-task'];
  expect([...seen]).toEqual(
    expect.arrayContaining(['loop', 'renew', 'pass-task', 'winding-down', 'wound-down', 'going-on']),
  );
  expect([...seen]).toEqual(expect.arrayContaining([...recoveries, 'outage', 'account', 'all_capped', 'recovered']));
}

const teamScripts = fc.record({
  workers: fc.integer({ min: 1, max: 4 }),
  tasks: fc.array(fc.record({ minutes: fc.integer({ min: 1, max: 25 }), after: fc.nat(8) }), {
    minLength: 1,
    maxLength: 8,
  }),
  until: fc.option(fc.nat(120), { freq: 2 }),
  failover: fc.boolean(),
  // In minutes of work. With `raised`, a person lifts the team's budget once it has ended the night.
  budget: fc.option(fc.integer({ min: 1, max: 120 }), { freq: 2 }),
  taskBudget: fc.option(fc.integer({ min: 5, max: 40 }), { freq: 2 }),
  raised: fc.boolean(),
  faults: fc.array(
    fc.record({
      minute: fc.nat(60),
      target: fc.nat(7),
      kind: fc.constantFrom(...TEAM_FAULTS),
      size: fc.integer({ min: 1, max: 6 }),
    }),
    { maxLength: 8 },
  ),
});

const ENDS = "a team's safety rules hold, and it ends done or with a stated reason";

test(`through hundreds of nights ${ENDS}`, { timeout: 0 }, () => playTeamNights(0, 200));
test(`through thousands of nights ${ENDS}`, { timeout: 0, tags: 'rare' }, () => playTeamNights(200, 2000));

function playTeamNights(from: number, to: number) {
  const seen = new Set<string>();
  fc.assert(
    fc.property(teamScripts, (script) => playTeamNight(script, seen)),
    stretch(20261230, from, to),
  );
  const steps = [
    'dispatch',
    'start',
    'verify-base',
    'verify',
    'release',
    'save',
    'failover',
    'stop-members',
    'finalize',
  ];
  expect([...seen]).toEqual(expect.arrayContaining([...steps, 'given-up', 'passed-on', 'parked', 'done', 'stuck']));
  expect([...seen]).toEqual(expect.arrayContaining(['put-down', 'over-budget', 'raised', 'done-when-raised']));
}
