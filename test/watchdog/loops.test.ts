import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CallLog } from '../../src/providers/call-log/log.ts';
import { samenessKey } from '../../src/providers/call-log/sameness.ts';
import { addRow as addClaudeRow } from '../../src/providers/claude/call-log.ts';
import { addRow as addCodexRow } from '../../src/providers/codex/call-log.ts';
import { addRow as addGeminiRow } from '../../src/providers/gemini/call-log.ts';
import { fingerprintAt } from '../../src/swarm/workspace/fingerprint.ts';
import { describeCalls, type Loop } from '../../src/watchdog/agent/loops/loop.ts';
import { findRepetition } from '../../src/watchdog/agent/loops/repetition.ts';
import { assess, type Suspicion, withFingerprint } from '../../src/watchdog/agent/loops/suspicion.ts';
import { scratch } from '../support/scratch.ts';
import { agentRow, MINUTE, policy, START, sight, watch } from './situations.ts';

type Made = [input: string | Record<string, unknown>, result: string, tool?: string];

function logOf(calls: Made[], gap = 3000) {
  const log = new CallLog();
  for (const [index, [input, result, tool = 'Bash']] of calls.entries()) {
    const at = START + index * gap;
    log.ask(`c${index}`, { at, tool, input: typeof input === 'string' ? { command: input } : input });
    log.answer(`c${index}`, at + 1, result);
  }
  return log.lists[0] ?? [];
}

const rounds = (round: (index: number) => Made[], count = 8) => [...Array(count).keys()].flatMap(round);
const TEST: Made = ['npm test', 'Error: cannot find module leftpad'];

describe('the same result', () => {
  test.each([
    ['Tests: 1 failed in 0.52s', 'Tests: 1 failed in 12.03s'],
    ['Duration 980ms (setup 0ms)', 'Duration 1.2s (setup 12ms)'],
    ['real\t0m1.204s', 'real\t1m0.004s'],
    ['BUILD FAILED in 59s', 'BUILD FAILED in 1m 2s'],
    ['  duration_ms: 1.93', '  duration_ms: 40.2'],
    ['==== 1 failed in 9.99s ====', '=== 1 failed in 10.01s ==='],
    ['2026-03-01T23:59:59.120Z error', '2026-03-02T00:00:04.007Z error'],
    ['Sun Mar  1 23:59:59 UTC 2026', 'Mon Mar  2 00:00:04 UTC 2026'],
    ['[09:15:02] no\nat 1772409599120', '[09:15:07] no\nat 1772409604007'],
    [
      'log: /root/.npm/_logs/2026-03-01T10_15_02_120Z-debug-0.log',
      'log: /root/.npm/_logs/2026-03-01T10_15_09_007Z-debug-0.log',
    ],
    ['(node:412) Warning\npid=412', '(node:9001) Warning\npid=9001'],
    ['Process Group PGID: 23867', 'Process Group PGID: 23901'],
    ['run.sh: line 2: 4121 Segmentation fault', 'run.sh: line 2: 4188 Segmentation fault'],
    ['<Foo at 0x7f3a2c01d0>', '<Foo at 0x7f99aa0b40>'],
    ['Chunk ID: a696c4\nWall time: 0.6197 seconds\nno', 'Chunk ID: 804fb4\nWall time: 1.0 seconds\nno'],
    ['{"chunk_id":"a696c4","wall_time_seconds":0.61}', '{"chunk_id":"804fb4","wall_time_seconds":1.2}'],
    ['<shellId: 0 completed with exit code 2>', '<shellId: 1 completed with exit code 2>'],
    ['open /tmp/tmp.aB3dE9xQ1z/a.json', 'open /tmp/tmp.Zk0pqLm2Aa/a.json'],
    ['/var/tmp/me/tmp.aB3dE9xQ1z', '/var/tmp/me/tmp.Zk0pqLm2Aa'],
    ['/tmp/pytest-of-me/pytest-7/test_a0', '/tmp/pytest-of-me/pytest-8/test_a0'],
    ['/var/folders/zx/k_1/T/jest-abc/x', '/var/folders/zx/k_1/T/jest-xyz/x'],
    ['FAIL a\nFAIL b', '\u001b[31mFAIL b\u001b[0m\r\nFAIL a'],
  ])('%j and %j', (one, other) => expect(samenessKey('Bash', {}, one)).toBe(samenessKey('Bash', {}, other)));

  test.each([
    ['3 failed', '2 failed'],
    ['src/a.ts:10:15 error', 'src/a.ts:12:15 error'],
    ['41% done', '42% done'],
    ['processed 3f2a9c1e-0000-4000-8000-aaaaaaaaaaaa', 'processed 4b2a9c1e-0000-4000-8000-aaaaaaaaaaaa'],
    ['wrote /tmp/out/item-7.json', 'wrote /tmp/out/item-8.json'],
    ['exit code 1', 'exit code 2'],
  ])('but not %j and %j', (one, other) =>
    expect(samenessKey('Bash', {}, one)).not.toBe(samenessKey('Bash', {}, other)),
  );
});

