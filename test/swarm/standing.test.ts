import { expect, test } from 'vitest';
import { standingOf } from '../../src/swarm/team/standing.ts';

const capped = (spent) => ({ state: 'capped', history: { fault: { kind: 'cap', shared: false, spent } } });
const failing = (kind, spent) => ({ state: 'errored', history: { fault: { kind, shared: true, spent } } });

// The first worker holds a task, and another task is ready.
test.each([
  ['a cap that is still tried', [capped(false)], 'running'],
  ['a cap that is given up', [capped(true)], 'stuck'],
  ['a cap that is given up, and a free worker', [capped(true), {}], 'running'],
  ['a cap that is given up, and a busy worker', [capped(true), { state: 'working' }], 'running'],
  ['a cap that is given up, and a turn that never ends', [capped(true), { state: 'working', since: -4e6 }], 'stuck'],
  ['an outage that is still tried', [failing('passing', false), failing('passing', false)], 'running'],
  ['an outage that its prober has given up', [failing('passing', false), failing('passing', true)], 'stuck'],
  [
    'a lost login that is given up, and an idle worker',
    [failing('account', false), failing('account', true), {}],
    'stuck',
  ],
  ['a lost login that is given up, and another program', [failing('account', true), { provider: 'codex' }], 'running'],
])('a team with %s', (_, workers, kind) => {
  const usual = { provider: 'claude', host: 'h', wanted: 'running', state: 'idle', since: 0, history: {} };
  const snapshot = {
    team: {
      status: 'running',
      sealed: true,
      source: { kind: 'plan' },
      settings: { watchdog: true, until: null, taskTimeout: 100 },
    },
    tasks: ['in_progress', 'open'].map((status) => ({ id: status, status, after: [], mirror: null })),
    members: workers.map((worker, index) => ({ ...usual, name: `w${index}`, slot: index + 1, ...worker })),
    attempts: [{ agent: 'w0', phase: 'working' }],
    mail: [],
  };
  expect(standingOf(snapshot, 10, 1000).kind).toBe(kind);
});
