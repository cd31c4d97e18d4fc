import { expect, test } from 'vitest';
import { decideTeam } from '../../src/swarm/team/decide/decide.ts';
import { agentRow, MINUTE, queued, START } from './situations.ts';
import { attemptRow, taskRow, teamSituation, workerRow } from './team-situations.ts';

const NOW = START + 10 * MINUTE;
const HOUR = 60 * MINUTE;

/** The steps that matter, and how the team stands, in one line. */
function decide(changes, now = NOW) {
  const { steps, outlook, waiting } = decideTeam(teamSituation(changes), now);
  const kinds = steps.map(({ kind }) => kind).filter((kind) => kind !== 'end-leftovers');
  return `[${kinds}] ${outlook.kind}: ${outlook.why ?? waiting}`;
}

const fault = (kind, more = {}) => ({
  fault: { kind, at: NOW, tries: 1, shared: kind !== 'cap', spent: false, ...more },
});
const capped = (spent) => ({ state: 'capped', history: fault('cap', { spent }) });
const failing = (kind, spent) => ({ state: 'errored', history: fault(kind, { spent, at: spent ? NOW : NOW - 1 }) });
const host = (changes, name = 'here') => ({ hosts: [{ name, mode: 'on', held: false, ...changes }] });
const outsider = (more = {}, row = {}) => ({
  neighbours: [agentRow('solo', { state: 'errored', history: fault('account', more), ...row })],
});
const READY = { tasks: [taskRow('a')] };
const DONE = { tasks: [taskRow('a', { status: 'done' })] };
const BLOCKED = { tasks: [taskRow('a', { status: 'blocked' })] };
const HELD = { team: { held: true } };
const LATE = { settings: { until: NOW } };
const LEADER = (changes) => ({ members: [agentRow('lead', { slot: 0, ...changes }), workerRow(1)] });
const inHand = (worker = {}, attempt = {}) => ({
  tasks: [taskRow('a', { status: 'in_progress' }), taskRow('b')],
  members: [workerRow(1, { state: 'working', ...worker })],
  attempts: [attemptRow(1, 'a', 'w1', attempt)],
});
const CLAIMED = { ...inHand({ state: 'idle' }, { phase: 'preparing' }), ...READY };
const handedIn = (commit = 'c') => ({
  tasks: ['a', 'b'].map((id) => taskRow(id, { status: 'verifying', commit })),
  members: [workerRow(1), workerRow(2)],
  attempts: ['a', 'b'].map((id, at) => attemptRow(at + 1, id, `w${at + 1}`, { phase: 'verifying' })),
});
const failed = (key, times, at = NOW) => ({
  settings: { failedSteps: { [key]: { at: Array(times).fill(at), why: 'boom' } } },
});

