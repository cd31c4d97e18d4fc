import { expect, onTestFinished, test, vi } from 'vitest';
import type { Evidence } from '../../src/agents/observe/verdict.ts';
import { decide } from '../../src/watchdog/agent/decide.ts';
import { agentRow, MINUTE, policy, queued, START, sight, timings, watch } from './situations.ts';

const HOUR = 60 * MINUTE;
const TASK = { kind: 'task', key: '1', task: 'x' } as const;

const WAKE = ['mail', 'nudge', 'deliver'];
const capped = (after: number | null, evidence = 'resets 3pm', rule = 'usage-limit') =>
  sight({ state: 'capped', resetsAt: after === null ? null : START + after, evidence, rule });

test('a reset is anchored to first sight, so "3pm" read again after 3pm is not tomorrow', () => {
  const { look, rows } = watch(agentRow('a'));
  expect(look(0, 0, capped(HOUR), { mail: [queued('message')] })).toEqual([]);
  expect(look(0, HOUR + 1000, capped(25 * HOUR))).toEqual([]);
  expect(rows[0]?.resetsAt).toBe(START + HOUR);
  expect(look(0, HOUR + 15_000, capped(25 * HOUR))).toEqual(WAKE);
  // The same banner after the wake-up is tried again slowly.
  expect(look(0, HOUR + 45_000, capped(25 * HOUR))).toEqual([]);
  expect(look(0, HOUR + 5 * MINUTE, capped(25 * HOUR))).toEqual([]);
  expect(look(0, HOUR + 6 * MINUTE, capped(25 * HOUR))).toEqual(WAKE);
});

test('a program that continues by itself gets two minutes to, and an unknown reset is tried slowly', () => {
  const { look } = watch(agentRow('a'), agentRow('b', { provider: 'codex' }));
  const continuing = capped(HOUR, 'Continuing automatically', 'auto-continue');
  expect([0, HOUR + MINUTE, HOUR + 2 * MINUTE].map((after) => look(0, after, continuing))).toEqual([[], [], WAKE]);
  expect([0, 14 * MINUTE, 15 * MINUTE].map((after) => look(1, after, capped(null)))).toEqual([[], [], WAKE]);
});

test("a cap and a reserve are told by the owner's clock", () => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  onTestFinished(() => void vi.unstubAllEnvs());
  const agent = agentRow('a');
  const told = (evidence: Evidence, allowance?) => {
    const situation = {
      agent,
      evidence,
      allowance,
      progress: null,
      mail: [],
      duty: null,
      herd: [agent],
      policy: policy(),
    };
    return JSON.stringify(decide(situation, START).actions);
  };
  expect(told(capped(10 * HOUR))).toContain('capped until Fri Jan 02 17:00 Asia/Tokyo');
  const reserve = { level: 'out', why: 'no room', until: START + 10 * HOUR };
  expect(told(sight({}), reserve)).toContain('rests until Fri Jan 02 17:00 Asia/Tokyo');
});

test('a team that shares a reset gets one note, and is woken one at a time', () => {
  const { look } = watch(...[1, 2, 3].map((slot) => agentRow(`a${slot}`, { team: 't', slot })));
  const round = (after: number) => [0, 1, 2].map((index) => look(index, after, capped(HOUR)));
  expect(round(0)).toEqual([[], [], ['all_capped!', 'tell-leader']]);
  expect(round(1000)).toEqual([[], [], []]);
  expect(round(HOUR + 15_000)).toEqual([WAKE, [], []]);
  expect(round(HOUR + 20_000)).toEqual([[], WAKE, []]);
});

