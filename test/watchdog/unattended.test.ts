import { expect, test } from 'vitest';
import type { Dialog } from '../../src/providers/screens/reading.ts';
import { decideTeam } from '../../src/swarm/team/decide/decide.ts';
import type { Situation } from '../../src/watchdog/agent/situation.ts';
import { agentRow, MINUTE, policy, queued, START, sight, watch } from './situations.ts';
import { taskRow, teamSituation } from './team-situations.ts';

// What `decide` does for a team's member that would otherwise be lost for the night. A tick is five minutes.

const TASK = { kind: 'task', key: '1', task: 'x' } as const;
const REFUSING = { policy: policy({ unanswered: 'refuse' }), duty: TASK };
const ASKING = { policy: policy({ unanswered: 'wait' }), duty: TASK };
const TAKEN = { ...ASKING, duty: null, mail: [queued('notice')] };
const REFUSED = ['refused', 'mail', 'cancel'];
const CHOICES = ['Yes', 'No'].map((label) => ({ label, selected: label === 'Yes' }));

const at = (kind: Dialog['kind'], attached = false, text = 'May I?') =>
  sight({ state: 'blocked', dialog: { kind, text, choices: CHOICES, layout: 'column' } }, {}, attached);
const overflowed = sight({ state: 'errored', errorKind: 'context' });

/** One member. `after` leaves out the alert that every dialog raises. */
function member(slot = 1) {
  const { look, rows } = watch(agentRow('m', { team: 't', slot }));
  const after = (minutes: number, seen: Situation['evidence'], rest: Partial<Situation>) =>
    look(0, minutes * MINUTE, seen, rest).filter((step) => step !== 'blocked!');
  return { after, rows };
}

test('a permission dialog is refused a tick after the last person left, whatever its timer shows', () => {
  const { after } = member();
  expect([0, 20].map((minutes) => after(minutes, at('permission', true), REFUSING))).toEqual([[], []]);
  const done = [21, 25, 26].map((minutes) => after(minutes, at('permission', false, `${minutes}`), REFUSING));
  expect(done).toEqual([[], [], REFUSED]);
  expect([27, 31, 32].map((minutes) => after(minutes, at('permission'), REFUSING))).toEqual([[], [], REFUSED]);
});

test('a dialog that is opened again has its own wait, alert and refusal, though it asks the same', () => {
  const { look } = watch(agentRow('m', { team: 't', slot: 1 }));
  const after = (minutes: number, opening: string) => {
    const dialog = { kind: 'permission', text: 'May I?', choices: CHOICES, layout: 'column', opening } as const;
    return look(0, minutes * MINUTE, sight({ state: 'blocked', dialog }), REFUSING);
  };
  expect([after(0, 'one'), after(4, 'one'), after(4.5, 'two'), after(6, 'two')]).toEqual([
    [],
    ['blocked!'],
    ['blocked!'],
    [],
  ]);
  expect([after(10, 'two'), after(11, 'three'), after(16, 'three')]).toEqual([REFUSED, ['blocked!'], REFUSED]);
});

test.each([
  ['permission', ASKING, []],
  ['permission', { policy: policy() }, []],
  ['permission', { ...REFUSING, policy: policy({ unanswered: 'refuse', mode: 'held' }) }, []],
  ['permission', { ...REFUSING, policy: policy({ unanswered: 'refuse', mode: 'observe' }) }, ['would']],
  ['permission', { ...REFUSING, duty: null }, ['refused', 'cancel']],
  ['loop', ASKING, ['dismissed', 'mail', 'cancel']],
  ['question', REFUSING, ['block-task']],
  ['question', ASKING, ['block-task']],
  ['trust', REFUSING, []],
  ['limit', REFUSING, []],
  ['other', REFUSING, []],
] as const)('what a tick does to a dialog of the kind %s (%#)', (kind, rest, done) => {
  const { after } = member();
  expect([0, 5].map((minutes) => after(minutes, at(kind), rest))).toEqual([[], done]);
});