test.each<[string, Made[]]>([
  ['one failing command', rounds(() => [TEST])],
  ['a new description each time', rounds((n) => [[{ command: 'make', description: `Try ${n}`, timeout: n }, 'no']])],
  ['a new comment each time', rounds((n) => [[`# Attempt ${n}\nmake`, 'no']])],
  ['a cycle of three', rounds(() => [TEST, ['git status', 'clean'], [{ file_path: 'a.ts' }, 'text', 'Read']])],
  ['two calls in no order', rounds((n) => (n % 3 ? [TEST, ['ls', 'a']] : [['ls', 'a'], TEST]))],
  ['an edit that never applies', rounds(() => [[{ old_string: 'a', new_string: 'b' }, 'not found', 'Edit']])],
  ['a missing file', rounds(() => [['cat notes.txt', 'No such file or directory']])],
  ['a status that is refused', rounds(() => [['gh run view 7', 'To get started, run: gh auth login']])],
  ['tests that say "pending"', rounds(() => [['npx mocha', '3 passing\n1 pending\n1 failing']])],
  ['a test named for waiting', rounds(() => [['node wait.test.js', 'no']])],
  ['a job that is gone', rounds(() => [[{ bash_id: 'b1' }, 'No shell found with ID: b1', 'BashOutput']])],
  ['a loop after long polling', [...rounds(() => [['sleep 5', ''], TEST], 20), ...rounds(() => [TEST], 7)]],
  [
    'a slow test, started and followed each time',
    rounds((n) => [
      [{ cmd: 'npm test' }, `Process running with session ID ${n}`, 'exec_command'],
      [{ session_id: n, chars: '' }, 'Process exited with code 1', 'write_stdin'],
    ]),
  ],
])('a loop: %s', (_, calls) => expect(findRepetition(logOf(calls))?.repeats).toBe(8));

test.each<[string, Made[], number?]>([
  ['sleeping between checks', rounds(() => [['sleep 30; curl -s localhost:3000', 'refused']])],
  ['sleeping in a call of its own', rounds(() => [['sleep 30', ''], TEST])],
  ['a script that waits', rounds(() => [['./scripts/wait-for-db.sh', 'timed out']])],
  ['asking after CI', rounds(() => [['gh pr checks 12', 'build\t-\thttps://example.com']])],
  ['a status that is under way', rounds(() => [['./status.sh', 'state: in_progress']])],
  ["following a build's log", rounds(() => [['tail -5 build.log', 'cc -o main.o']])],
  ["Claude Code's background job", rounds(() => [[{ task_id: 'b1' }, '<status>running</status>', 'TaskOutput']])],
  ["Codex's", rounds(() => [[{ session_id: 4, chars: '' }, 'Process running with session ID 4', 'write_stdin']])],
  ['looking for what a job makes', [['make > log 2>&1 &', ''], ...rounds(() => [['ls dist/app', 'No such file']])]],
  ['a check on a schedule', rounds(() => [['./check-site', 'ok']]), 5 * MINUTE],
  ['a batch of files', rounds((n) => [[`convert /tmp/${n}.png`, '']])],
  ['a batch from a queue', rounds((n) => [['./next', `did item ${n}`]])],
  ['editing and testing', rounds((n) => [[{ new_string: `${n}` }, 'ok', 'Edit'], TEST])],
  ['a loop that it has left', [...rounds(() => [TEST]), ['npm install leftpad', 'added']]],
])('no loop: %s', (_, calls, gap) => expect(findRepetition(logOf(calls, gap))).toBeNull());