test.each([
  [['Upgrade your plan', 'Wait'], ['choose']],
  [['Wait', 'Upgrade your plan'], ['choose']],
  [['Upgrade your plan', 'Switch model'], []],
  [[], []],
])('in a usage-limit menu of %j, only the waiting choice is taken', (labels, done) => {
  const dialog = {
    kind: 'limit',
    text: 'What now?',
    layout: 'column',
    choices: labels.map((label, at) => ({ label, selected: at === 0 })),
  } as const;
  const evidence = sight({ state: 'capped', composer: null, dialog: { ...dialog, choices: [...dialog.choices] } });
  const agent = agentRow('a');
  const { actions } = decide(
    { agent, evidence, progress: null, mail: [], duty: null, herd: [agent], policy: policy() },
    START,
  );
  expect(actions).toMatchObject(done.map((kind) => ({ kind, label: 'Wait' })));
});

test("text that Enter does not send climbs the ladder, and a person's only raises an alert", () => {
  const { look } = watch(agentRow('w', { team: 't', slot: 1 }), agentRow('l', { team: 't', slot: 0 }));
  const draft = (composer: string, attached = false) => sight({ state: 'draft', composer }, {}, attached);
  for (const index of [0, 1]) look(index, 0, sight({}));
  const steps = [1, 5, 6, 11, 16, 21, 26].map((minutes) =>
    look(0, minutes * MINUTE, draft(minutes > 11 ? 'stray continue' : 'stray'), { duty: TASK }),
  );
  expect(steps).toEqual([
    [],
    [],
    ['enter', 'enter'],
    ['enter', 'enter'],
    ['tell-leader', 'help'],
    ['incident!', 'take-task'],
    [],
  ]);

  expect(look(1, MINUTE, draft('mine', true))).toEqual([]);
  expect([7, 60].map((minutes) => look(1, minutes * MINUTE, draft('mine')))).toEqual([['draft!'], []]);
});

test('time asleep is no stall, and a stall that was reported is not reported again by the next watchdog', () => {
  const { look, rows } = watch(agentRow('a', { state: 'working' }));
  const hung = sight({ state: 'working', content: 'same' });
  const woken = (after: number) => ({ policy: policy({ watchingSince: START + after }) });
  look(0, 0, hung);
  expect(look(0, 8 * HOUR, hung, woken(8 * HOUR))).toEqual([]);
  expect(look(0, 8 * HOUR + 10 * MINUTE, hung, woken(8 * HOUR))).toEqual(['stalled!']);
  expect(look(0, 9 * HOUR, hung, { ...woken(9 * HOUR), progress: null })).toEqual([]);
  expect(look(0, 10 * HOUR, hung, woken(9 * HOUR))).toEqual([]);
  expect(rows[0]?.state).toBe('stalled');
  look(0, 11 * HOUR, sight({ state: 'working', content: 'moved' }), woken(9 * HOUR));
  expect(rows[0]?.state).toBe('working');
});

test('retrying is no progress, whatever it prints', () => {
  const { look } = watch(agentRow('a', { state: 'working' }));
  const done = [0, 4, 8, 10].map((minutes) =>
    look(0, minutes * MINUTE, sight({ state: 'retrying', content: `attempt ${minutes}` })),
  );
  expect(done).toEqual([[], [], [], ['stalled!']]);
});

test('a worker with background work gets its mail, and is reminded only after a stall without progress', () => {
  const { look } = watch(agentRow('w', { team: 't', slot: 1 }));
  const waiting = (content: string) => sight({ background: true, content });
  expect(look(0, 0, waiting(''), { duty: TASK, mail: [queued('message')] })).toEqual(['deliver']);
  const done = [5, 14, 15].map((minutes) => look(0, minutes * MINUTE, waiting('built'), { duty: TASK }));
  expect(done).toEqual([[], [], WAKE]);
});

test('background work that computes puts the reminder off for three stalls, and never costs the task', () => {
  const { look } = watch(agentRow('w', { team: 't', slot: 1 }));
  const done = [0, 29, 30, 35, 40, 80].map((minutes) =>
    look(0, minutes * MINUTE, sight({ background: true }, { toolCpuMs: minutes * MINUTE }), { duty: TASK }),
  );
  expect(done).toEqual([[], [], WAKE, WAKE, [], []]);
});

