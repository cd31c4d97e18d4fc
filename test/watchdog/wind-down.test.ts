import { expect, test } from 'vitest';
import { allowanceOf } from '../../src/agents/allowance/allowance.ts';
import { decideTeam } from '../../src/swarm/team/decide/decide.ts';
import { isExcused } from '../../src/swarm/team/decide/steps.ts';
import { pairUp, WOUND_DOWN } from '../../src/swarm/team/dispatch.ts';
import { agentRow, MINUTE, policy, queued, START, sight, watch } from './situations.ts';
import { attemptRow, taskRow, teamSituation, workerRow } from './team-situations.ts';

const NOW = START + 10 * MINUTE;
const NEAR = { level: 'near', why: 'it is nearly spent' };
const OUT = { level: 'out', why: 'it is spent' };
const RESETS = { ...OUT, until: NOW + MINUTE };
const PARKS = { ...OUT, ofTask: true };
const duty = { kind: 'task', key: '1.0', task: 'a' };
const [working, idle] = [sight({ state: 'working' }), sight({ state: 'idle' })];

test.each([
  [[NEAR, RESETS], RESETS],
  [[RESETS, OUT], OUT],
  [[PARKS, OUT], OUT],
  [[NEAR, { ...OUT, until: NOW }], NEAR],
  [[], null],
])('of %j, the limit that binds is %j', (all, binding) => {
  expect(allowanceOf(new Map([['a', all]]), { name: 'a' }, NOW)).toEqual(binding);
});

test('near a limit a worker is asked once to commit, and an agent in the checkout of its owner never', () => {
  const { look } = watch(workerRow(1), agentRow('solo'));
  expect(look(0, 0, working, { duty, allowance: NEAR })).toContain('winding-down');
  expect(look(0, MINUTE, working, { duty, allowance: NEAR })).toEqual([]);
  expect(look(1, 0, working, { allowance: NEAR })).toEqual([]);
});

test('at a limit a turn is interrupted, nothing starts another, and afterwards the mail is typed', () => {
  const { look, rows } = watch(agentRow('solo'));
  const mail = [queued('resume'), queued('message')];
  expect(look(0, 0, working, { allowance: OUT })).toEqual(['wound-down!', 'interrupt', 'withdraw', 'mail']);
  expect(look(0, 1000, idle, { allowance: OUT, mail })).toEqual([]);
  expect(rows[0].reason).toBe(OUT.why);
  for (const state of ['errored', 'capped', 'idle'])
    for (const after of [20, 60, 600])
      expect(look(0, after * MINUTE, sight({ state }), { allowance: OUT })).toEqual([]);
  expect(look(0, 601 * MINUTE, idle, { mail })).toEqual(['going-on', 'deliver']);
});

test('a limit that ends by itself alerts nobody, and --no-watchdog does not lift one', () => {
  const { look } = watch(agentRow('solo'));
  const rest = { allowance: RESETS, policy: policy({ mode: 'mail-only' }) };
  expect(look(0, 0, working, rest)).toEqual(['wound-down', 'interrupt', 'withdraw', 'mail']);
});

test('a turn that no key ends is ended by a restart', () => {
  const { look } = watch(workerRow(1));
  const done = [0, 1, 2, 3, 4, 5, 6].map((step) => look(0, step * 5000, working, { allowance: OUT }).at(-1));
  expect(done).toEqual([...Array(5).fill('interrupt'), 'relaunch', undefined]);
});

const inHand = (worker = {}, attempt = {}) => ({
  tasks: [taskRow('a', { status: 'in_progress' }), taskRow('b')],
  members: [workerRow(1, worker)],
  attempts: [attemptRow(1, 'a', 'w1', attempt)],
});
const READY = { tasks: [taskRow('a')] };
const PLANNING = { team: { sealed: false }, members: [workerRow(1, { slot: 0 })], mail: [{ recipient: 'w1' }] };

test.each([
  ['a free worker', READY, NEAR, /^\[finalize] stuck: no worker is able to work: it is nearly spent$/],
  ['a free worker', READY, RESETS, /^\[] running: it is spent, until \w{3} \w{3} \d\d \d\d:\d\d /],
  ['a free worker', READY, { ...OUT, until: NOW }, /^\[dispatch]/],
  ['one of two', { ...READY, members: [workerRow(1), workerRow(2)] }, RESETS, /^\[dispatch w2]/],
  ['a worker at work', inHand({ state: 'working' }), NEAR, /^\[] running: 1 task in progress$/],
  ['a worker at work', inHand({ state: 'working' }), OUT, /^\[] running: the turn of w1 is being ended$/],
  ['a worker that has stopped', inHand(), OUT, /^\[release released refund]/],
  ['a worker that has stopped', inHand(), PARKS, /^\[release blocked]/],
  ['a task about to begin', inHand({}, { phase: 'preparing' }), NEAR, /^\[release released refund]/],
  ['a task about to begin', inHand({}, { phase: 'preparing' }), { ...NEAR, ofTask: true }, /^\[start]/],
  ['a hand-in', inHand({}, { phase: 'verifying' }), OUT, /^\[(accept|verify)]/],
  ['a finished team', { tasks: [taskRow('a', { status: 'done' })] }, OUT, /^\[finalize] done/],
  ['a leader that plans', PLANNING, OUT, /stuck: the plan was never sealed: it is spent$/],
  ['a leader that plans', PLANNING, NEAR, /running: the leader has yet to seal/],
])('%s, with %#', (_who, changes, allowance, expected) => {
  const situation = teamSituation({ ...changes, allowances: new Map([['w1', [allowance]]]) });
  const { steps, outlook, waiting } = decideTeam(situation, NOW);
  const named = steps
    .filter(({ kind }) => kind !== 'end-leftovers')
    .map(({ kind, loss, workers }) =>
      [kind, loss?.kind, loss?.refund && 'refund', situation.members.length > 1 && workers].filter(Boolean).join(' '),
    );
  expect(`[${named}] ${outlook.kind}: ${outlook.why ?? waiting}`).toMatch(expected);
});

test("a task's clock stands still at a limit, and the task goes back to the worker that put it down", () => {
  const situation = teamSituation(inHand({ history: { windDown: { key: 'why', step: 1, at: NOW } } }));
  expect(isExcused(situation, situation.attempts[0])).toBe(true);
  const history = [attemptRow(1, 'a', 'w2', { phase: 'ended', outcome: 'released' })];
  const takes = (reason) => pairUp([taskRow('a', { reason })], [workerRow(1), workerRow(2)], history)[0][1].name;
  expect([takes(`${WOUND_DOWN}it is spent`), takes('w2 crashed')]).toEqual(['w2', 'w1']);
});