test("Codex's scripts are compared without their comments and waits, and Gemini's rewritten rows count once", () => {
  const [codex, gemini] = [new CallLog(), new CallLog()];
  for (const n of [1, 2, 3]) {
    const timestamp = new Date(START + n * 1000).toISOString();
    const item = (payload) => addCodexRow(codex, { timestamp, type: 'response_item', payload });
    const input = `// Try ${n}\ntext(await tools.exec_command({cmd: "make", yield_time_ms: ${n}000}));`;
    item({ type: 'custom_tool_call', call_id: `c${n}`, name: 'exec', input });
    item({ type: 'custom_tool_call_output', call_id: `c${n}`, output: [{ text: `Wall time 0.${n} seconds\nno` }] });
    const result = [{ functionResponse: { response: { output: 'no' } } }];
    for (const status of ['scheduled', 'success', 'success'])
      addGeminiRow(gemini, {
        timestamp,
        toolCalls: [{ id: `g${n}`, name: 'ls', args: {}, status, timestamp, result }],
      });
  }
  expect([codex, gemini].map(({ lists }) => findRepetition(lists[0] ?? [])?.repeats)).toEqual([3, 3]);
});

test("Claude Code's copies of its messages neither count nor start the count again", () => {
  const log = new CallLog();
  for (const n of [1, 2, 3]) {
    const asked = { content: [{ type: 'tool_use', id: `c${n}`, name: 'Bash', input: { command: 'make' } }] };
    const answered = { content: [{ type: 'tool_result', tool_use_id: `c${n}`, content: 'no' }] };
    const timestamp = new Date(START + n * 1000).toISOString();
    const copies = [asked, answered].map((message) => ({ type: 'api-request-blob', message }));
    const real = [asked, answered].map((message) => ({ timestamp, message }));
    for (const row of [real[0], ...copies, real[1], ...copies]) addClaudeRow(log, row);
  }
  expect(findRepetition(log.lists[0] ?? [])?.repeats).toBe(3);
});

test('the evidence is cut only once its secrets are out', () => {
  const found = findRepetition(logOf(rounds(() => [['deploy', `${'s'.repeat(300)} was refused`]])));
  expect(found && describeCalls(found, (text) => text.replace('s'.repeat(300), '[key]'))).toBe(
    '`deploy` gave "[key] was refused"',
  );
});

test.each<[string, (made: number) => string, number | null, number]>([
  ['never changes', () => '', 6, 2],
  ['changes once', (made) => String(made > 3), 12, 3],
  ['changes at every call', String, null, 5],
])('when the workspace %s', (_, print, confirmedAt, readings) => {
  const calls = logOf(rounds(() => [TEST], 24));
  let [known, read, made]: [Suspicion | null, number, number] = [null, 0, 0];
  while (!known?.confirmed && made < calls.length) {
    const { suspicion, reading } = assess(known, [calls.slice(0, ++made)], 0, 6);
    known = reading
      ? withFingerprint(suspicion, { print: print(made), untouched: false }, (calls[made - 1]?.at ?? 0) + 1)
      : suspicion;
    read += Number(reading !== null);
  }
  expect([known?.confirmed ? made : null, read]).toEqual([confirmedAt, readings]);
});