test('restarts wait 0, 5 and 30 seconds, the fourth crash in an hour opens the breaker, and an hour renews it', () => {
  const crash: Evidence = { kind: 'ended', status: 1, signal: null };
  const afterCrashes = (restarts: number[], waited: number) =>
    watch(agentRow('a', { state: 'exited', history: { restarts: restarts.map((ago) => START - ago) } })).look(
      0,
      waited,
      crash,
    );
  expect([afterCrashes([], 0), afterCrashes([1], 4999), afterCrashes([1], 5000)]).toEqual([
    ['relaunch'],
    [],
    ['relaunch'],
  ]);
  expect([afterCrashes([2, 1], 29_999), afterCrashes([2, 1], 30_000)]).toEqual([[], ['relaunch']]);
  expect(afterCrashes([3, 2, 1], 0)).toEqual(['breaker!', 'retire']);
  expect(afterCrashes([HOUR + 2, HOUR + 1, HOUR], 0)).toEqual(['relaunch']);
});

test('after a server crash, agents come back four at a time', () => {
  const { look, rows } = watch(...[1, 2, 3, 4, 5, 6].map((number) => agentRow(`a${number}`)));
  const gone: Evidence = { kind: 'gone', cause: 'server-crash' };
  expect(rows.map((_, index) => look(index, 0, gone).length)).toEqual([1, 1, 1, 1, 0, 0]);
  // The watchdog that saw the crash may be gone by now.
  expect([4, 5].map((index) => look(index, 5000, { kind: 'gone', cause: 'server' }))).toEqual([
    ['relaunch'],
    ['relaunch'],
  ]);
});

test("a program's new version raises one alert, however many agents run it", () => {
  const { look } = watch(agentRow('a', { version: '1' }), agentRow('b', { version: '1' }));
  const updated = sight({}, { records: { version: '2' } });
  expect([look(0, 0, updated), look(1, 0, updated), look(0, 1, updated)]).toEqual([['version!'], [], []]);
});

const failed = (errorKind: 'passing' | 'auth') => sight({ state: 'errored', errorKind });
const fault = (changes: object) => ({ history: { fault: { at: START, tries: 3, spent: true, ...changes } } });
const quick = { policy: policy({ timings: { ...timings, tick: 1000 } }) };

test("an agent that was given up on does not keep another's error from being tried again", () => {
  const { look } = watch(agentRow('old', { state: 'errored', ...fault({ kind: 'passing' }) }), agentRow('new'));
  const round = (after: number) => [1, 0].map((index) => look(index, after, failed('passing')));
  expect(round(HOUR)).toEqual([[], []]);
  expect(round(HOUR + 10_000)).toEqual([WAKE, []]);
});

test('a logout is tried all night whatever the tick, and after that whenever a person writes', () => {
  const tried = (tries: number, spent = false) =>
    watch(agentRow('a', { state: 'errored', ...fault({ kind: 'account', told: true, tries, spent }) }));
  expect(tried(100).look(0, HOUR, failed('auth'))).toEqual(WAKE);
  expect(tried(144).look(0, HOUR, failed('auth'))).toEqual(['incident!']);
  expect(tried(1000).look(0, HOUR, failed('auth'), quick)).toEqual(WAKE);

  const { look } = tried(144, true);
  const mail = [{ ...queued('message'), sender: 'user', createdAt: START + HOUR }];
  expect(look(0, HOUR, failed('auth'))).toEqual([]);
  expect([2, 3].map((hours) => look(0, hours * HOUR, failed('auth'), { mail }))).toEqual([WAKE, []]);
});

test('an agent that is restarted while logged out tries again at once, and only once', () => {
  const tries = (launchedAt: number) => {
    const { look } = watch(agentRow('a', { state: 'errored', launchedAt, ...fault({ kind: 'account', told: true }) }));
    return [2, 3].map((minutes) => look(0, minutes * MINUTE, failed('auth')));
  };
  expect(tries(START + MINUTE)).toEqual([WAKE, []]);
  expect(tries(START + HOUR)).toEqual([[], []]);
});