test.each([
  ['a ready task', READY, /^\[dispatch\] running/],
  ['a claimed task', CLAIMED, /^\[start\] running: drover is starting task a/],
  ['a task in hand', inHand(), /^\[\] running: 1 task in progress/],
  ['every task done', DONE, /^\[finalize\] done: drover is writing its report/],
  ['its report written', { ...DONE, finalized: true }, /^\[\] done: null/],
  ['no watchdog', { ...DONE, settings: { watchdog: false } }, /^\[\] done: null/],
  ['the base still to verify', { ...DONE, team: { baseline: null } }, /^\[verify-base\] done: .*the base/],
  ['two hand-ins', handedIn(), /^\[verify\] running: drover is verifying task a$/],
  ['hand-ins before the base is verified', { ...handedIn(), team: { baseline: null } }, /^\[verify-base\] running/],
  ['hand-ins that need no verify', { ...handedIn(null), team: { baseline: null } }, /^\[accept,verify-base\]/],

  ['a hold and a ready task', { ...READY, ...HELD }, /^\[\] running: it is on hold \(drover release t\)$/],
  ['a hold and a claimed task', { ...CLAIMED, ...HELD }, /^\[\] running: it is on hold/],
  ['a hold and every task done', { ...DONE, ...HELD }, /^\[\] done: it is on hold/],
  ['a held host and every task done', { ...DONE, ...host({ held: true }) }, /^\[\] done: every agent is on hold/],
  ['a hold and a hand-in', { ...handedIn(), ...HELD }, /^\[verify\] running/],
  ['a stopped watchdog', { ...READY, ...host({ mode: 'stopped' }) }, /^\[\] running: the watchdog is stopped/],
  ['a stopped watchdog and a task in hand', { ...inHand(), ...host({ mode: 'stopped' }) }, /running: the watchdog is/],
  ['a watchdog that observes', { ...DONE, ...host({ mode: 'observe-only' }) }, /^\[\] done: .*observe-only/],
  ...[{ held: true }, { mode: 'observe-only' }, { mode: 'stopped' }].map((paused) => [
    `its worker on a host with ${JSON.stringify(paused)}`,
    { ...READY, members: [workerRow(1, { host: 'box' })], ...host(paused, 'box') },
    /^\[\] running: .* on host box is/,
  ]),
  ['its worker on another host', { ...READY, members: [workerRow(1, { host: 'box' })] }, /^\[dispatch\]/],

  ['a ready task past --until', { ...READY, ...LATE }, /^\[finalize\] stuck: its --until time has passed/],
  ['a claimed task past --until', { ...CLAIMED, ...LATE }, /^\[release\] running/],
  ['a task in hand past --until', { ...inHand(), ...LATE }, /^\[\] running: the tasks in hand are being finished/],
  ['a task past its limit', inHand({}, { startedAt: NOW - 2 * HOUR }), /^\[release\]/],
  ['a task whose time was excused', inHand({}, { startedAt: NOW - 2 * HOUR, excusedMs: HOUR }), /^\[\] running/],
  ['a worker that is being stopped', inHand({ wanted: 'stopped', pending: 'stop' }), /^\[\] running: w1 is being/],
  ['a worker that was stopped', inHand({ wanted: 'stopped', state: 'stopped' }), /^\[release\] running/],
  ['no worker left', { ...READY, members: [workerRow(1, { wanted: 'stopped' })] }, /stuck: no worker .*w1 is stopped/],
  ['a shutdown', { ...READY, team: { status: 'shutdown' } }, /^\[stop-members\] stuck: it was shut down/],
  ['a blocked task', BLOCKED, /^\[finalize\] stuck: it is held up by 1 blocked task$/],
  ['a blocked task and a busy leader', { ...BLOCKED, ...LEADER({ state: 'working' }) }, /running: the leader/],
  ['a plan in the making', { ...LEADER({}), team: { sealed: false } }, /running: the leader has yet to seal/],
  [
    'a plan that awaits approval, with no leader left',
    { ...READY, team: { sealed: false, source: { kind: 'goal', goal: 'g', approval: 'awaited' } } },
    /^\[\] running: its plan awaits a person's approval/,
  ],
  ['a plan left unsealed', { ...LEADER({ since: NOW - HOUR }), team: { sealed: false } }, /stuck: the plan was never/],
  [
    'little memory',
    { ...inHand(), members: [workerRow(1, { state: 'working' }), workerRow(2)], shortOfMemory: true },
    /^\[\] running: memory is short/,
  ],
  [
    'a worker that may go back to the task it lost',
    {
      ...READY,
      history: [attemptRow(1, 'a', 'w1', { phase: 'ended' })],
      mail: [{ ...queued('message'), recipient: 'w1' }],
    },
    /^\[\] running: w1 has mail/,
  ],

  ['an outsider that is logged out', { ...READY, ...outsider() }, /^\[\] running: solo found claude logged out/],
  ['an outsider that has given up', { ...READY, ...outsider({ spent: true }) }, /stuck: .*solo found claude logged/],
  ['an outsider with another program', { ...READY, ...outsider({}, { provider: 'codex' }) }, /^\[dispatch\]/],
  ['an outsider that was stopped', { ...READY, ...outsider({}, { wanted: 'stopped' }) }, /^\[dispatch\]/],
  ['a login banner older than its worker', { ...READY, ...outsider({ at: START - 1, spent: true }) }, /^\[dispatch\]/],
  [
    'an outsider that never tries its login',
    { ...READY, members: [workerRow(1, { launchedAt: 0 })], ...outsider({ at: NOW - HOUR, tries: 0 }) },
    /stuck: .*solo found/,
  ],
  [
    'a login that an outsider gave up for all',
    { ...inHand(failing('account', false)), ...outsider({ spent: true }) },
    /stuck/,
  ],

  [
    'a step that has just failed',
    { ...CLAIMED, ...failed('start 1', 1) },
    /^\[\] running: starting task a has failed.*boom/,
  ],
  [
    'a step that failed before the clock was set back',
    { ...CLAIMED, ...failed('start 1', 1, NOW + HOUR) },
    /^\[start\]/,
  ],
  ['a step that failed a while ago', { ...CLAIMED, ...failed('start 1', 5, START) }, /^\[start\] running/],
  [
    'a spent step',
    { ...CLAIMED, ...failed('start 1', 6, START) },
    /^\[finalize\] stuck: .*given up starting task a: boom/,
  ],
  [
    'a spent verify and another hand-in',
    { ...handedIn(), ...failed('verify 1', 6) },
    /^\[verify\] running: .*task b; .*given up/,
  ],
  ['a spent report', { ...DONE, ...failed('finalize here', 6) }, /^\[\] stuck: .*given up writing its report/],
])('a team with %s', (_, changes, expected) => expect(decide(changes)).toMatch(expected));

