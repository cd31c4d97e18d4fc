import { appendFileSync, closeSync, mkdirSync, openSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { HOOKS } from '../../src/providers/hooks.ts';
import { PROGRAMS, RECORDED, recordedRows, recording, setting } from './setting.ts';

const OTHER = '11111111-2222-4333-8444-555555555555';
/** OpenCode's recording starts with its tables and its session. */
const firstRows = (name: string): number => (name === 'opencode' ? 5 : 1);

function holdOpen(path: string): void {
  const descriptor = openSync(path, 'r');
  onTestFinished(() => closeSync(descriptor));
}

describe.each(PROGRAMS)('%s', (name) => {
  const conversation = RECORDED[name];

  test('tells how each turn ended, as its records grow', async () => {
    const { provider, save, source } = setting(name);
    const outcomes: string[] = [];
    for (let count = firstRows(name); count <= recordedRows(name).length; count++) {
      save(count);
      const outcome = (await provider.readRecords?.(source({ conversation })))?.turn?.outcome;
      if (outcome && outcome !== outcomes.at(-1)) outcomes.push(outcome);
    }
    // Gemini and OpenCode wait out a cap inside the turn, so only their screens show it.
    const capped = name === 'gemini' || name === 'opencode' ? [] : ['capped'];
    const endings = ['finished', 'interrupted', 'finished', 'failed', ...capped];
    expect(outcomes.filter((outcome) => outcome !== 'running')).toEqual(endings);
    expect(outcomes[0]).toBe('running');
  });

  test("gives the model's last words, not an error's", async () => {
    const { provider, save, source } = setting(name);
    save();
    expect(await provider.readRecords?.(source({ conversation }))).toMatchObject({
      lastMessage: 'The command finished.',
    });
  });

  test('has received what the user sent, but not what the model said or a neighbour got', async () => {
    const { provider, save, source } = setting(name);
    save();
    const received = (marker: string, id = conversation) =>
      provider.hasReceived?.(source({ conversation: id }), marker);
    expect(await received('from user] SAY:Hello')).toBe(true);
    expect(await received('The command finished.')).toBe(false);
    expect(await received('from user] SAY:Hello', OTHER)).toBe(false);
  });

  test('says nothing when it has no records', async () => {
    const { provider, source } = setting(name);
    expect(await provider.readRecords?.(source({ conversation }))).toEqual({});
    expect(await provider.hasReceived?.(source(), 'Hello')).toBeNull();
  });

  test('does not take unreadable records for missing ones', async () => {
    const { provider, save, source } = setting(name);
    const path = save();
    rmSync(path);
    mkdirSync(join(path, 'in-the-way'), { recursive: true });
    expect(await provider.hasReceived?.(source({ conversation }), 'Hello')).toBeNull();
  });

  test.skipIf(name === 'opencode')('reads past a row that is half written', async () => {
    const { provider, save, source } = setting(name);
    const path = save();
    const whole = await provider.readRecords?.(source({ conversation }));
    appendFileSync(path, '{"type":"user","message":{"content":"cut o');
    expect(await provider.readRecords?.(source({ conversation }))).toEqual(whole);
  });
});

test.each([
  ['claude', '2026-12-25T11:17:57Z'],
  ['codex', '2026-12-25T11:15:38Z'],
] as const)("%s's reset time comes from its transcript, to the second", async (name, instant) => {
  const { provider, save, source } = setting(name);
  save();
  const records = await provider.readRecords?.(source({ conversation: RECORDED[name] }));
  expect(records?.turn).toMatchObject({ outcome: 'capped', resetsAt: Date.parse(instant) });
});

describe('with a neighbour in the same folder, the conversation is that of the own process', () => {
  const pids = [process.pid];

  test("claude: by its status file, unless that is a dead process's", async () => {
    const { provider, save, source, write } = setting('claude');
    save(Number.POSITIVE_INFINITY, OTHER);
    const status = { kind: 'interactive', sessionId: RECORDED.claude, status: 'shell', version: '2.1.358' };
    write(`.claude/sessions/${process.pid}.json`, { ...status, startedAt: Date.now() });
    expect(await provider.readRecords?.(source({ pids, conversation: OTHER }))).toEqual({
      conversation: RECORDED.claude,
      version: '2.1.358',
      activity: 'idle',
      background: true,
    });
    write(`.claude/sessions/${process.pid}.json`, { ...status, startedAt: 1, procStart: '0' });
    expect(await provider.readRecords?.(source({ pids }))).toEqual({});
  });

  test("codex: by the rollout that it holds open, and never a subagent's", async () => {
    const { provider, save, source } = setting('codex');
    holdOpen(save());
    save(Number.POSITIVE_INFINITY, OTHER);
    const subagent = save(1, '22222222-2222-4333-8444-555555555555');
    writeFileSync(subagent, '{"type":"session_meta","payload":{"source":{"subagent":{}}}}\n');
    holdOpen(subagent);
    expect(await provider.readRecords?.(source({ pids }))).toMatchObject({ conversation: RECORDED.codex });
  });

  test('copilot: by the lock that it holds open', async () => {
    const { provider, save, source } = setting('copilot');
    const hold = join(dirname(save()), `inuse.${process.pid}.hold`);
    writeFileSync(hold, '');
    holdOpen(hold);
    save(Number.POSITIVE_INFINITY, OTHER);
    expect(await provider.readRecords?.(source({ pids }))).toMatchObject({ conversation: RECORDED.copilot });
  });

  test('grok: by its list of open sessions, without entries from before the launch', async () => {
    const { provider, source, write } = setting('grok');
    write('.grok/active_sessions.json', [
      { session_id: RECORDED.grok, pid: process.pid, opened_at: new Date().toISOString() },
      { session_id: OTHER, pid: process.pid, opened_at: '2020-01-01T00:00:00Z' },
      { session_id: OTHER, pid: process.pid + 1, opened_at: new Date().toISOString() },
    ]);
    expect(await provider.readRecords?.(source({ pids }))).toEqual({ conversation: RECORDED.grok });
  });

  test('gemini: by the id that it was given, however new the other is', async () => {
    const { provider, save, source } = setting('gemini');
    save();
    save(Number.POSITIVE_INFINITY, OTHER);
    const records = await provider.readRecords?.(source({ conversation: RECORDED.gemini, launchedAt: 0 }));
    expect(records).toMatchObject({ conversation: RECORDED.gemini });
  });

  test('opencode: by the run that loaded its config, in the shared log', async () => {
    const { provider, save, source, write, dir } = setting('opencode');
    save();
    writeFileSync(join(dir, 'launched'), '');
    // OpenCode adds a `$schema` to the config after logging that it has loaded it.
    writeFileSync(join(dir, 'opencode.json'), '{}');
    utimesSync(join(dir, 'opencode.json'), new Date(), new Date(Date.now() + 60_000));
    const stamp = `timestamp=${new Date(Date.now() + 1000).toISOString()} level=INFO`;
    const log = (owner: string) =>
      `${stamp} run=ours message=loading path=${dir}/opencode.json\n${stamp} run=${owner} message=created id=${RECORDED.opencode} slug=x\n`;
    const path = write('.local/share/opencode/log/opencode.log', log('theirs'));
    expect(await provider.readRecords?.(source({ pids }))).toEqual({});
    appendFileSync(path, log('ours'));
    expect(await provider.readRecords?.(source({ pids }))).toMatchObject({ conversation: RECORDED.opencode });
  });
});

test('gemini is loading from a resume until it writes to that transcript', async () => {
  const { provider, launch, save, source, dir } = setting('gemini');
  const path = save();
  const loading = async () => (await provider.readRecords?.(source({ conversation: RECORDED.gemini })))?.loading;
  const { files } = await launch({ conversation: RECORDED.gemini });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  expect(await loading()).toBe(true);
  appendFileSync(path, `{"$set":{"sessionId":"${RECORDED.gemini}"}}\n`);
  expect(await loading()).toBeUndefined();
});

describe('hooks', () => {
  test("Claude's give the conversation, the prompt and a fresh context, but a subagent's give none", () => {
    const hooks = HOOKS.get('claude');
    const [prompt, cleared, subagent] = recording('claude-hooks.jsonl').map((line) => JSON.parse(line));
    const read = (payload: { hook_event_name: string }) => hooks?.readHook(payload.hook_event_name, payload);
    expect(read(prompt)).toMatchObject({ conversation: prompt.session_id, prompt: prompt.prompt, freshContext: false });
    expect(read(cleared)).toMatchObject({ conversation: '5ca5c964-daf9-49f5-9fd3-4bc2344dc71d', freshContext: true });
    expect(read(subagent)?.conversation).toBeUndefined();
  });

  test.each(['claude', 'copilot'])('a payload of another shape tells %s nothing', (name) => {
    const hooks = HOOKS.get(name);
    for (const payload of [undefined, null, 'text', [], { session_id: 7, prompt: {} }]) {
      const facts = hooks?.readHook('UserPromptSubmit', payload);
      expect([facts?.conversation, facts?.prompt]).toEqual([undefined, undefined]);
    }
  });
});
