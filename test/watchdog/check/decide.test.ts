import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decideStale, type Facts, noop } from '../../../src/compat/swarph/check/decide.ts';
import { DEFAULTS } from '../../../src/compat/swarph/check/settings.ts';

const NOW = 1e12;
const POLICY = { ...DEFAULTS, modelRung: true };
const WOKEN: Facts = {
  ...{ alive: true, sessionExists: true, activityAgeSec: 600, unread: 1, woken: true, swapped: false },
  ...{ veto: null, noKeys: null, noEnding: null, swapBy: 'keys', swaps: [], respawns: [] },
};
const minutesAgo = (...minutes: number[]) => minutes.map((each) => NOW - each * 60_000);

test.each<[Partial<Facts>, string]>([
  [{ alive: false, unread: null }, 'a2_respawn_process_dead'],
  [{ unread: null, sessionExists: false }, 'noop_unread_unknown'],
  [{ unread: 0, sessionExists: false }, 'noop_no_unread'],
  [{ sessionExists: false }, 'a2_respawn_tmux_missing'],
  [{ activityAgeSec: 599, woken: false }, 'noop_pane_activity_recent'],
  [{ woken: false }, 'a1_send_keys'],
  [{ swapped: true }, 'a2_respawn_model_rung_exhausted'],
  [{ activityAgeSec: null }, 'noop_a15_no_pane_state'],
  [{ swaps: minutesAgo(10, 359) }, 'a2_respawn_a15_thrash_circuit'],
  [{ swaps: minutesAgo(10, 361) }, 'a15_model_swap'],
  [{ alive: false, respawns: minutesAgo(1, 2, 59) }, 'a2_circuit_open'],
  [{ alive: false, respawns: minutesAgo(1, 2, 61) }, 'a2_respawn_process_dead'],
])('%j is %s', (facts, decision) => {
  expect(decideStale({ ...WOKEN, ...facts }, POLICY, NOW).decision).toBe(decision);
});

test('no row gets past a veto, an unsafe pane, --no-respawn or the breaker', () => {
  const maybe = <T>(value: T) => fc.constantFrom(null, null, value);
  const times = fc.array(fc.constant(NOW), { maxLength: 4 });
  const facts = fc.record({
    ...{ alive: fc.boolean(), woken: fc.boolean(), swapped: fc.boolean(), swaps: times, respawns: times },
    sessionExists: fc.constantFrom(true, false, null),
    activityAgeSec: fc.constantFrom(null, 0, 9000),
    unread: fc.constantFrom(null, 0, 1, 1),
    swapBy: fc.constantFrom('keys', 'relaunch', null),
    ...{ veto: maybe(noop('held', 'held')), noKeys: maybe('dialog'), noEnding: maybe('draft') },
  });
  const property = fc.property(facts, fc.boolean(), fc.boolean(), (seen, modelRung, noRespawn) => {
    const { event } = decideStale(seen, { ...POLICY, modelRung, noRespawn }, NOW);
    const swaps = event === 'a15_model_swap';
    const ends = event === 'a2_respawn' || (swaps && seen.swapBy !== 'keys');
    if (event === 'a1_send_keys' || (swaps && !ends)) expect([seen.veto, seen.noKeys]).toEqual([null, null]);
    if (ends) expect([seen.veto, seen.noEnding, noRespawn]).toEqual([null, null, false]);
    if (ends && seen.alive && seen.sessionExists !== false) expect(modelRung).toBe(true);
    if (event === 'a2_respawn') expect(seen.respawns.length).toBeLessThan(3);
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});