test('at a login banner that shows as they start, a worker tries again and a lone agent does not', () => {
  const starting = { state: 'starting' } as const;
  const { look } = watch(agentRow('alone', starting), agentRow('w', { ...starting, team: 't', slot: 1 }));
  const round = (after: number) => [0, 1].map((index) => look(index, after, failed('auth')));
  expect([round(0), round(5 * MINUTE)]).toEqual([
    [['account!'], []],
    [[], WAKE],
  ]);
});

test('a banner that outlasts its reset is not woken every tick', () => {
  const { look } = watch(agentRow('a'));
  const done = [0, 20_000, 21_000, 50_000, 81_000].map((after) => look(0, after, capped(1000), quick));
  expect(done).toEqual([[], WAKE, [], [], WAKE]);
});

test("a person's draft raises one alert however it grows, and is theirs if it changed while nothing watched", () => {
  const { look } = watch(agentRow('a'), agentRow('w', { team: 't', slot: 1 }));
  const draft = (composer: string) => sight({ state: 'draft', composer });
  const grown = [0, 5, 6, 12].map((minutes) => look(0, minutes * MINUTE, draft(minutes > 5 ? 'one two' : 'one')));
  expect(grown).toEqual([[], ['draft!'], [], []]);

  look(1, 0, sight({}));
  look(1, 0, draft('stray'));
  look(1, MINUTE, draft('stray, and mine'), { progress: null });
  expect(look(1, HOUR, draft('stray, and mine'))).toEqual(['draft!']);
});

test('mail that waits behind copy mode for a tick raises one alert', () => {
  const { look } = watch(agentRow('a'));
  const scrolled = sight({}, { pane: { attached: true, inMode: true } });
  const mail = [{ ...queued('task'), createdAt: START }];
  const done = [1, 5, 60].map((minutes) => look(0, minutes * MINUTE, scrolled, { mail }));
  expect(done).toEqual([['deliver'], ['mail-waiting!', 'deliver'], ['deliver']]);
});

test('a generic worker is not nudged while its tool computes in silence', () => {
  const { look } = watch(agentRow('w', { team: 't', slot: 1 }));
  const building = (toolCpuMs: number) => sight({}, { composerless: true, toolCpuMs });
  const done = [0, 3000, 6000, 9000].map((after) => look(0, after, building(Math.min(after, 6000)), { duty: TASK }));
  expect(done).toEqual([[], [], [], WAKE]);
});

test('a crash at a permission dialog cuts a turn off, and a dead probe of an idle agent does not', () => {
  const { look, rows } = watch(agentRow('a', { state: 'starting' }), agentRow('b'));
  look(0, 0, sight({ state: 'blocked', dialog: { kind: 'permission', text: 'Run it?', choices: [] } }));
  for (const after of [0, 1000]) look(1, after, sight({}, { probeFailure: 'dead' }));
  expect(rows.map(({ history }) => history.midTurn)).toEqual([true, undefined]);
});

test('a server that is closed again raises an alert again, though an agent is still lost from the first time', () => {
  const { look } = watch(agentRow('a'), agentRow('b'), agentRow('c'));
  const gone: Evidence = { kind: 'gone', cause: 'server' };
  expect([look(0, 0, gone), look(1, HOUR, gone), look(2, HOUR, gone)]).toEqual([['lost!'], ['lost!'], []]);
});

test("a draft is the person's if they came and went between two looks", () => {
  const { look } = watch(agentRow('a'), agentRow('w', { team: 't', slot: 1 }));
  const seen = (composer: string, visit: number) =>
    sight({ state: composer ? 'draft' : 'idle', composer }, { pane: { attached: false, visit } });
  look(1, 0, seen('', 1));
  look(1, MINUTE, seen('mine', 2));
  expect(look(1, HOUR, seen('mine', 2))).toEqual(['draft!']);
  look(1, 2 * HOUR, seen('', 2));
  look(1, 3 * HOUR, seen('stray', 2));
  expect(look(1, 4 * HOUR, seen('stray', 2))).toContain('enter');
});