test('a worker whose task is taken away is freed at once under ask, and from its next dialog after a tick', () => {
  const { after } = member();
  expect([0, 90].map((minutes) => after(minutes, at('permission'), ASKING))).toEqual([[], []]);
  expect(after(91, at('permission'), TAKEN)).toEqual(['refused', 'cancel']);
  after(92, sight({}), TAKEN);
  const done = [93, 98].map((minutes) => after(minutes, at('permission'), { ...TAKEN, mail: [] }));
  expect(done).toEqual([[], ['refused', 'cancel']]);
  after(99, sight({}), ASKING);
  expect([100, 200].map((minutes) => after(minutes, at('permission'), ASKING))).toEqual([[], []]);
});

test('an unknown dialog is closed for a lost task only if a turn opened it, and so never a login', () => {
  expect(member().after(0, at('other'), TAKEN)).toEqual([]);
  const { after } = member();
  after(0, sight({ state: 'working' }), ASKING);
  expect(after(1, at('other'), TAKEN)).toEqual(['dismissed', 'cancel']);
});

test('a dialog that cannot be read costs a restart only if it lasts a tick', () => {
  const { after } = member();
  const unread = sight({}, { records: { activity: 'waiting' } });
  after(0, at('permission'), TAKEN);
  expect([1, 6].map((minutes) => after(minutes, unread, TAKEN))).toEqual([[], ['dismissed', 'relaunch']]);
});

test('a dialog that the key does not close costs a restart, and three of those an incident', () => {
  const { after, rows } = member();
  const steps = [0, 1, 2, 3].map((minutes) => after(minutes, at('permission'), TAKEN));
  expect(steps).toEqual([['refused', 'cancel'], ['cancel'], ['cancel'], ['relaunch']]);

  const keyless = { ...TAKEN, policy: { ...TAKEN.policy, choices: { ...TAKEN.policy.choices, cancel: undefined } } };
  const again = [2, 3, 4, 4].map((generation) => {
    Object.assign(rows[0], { generation });
    return after(10 + generation, at('permission'), keyless).at(-1);
  });
  expect(again).toEqual(['relaunch', 'relaunch', 'incident!', undefined]);
});

test('an interrupt that a worker misses is made again, five times in all', () => {
  const { after } = member();
  const done = [0, 0.1, 1, 2, 3, 4, 5].map((minutes) => after(minutes, sight({ state: 'working' }), TAKEN).length);
  expect(done).toEqual([2, 0, 1, 1, 1, 1, 0]);
});

test('a leader that asks again and again is always refused, but is not woken for ever', () => {
  const { after } = member(0);
  const leading = { ...REFUSING, duty: null };
  const done = [0, 6, 12, 18].map((minutes) => {
    after(minutes, sight({ state: 'working' }), leading);
    after(minutes, at('permission'), leading);
    return after(minutes + 5, at('permission'), leading);
  });
  expect(done).toEqual([REFUSED, REFUSED, REFUSED, ['refused', 'cancel']]);
});

test('a task gets two new conversations and then another worker, while its worker gets one more', () => {
  const { after } = member();
  const done = [0, 1, 2].map((minutes) => after(minutes, overflowed, REFUSING));
  expect(done).toEqual([['renew'], ['renew'], ['incident!', 'take-task']]);
  expect(after(3, overflowed, TAKEN)).toEqual(['renew']);
});

test('a long task may overflow once an hour, a hand-in waits for its verdict, and a lone agent is left alone', () => {
  const { after } = member();
  expect([0, 61, 122, 183].flatMap((minutes) => after(minutes, overflowed, ASKING))).toEqual(Array(4).fill('renew'));
  expect(after(184, overflowed, { ...ASKING, duty: null, handedIn: true })).toEqual([]);
  expect(watch(agentRow('a')).look(0, 0, overflowed)).toEqual(['errored!']);
});

test('a team is not given up on while its only worker is about to be freed', () => {
  const { after, rows } = member();
  const outlook = (minutes: number, mail: object[] = []) =>
    decideTeam(teamSituation({ tasks: [taskRow('next')], members: rows, mail }), START + minutes * MINUTE).outlook.kind;
  after(0, at('permission'), ASKING);
  expect(outlook(90)).toBe('stuck');
  expect(outlook(90, [{ ...queued('notice'), recipient: 'm', createdAt: START + 90 * MINUTE }])).toBe('running');
  after(90, at('permission'), TAKEN);
  expect(outlook(96)).toBe('running');
});