test.each([true, false])('the fingerprint follows the work and not the caches (in a repository: %s)', async (inGit) => {
  const dir = scratch();
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  };
  const git = (...args: string[]) =>
    inGit && execFileSync('git', ['-C', dir, '-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args]);
  write('.gitignore', 'out\n.cache\n');
  write('a.txt', 'one');
  git('init', '-q');
  git('add', '.');
  git('commit', '-qm', 'Start');
  let last = await fingerprintAt({ dir, enclosure: null });
  const changes = async (act: () => unknown) => {
    act();
    const before = last;
    last = await fingerprintAt({ dir, enclosure: null });
    return last.print !== before.print;
  };
  expect(await changes(() => write('a.txt', 'one'))).toBe(false);
  expect(await changes(() => write('.cache/run-2', 'x'))).toBe(false);
  expect(await changes(() => write('a.txt', 'two'))).toBe(true);
  expect(await changes(() => write('a.txt', 'six'))).toBe(true);
  expect(await changes(() => write('-new file', 'x'))).toBe(true);
  expect(await changes(() => appendFileSync(join(dir, '-new file'), 'y'))).toBe(true);
  expect(await changes(() => write('out/1.png', 'x'))).toBe(true);
  expect(await changes(() => git('commit', '-qm', 'Nothing', '--allow-empty'))).toBe(inGit);
  expect(await fingerprintAt({ dir, enclosure: null }, Date.now() - MINUTE)).toEqual({
    print: last.print,
    untouched: false,
  });
});

test.runIf(process.platform === 'linux')('one reading is enough for calls that would outrun a second', async () => {
  const calls = logOf(
    rounds(() => [TEST], 6),
    100,
  );
  expect(assess(null, [calls.slice(0, 2)], 0, 6).reading).toEqual({ since: calls[0]?.at });
  const print = await fingerprintAt({ dir: scratch(), enclosure: null }, Date.now() + 1000);
  expect(print.untouched).toBe(true);
  const known = withFingerprint(null, print, START + 200);
  expect(assess(known, [calls], 0, 6)).toMatchObject({ loop: { repeats: 6 }, reading: null });
  expect(assess(known, [logOf(rounds(() => [TEST], 6))], 0, 6)).toMatchObject({
    loop: null,
    reading: { since: null },
  });
});

describe('the steps', () => {
  const [working, idle] = [sight({ state: 'working' }), sight({ state: 'idle' })];
  const duty = { kind: 'task', key: '1.0', task: 'x' } as const;
  const member = { duty, policy: policy({ unanswered: 'refuse' }) };
  const loopAt = (after: number, more: Partial<Loop> = {}) => ({
    loop: { repeats: 6, since: START + after - 900, at: START + after, words: '`make`', certain: true, ...more },
  });
  const busy = (changes = {}) => agentRow('a', { state: 'working', ...changes });
  const recovering = () => busy({ spec: { ...agentRow('a').spec, onStall: 'recover' } });
  const TELL = ['interrupt', 'withdraw', 'mail', 'interrupt'];

  test.each([
    ['a worker', () => busy({ team: 't', slot: 1 }), member, '', ['pass-task']],
    ['an agent under --on-stall recover', recovering, {}, '!', []],
  ])('%s is told, renewed and given up on, and starts afresh an hour later', (_, row, rest, mark, last) => {
    let agent = row();
    const loops = (after: number) => {
      const one = watch({ ...agent, state: 'working' });
      const did = one.look(0, after, working, { ...rest, ...loopAt(after) });
      one.look(0, after + 500, idle, rest);
      [agent] = one.rows;
      return did;
    };
    expect(loops(1000)).toEqual([`loop${mark}`, ...TELL]);
    expect(loops(9000)).toEqual(['loop', 'interrupt', 'renew']);
    expect(loops(20_000)).toEqual(['loop', 'interrupt', 'incident!', ...last]);
    expect(loops(30_000)).toEqual(['loop', 'interrupt', 'interrupt']);
    expect(loops(62 * MINUTE)).toEqual([`loop${mark}`, ...TELL]);
  });

  test('an interrupt that is missed is made again, and is not the next step', () => {
    const { look } = watch(recovering());
    look(0, 1000, working, loopAt(1000));
    expect(look(0, 2000, working, loopAt(2000))).toEqual([]);
    expect(look(0, 3000, working, loopAt(3000))).toEqual(['interrupt']);
  });

  test.each([
    ['a single agent', busy, working, {}],
    ['a held one', recovering, working, { policy: policy({ mode: 'held' }) }],
    ['one whose workspace cannot be read', recovering, working, loopAt(1000, { certain: false })],
    ['one with half-typed text', recovering, sight({ state: 'working', composer: 'wait' }), {}],
  ])('%s only raises one alert', (_, row, seen, rest) => {
    const { look, rows } = watch(row());
    expect(look(0, 1000, seen, { ...loopAt(1000), ...rest })).toEqual(['loop!']);
    expect(rows[0]?.reason).toBe('it is going in circles');
    expect(look(0, 2000, seen, { ...loopAt(2000), ...rest })).toEqual([]);
  });

  test('an agent that has stopped by itself is left in peace, unless it does the same turn after turn', () => {
    expect(watch(recovering()).look(0, 1000, idle, loopAt(1000))).toEqual([]);
    const again = { ...recovering(), history: { lastTurn: { at: START + 500, own: 0 } } };
    expect(watch(again).look(0, 1000, idle, loopAt(1000))).toContain('mail');
  });
});