// The first worker holds a task, and another task is ready.
test.each([
  ['a cap that is still tried', [capped(false)], 'running'],
  ['a cap that is given up', [capped(true)], 'stuck'],
  ['a cap that is given up, and a free worker', [capped(true), {}], 'running'],
  ['a cap that is given up, and a busy worker', [capped(true), { state: 'working' }], 'running'],
  ['a cap that is given up, and a turn that never ends', [capped(true), { state: 'working', since: 0 }], 'stuck'],
  ['an outage that is still tried', [failing('passing', false), failing('passing', false)], 'running'],
  ['an outage that its prober has given up', [failing('passing', false), failing('passing', true)], 'stuck'],
  [
    'a lost login that is given up, and an idle worker',
    [failing('account', false), failing('account', true), {}],
    'stuck',
  ],
  ['a lost login that is given up, and another program', [failing('account', true), { provider: 'codex' }], 'running'],
])('a team with %s', (_, workers, kind) => {
  const members = workers.map((worker, index) => workerRow(index + 1, worker));
  expect(decideTeam(teamSituation({ ...inHand(), members }), NOW).outlook.kind).toBe(kind);
});

const FAR = { resetsAt: NOW + 3 * HOUR };

test.each([
  ['a reset that is far off', FAR, {}, true],
  ['a long wait for an unknown reset', { since: NOW - 3 * HOUR }, {}, true],
  ['a reset that is near', { resetsAt: NOW + MINUTE }, {}, false],
  ['a leader', { ...FAR, slot: 0 }, {}, false],
  ['a worker that has failed over', { ...FAR, provider: 'codex' }, {}, false],
  ['a team on hold', FAR, { held: true }, false],
  ['a team past --until', FAR, { until: NOW }, false],
])('failover for %s', (_, agent, { held = false, until = null }, due) => {
  const worker = { ...capped(false), since: NOW, ...agent };
  const line = decide({ ...inHand(worker), team: { held }, settings: { failover: 'codex', until } });
  expect(line.startsWith('[failover]')).toBe(due);
});
