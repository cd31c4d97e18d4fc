import { expect, test } from 'vitest';
import { findNeeds } from '../../src/reports/needs.ts';

const now = 10_000_000;
const WATCHING = { running: true, mode: 'on', held: false, warning: null, heartbeatAt: new Date(now).toISOString() };

function needsOf(agents: object[], more: object = {}) {
  const rows = agents.map((agent) => ({
    name: 'api',
    wanted: 'running',
    since: now - 1000,
    launchedAt: 0,
    team: null,
    reason: null,
    history: {},
    ...agent,
  }));
  const situation = {
    watchdog: WATCHING,
    agents: rows,
    alerts: new Map(),
    teams: [],
    blockedAt: () => null,
    now,
    ...more,
  };
  return findNeeds(situation).map(({ title, command }) => `${title}: ${command}`);
}

test('what drover is still handling needs nobody', () => {
  const states = ['starting', 'idle', 'draft', 'working', 'retrying', 'capped', 'errored', 'unknown', 'exited'];
  expect(needsOf([...states.map((state) => ({ state })), { state: 'stopped', wanted: 'stopped' }])).toEqual([]);
});

test('an agent that drover has given up on needs a person', () => {
  expect(needsOf([{ state: 'exited', wanted: 'stopped' }])).toEqual(['api is down: drover restart api']);
  expect(needsOf([{ state: 'idle' }], { alerts: new Map([['api', 'it ignores nudges']]) })).toEqual([
    'api is idle: drover attach api',
  ]);
});

test('with no watchdog to revive it, an agent that has just died needs a person', () => {
  const watchdog = { ...WATCHING, running: false, warning: 'down' };
  expect(needsOf([{ state: 'exited' }], { watchdog })).toContain('api is down: drover restart api');
});

test('one cause is one line, and the most pressing comes first', () => {
  const lost = ['a', 'b', 'c'].map((name) => ({ name, state: 'lost', reason: 'its tmux server is gone' }));
  const teams = [
    {
      name: 't',
      status: 'running',
      source: { kind: 'plan' },
      settings: {},
      verdict: { ok: true, at: 1, summary: '' },
      tasks: [{ id: 'x', status: 'blocked' }],
    },
  ];
  const watchdog = { ...WATCHING, running: false, warning: 'down' };
  expect(needsOf([...lost, { state: 'blocked' }], { teams, watchdog })).toEqual([
    'The watchdog is not running: drover watchdog start',
    'api is waiting at a dialog: drover answer api',
    '3 agents are lost: drover restore --all',
    'Task x is blocked: drover task retry x --team t --note "…"',
    'Team t is ready for review: drover swarm review t',
  ]);
});

test("another host's lost agents are restored by name, since --all does not reach them", () => {
  const lost = ['a', 'b'].map((name) => ({ name, host: 'box', state: 'lost', reason: 'its tmux server is gone' }));
  expect(needsOf(lost, { host: 'desk' })).toEqual(['2 agents are lost: drover restore a; drover restore b']);
});
