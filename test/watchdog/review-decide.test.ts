import { expect, test } from 'vitest';
import { decideTeam } from '../../src/swarm/team/decide/decide.ts';
import { agentRow, MINUTE, START } from './situations.ts';
import { attemptRow, taskRow, teamSituation, workerRow } from './team-situations.ts';

const NOW = START + 10 * MINUTE;
const LATE = START + 61 * MINUTE;
const GIVEN = { givenAt: START };
const cap = (spent) => ({ state: 'capped', history: { fault: { kind: 'cap', at: NOW, spent } } });

/** One hand-in that has passed the other gates. A `reviewer` of null has been removed. */
function decide({ review = {}, reviewer = {}, now = NOW, ...changes }) {
  const situation = teamSituation({
    tasks: [
      taskRow('a', {
        team: 't',
        status: 'verifying',
        commit: 'c',
        review: { verdict: null, givenAt: null, failures: [], ...review },
      }),
    ],
    members: [workerRow(1), ...(reviewer ? [agentRow('r', { team: 't', slot: -1, ...reviewer })] : [])],
    attempts: [attemptRow(1, 'a', 'w1', { phase: 'verifying' })],
    ...changes,
  });
  const { steps, outlook, waiting } = decideTeam(situation, now);
  const kinds = steps.map(({ kind }) => kind).filter((kind) => kind !== 'end-leftovers');
  return `[${kinds}] ${outlook.kind}: ${outlook.why ?? waiting}`;
}

const STUCK = '[finalize] stuck: a review is missing: task a waits for';

test.for([
  ['is idle', {}, '[review] running: drover is starting the review of task a'],
  ['is still talking about the last one', { reviewer: { state: 'working' } }, '[review] running'],
  ['reads it', { review: GIVEN, reviewer: { state: 'working' } }, '[] running: r is reviewing task a'],
  ['has answered', { review: { verdict: 'pass' } }, '[verify] running'],
  ['reads for ever', { review: GIVEN, reviewer: { state: 'working' }, now: LATE }, '[end-review] running'],
  ['stays at a dialog', { review: GIVEN, reviewer: { state: 'blocked' }, now: LATE }, '[end-review] running'],
  ['is capped', { reviewer: cap(false) }, '[] running: task a waits for its review, and r is capped'],
  ['is capped for long', { review: GIVEN, reviewer: cap(false), now: LATE }, '[] running: task a waits for its'],
  ['has just been woken', { review: GIVEN, reviewer: { history: { recoveredAt: NOW } }, now: LATE }, '[] running'],
  ['stays capped', { review: GIVEN, reviewer: cap(true) }, `${STUCK} its review, and r is capped`],
  ['has crashed', { reviewer: { state: 'exited' } }, '[] running: task a waits for its review, and r is exited'],
  ['was stopped', { review: GIVEN, reviewer: { wanted: 'stopped' } }, `${STUCK} its review, and r is stopped (or give`],
  ['was removed', { reviewer: null }, `${STUCK} its review, and the reviewer was removed`],
  ['is on a silent host', { review: GIVEN, reviewer: { state: 'unknown', host: 'far' } }, `${STUCK} its review`],
  ['has had one try', { review: { failures: ['x'] } }, '[review] running'],
  ['has had its tries', { review: { failures: ['x', 'it slept'] } }, `${STUCK} a person's verdict, since it slept`],
  ['is on hold', { review: GIVEN, team: { held: true }, now: LATE }, '[] running: it is on hold'],
  ['reads past --until', { review: GIVEN, reviewer: { state: 'working' }, settings: { until: NOW } }, '[] running'],
  ['is capped past --until', { review: GIVEN, reviewer: cap(false), settings: { until: NOW } }, '[finalize] stuck'],
  ['is shut down', { team: { status: 'shutdown' } }, '[release,stop-members] running'],
])('a hand-in whose reviewer %s', ([, changes, expected]) => {
  expect(decide(changes).slice(0, expected.length)).toBe(expected);
});

test('the reviewer never takes a task', () => {
  const tasks = [taskRow('a')];
  expect(decide({ tasks, attempts: [], members: [agentRow('r', { slot: -1 })] })).toMatch(/stuck: no worker is able/);
});
