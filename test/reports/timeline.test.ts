import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Digester } from '../../src/reports/lives.ts';
import { buildTimeline } from '../../src/reports/timeline.ts';
import { AGENT_STATES } from '../../src/store/schema.ts';

/** A second, and then a state or an event with its detail. */
type Row = [second: number, what: string, detail?: object];

function timelineOf(rows: Row[], { agents = [], ...more } = {}) {
  const entries = rows.map(([second, what, detail], seq) => {
    const isState = AGENT_STATES.includes(what) && detail === undefined;
    const agent = /^(gap|watchdog)/.test(what) ? null : 'api';
    const entry = isState ? { event: 'state', detail: { state: what } } : { event: what, detail };
    return {
      seq,
      at: second * 1000,
      host: 'h',
      agent,
      team: null,
      text: `${what}\nSee it: drover peek api`,
      alert: false,
      ...entry,
    };
  });
  const digester = new Digester(100_000);
  for (const entry of entries) digester.add(entry);
  return buildTimeline({ from: 100_000, to: 1_000_000, ...digester.finish(agents), down: null, ...more });
}

const seconds = ({ from, to }) => [Date.parse(from) / 1000, Date.parse(to) / 1000];
const stretches = ({ lanes }) => lanes[0]?.stretches.map((each) => [each.activity, ...seconds(each)]);

test('a lane starts in the state from before the period, and has a hole while its agent is stopped', () => {
  const timeline = timelineOf([
    [10, 'working'],
    [200, 'capped'],
    [300, 'stop'],
    [400, 'restart'],
    [410, 'blocked'],
  ]);
  expect(stretches(timeline)).toEqual([
    ['working', 100, 200],
    ['capped', 200, 300],
    ['idle', 400, 410],
    ['blocked', 410, 1000],
  ]);
});

test('time when nothing watched is not counted as work, and is reported once', () => {
  const rows: Row[] = [
    [100, 'working'],
    [200, 'watchdog-stop'],
    [300, 'watchdog-start'],
    [300, 'gap', { from: 200_000, to: 300_000 }],
  ];
  const timeline = timelineOf(rows, { down: { host: 'h', since: 900_000 } });
  expect(stretches(timeline)).toEqual([
    ['working', 100, 200],
    ['unwatched', 200, 300],
    ['working', 300, 900],
    ['unwatched', 900, 1000],
  ]);
  expect(timeline.unwatched.map(seconds)).toEqual([
    [200, 300],
    [900, 1000],
  ]);
});

test('a watchdog that left because no agent ran leaves no gap', () => {
  const rows: Row[] = [
    [100, 'idle'],
    [200, 'stop'],
    [201, 'watchdog-stop'],
    [800, 'spawn'],
    [801, 'watchdog-start'],
  ];
  expect(timelineOf(rows).unwatched).toEqual([]);
});

test('an agent whose journal was pruned keeps the state that its row has', () => {
  const agents = [{ name: 'api', host: 'h', team: null, state: 'idle', since: 5, wanted: 'running' }];
  expect(stretches(timelineOf([], { agents }))).toEqual([['idle', 100, 1000]]);
});

test.each<[string, Row[], string[]]>([
  [
    'a revived agent that came up',
    [
      [200, 'revive'],
      [203, 'idle'],
    ],
    ['worked: idle 3s later'],
  ],
  [
    'a revived agent that died again first',
    [
      [200, 'revive'],
      [201, 'exited'],
      [206, 'revive'],
      [208, 'working'],
    ],
    ['failed: exited', 'worked: working 2s later'],
  ],
  [
    'a nudge that was ignored',
    [
      [150, 'idle'],
      [200, 'nudge'],
      [260, 'help'],
      [270, 'working'],
    ],
    ['failed: still idle', 'handed-over: null'],
  ],
  [
    'a nudge that ran into the cap again',
    [
      [150, 'capped'],
      [200, 'nudge'],
      [201, 'working'],
      [202, 'capped'],
    ],
    ['failed: capped 2s later'],
  ],
  [
    'a turn too short to be seen',
    [
      [150, 'idle'],
      [200, 'nudge'],
      [201, 'task-verifying'],
    ],
    ['worked: handed in its task 1s later'],
  ],
  [
    'work that began long after a nudge',
    [
      [150, 'idle'],
      [200, 'nudge'],
      [900, 'working'],
    ],
    ['failed: still idle'],
  ],
  [
    'a nudge that was only just sent',
    [
      [150, 'idle'],
      [990, 'nudge'],
    ],
    ['pending: null'],
  ],
  [
    'an observe-only watchdog',
    [
      [200, 'would'],
      [201, 'working'],
    ],
    ['not-taken: null'],
  ],
])('the outcome of %s', (_, rows, outcomes) => {
  expect(timelineOf(rows).interventions.map(({ outcome, result }) => `${outcome}: ${result}`)).toEqual(outcomes);
});

test('an intervention carries its evidence, and not the advice of the moment', () => {
  const [found] = timelineOf([[200, 'revive', { state: 'exited', rule: 'crash', reason: 'status 1' }]]).interventions;
  expect(found).toMatchObject({ text: 'revive', evidence: 'exited: status 1 (rule crash)' });
});

test('stretches never overlap or leave the period, whatever the clock did', () => {
  const second = fc.integer({ min: 0, max: 1100 });
  const change = fc.tuple(
    second,
    fc.constantFrom(...AGENT_STATES, 'stop', 'revive', 'watchdog-stop', 'watchdog-start'),
  );
  const gap = fc.tuple(second, second).map(([from, to]) => [to, 'gap', { from: from * 1000, to: to * 1000 }]);
  const property = fc.property(fc.array(fc.oneof(change, change, gap)), (rows) => {
    const edges = [100, ...(timelineOf(rows).lanes[0]?.stretches.flatMap(seconds) ?? []), 1000];
    expect(edges).toEqual(edges.toSorted((a, b) => a - b));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
