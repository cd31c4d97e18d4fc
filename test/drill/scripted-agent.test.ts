import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import type { LaunchRequest } from '../../src/providers/provider.ts';
import { findProvider, loadProviders } from '../../src/providers/registry.ts';
import type { Reading } from '../../src/providers/screens/reading.ts';
import { readScreen } from '../../src/providers/screens/rules.ts';
import { prepareHome } from '../../src/testkit/homes/programs.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import type { ModelRequest } from '../../src/testkit/model/script.ts';
import { startModel } from '../../src/testkit/model/server.ts';
import { scriptedProviderConfig } from '../../src/testkit/scripted-agent/declaration.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'scripted-')));
const program = join(root, 'scripted-agent.mjs');
const provider = findProvider(loadProviders({ scripted: scriptedProviderConfig(program) }), 'scripted');

beforeAll(async () => {
  const entryPoints = ['src/testkit/scripted-agent/main.ts'];
  await build({ entryPoints, outfile: program, bundle: true, platform: 'node', format: 'esm' });
});
afterAll(() => rmSync(root, { recursive: true, force: true }));

test('a launch brings the prompt, the role and the model to the script', async () => {
  const agent = await start({ prompt: 'review it', role: 'You review code.', model: 'small' });
  await agent.shows('● Noted.');
  expect(agent.requests).toMatchObject([{ input: 'review it', model: 'small', conversation: agent.conversation }]);
  expect(agent.requests[0]?.system).toContain('You review code.');
  await agent.reads({ state: 'idle', composer: '', background: false });
});

test('a paste is a draft until Enter, and then is in the transcript', async () => {
  const agent = await start();
  await agent.reads({ state: 'idle' });
  agent.paste('[id-1] first\n\nthird 🐑');
  await agent.reads({ state: 'draft', composer: '[id-1] first\n\nthird 🐑' });
  expect(await agent.hasReceived('id-1')).not.toBe(true);
  agent.press('Enter');
  await agent.shows('● Noted.');
  expect(agent.requests).toMatchObject([{ input: '[id-1] first\n\nthird 🐑' }]);
  expect(await agent.hasReceived('id-1')).toBe(true);
});

test('a long paste shows as a placeholder and arrives whole', async () => {
  const agent = await start();
  const text = 'a line of é and 🐑\n'.repeat(5000).trim();
  await agent.reads({ state: 'idle' });
  agent.paste(text);
  await agent.reads({ state: 'draft', composer: expect.stringMatching(provider.input.pastePlaceholder as RegExp) });
  agent.press('Enter');
  await agent.shows('● Noted.');
  expect(agent.requests[0]?.input).toBe(text);
});

test("a command's output and status go to the model, and are not taken for a message", async () => {
  const agent = await start({ prompt: 'RUN:pwd; echo id-$((1+1)) >&2; exit 3' });
  await agent.shows('● The command finished.');
  expect(agent.requests[1]).toMatchObject({ input: '', toolResult: `${agent.cwd}\nid-2\nExit code 3` });
  expect(await agent.hasReceived('id-2')).toBe(false);
});

test('a hang reads as working with no progress, and Escape ends it and keeps the draft', async () => {
  const agent = await start({ prompt: 'now HANG' });
  const { content } = await agent.reads({ state: 'working' });
  await agent.shows('Working (1s');
  await agent.reads({ state: 'working', content });
  agent.paste('half typed');
  agent.press('Escape');
  await agent.reads({ state: 'draft', composer: 'half typed' });
});

test('a message sent during a command goes with its result', async () => {
  const agent = await start({ prompt: 'RUN:until [ -e go ]; do sleep 0.05; done; echo went' });
  await agent.shows('$ until');
  agent.send('one more thing');
  await agent.shows('queued: one more thing');
  writeFileSync(join(agent.cwd, 'go'), '');
  await agent.reads({ state: 'idle' });
  expect(agent.requests[1]).toMatchObject({ input: 'one more thing', toolResult: 'went' });
});

test('a background command leaves the agent idle, and wakes it when it ends', async () => {
  const agent = await start({ prompt: 'BACKGROUND:until [ -e go ]; do sleep 0.05; done' });
  await agent.reads({ state: 'idle', background: true });
  writeFileSync(join(agent.cwd, 'go'), '');
  await agent.reads({ state: 'idle', background: false });
  expect(agent.requests).toHaveLength(3);
});

test('at a permission dialog, No refuses, and a paste with Enter approves', async () => {
  const agent = await start({ permissions: 'ask', prompt: 'RUN:touch refused' });
  const choices = (yes: boolean): object[] => [
    { label: 'Yes', selected: yes },
    { label: 'No', selected: !yes },
  ];
  const dialog = { kind: 'permission', text: 'Run this command?\ntouch refused' };
  await agent.reads({ state: 'blocked', composer: null, dialog: { ...dialog, choices: choices(true) } });
  agent.press('Down');
  await agent.reads({ dialog: { ...dialog, choices: choices(false) } });
  agent.press('Enter');
  await agent.reads({ state: 'idle' });

  agent.send('RUN:touch approved');
  await agent.reads({ state: 'blocked' });
  agent.send('2 is no answer');
  await agent.shows('● The command finished.');
  expect([agent.has('refused'), agent.has('approved')]).toEqual([false, true]);
  expect(agent.requests.at(-1)?.input).toBe('');
});

test('the first prompt waits behind the trust dialog, which is asked once', async () => {
  const agent = await start({ args: ['--ask-trust'], prompt: 'hello there' });
  await agent.reads({ state: 'blocked', dialog: { kind: 'trust' } });
  expect(agent.requests).toEqual([]);
  agent.press('Enter');
  await agent.shows('● Noted.');
  agent.send('/exit');
  expect(await agent.ended()).toBe('0');
  await agent.launch({ args: ['--ask-trust'] });
  await agent.reads({ state: 'idle' });
});

test('errors and caps read as such until the next turn', async () => {
  const agent = await start();
  await agent.reads({ state: 'idle' });
  const kinds = { auth: 'auth', overloaded: 'passing', credit: 'credit', context: 'context', request: 'other' };
  for (const [failure, errorKind] of Object.entries(kinds)) {
    agent.send(`FAIL:${failure}`);
    await agent.reads({ state: 'errored', errorKind });
  }
  const earliest = Date.now() + 90_000;
  agent.send('CAP:90');
  const { resetsAt } = await agent.reads({ state: 'capped', composer: '' });
  expect(resetsAt).toBeGreaterThanOrEqual(earliest);
  expect(resetsAt).toBeLessThan(Date.now() + 91_000);
  agent.send('continue');
  await agent.shows('● Noted.');
  await agent.reads({ state: 'idle' });
});

test('output that quotes other states reads as idle', async () => {
  const agent = await start({ prompt: 'RUN:cat quotes', permissions: 'ask' });
  await agent.reads({ state: 'blocked' });
  const quotes = ['', '✗ Usage limit reached', '═══', '❯ 1. Yes', '⠋ Working (1s · esc to interrupt)'];
  writeFileSync(join(agent.cwd, 'quotes'), quotes.join('\n'));
  agent.press('Enter');
  await agent.shows('● The command finished.');
  await agent.reads({ state: 'idle' });
});

test('a leading ! runs a command without asking', async () => {
  const agent = await start({ permissions: 'ask' });
  await agent.reads({ state: 'idle' });
  agent.send('!touch x');
  await eventually(() => expect(agent.has('x')).toBe(true));
  expect(agent.requests).toEqual([]);
});

test('a command outlives SIGKILL, and the conversation resumes', async () => {
  const command = 'touch began; until [ -e go ]; do echo waiting; sleep 0.05; done; touch survived';
  const agent = await start({ prompt: `RUN:${command}` });
  await eventually(() => expect(agent.has('began')).toBe(true));
  process.kill(agent.pid(), 'SIGKILL');
  await agent.ended();
  writeFileSync(join(agent.cwd, 'go'), '');
  await eventually(() => expect(agent.has('survived')).toBe(true));

  await agent.launch({ conversation: agent.conversation, prompt: 'now SAY:back' });
  await agent.shows('● back');
  expect(agent.requests.at(-1)).toMatchObject({
    conversation: agent.conversation,
    history: [{ role: 'user' }, { role: 'assistant', text: command }],
    toolResult: expect.stringContaining('interrupted'),
  });
});

test('resuming a conversation that has no transcript fails', async () => {
  const agent = await start();
  await agent.reads({ state: 'idle' });
  const resume = (): unknown =>
    execFileSync(process.execPath, [program, '--resume', `${agent.conversation}`], { env: agent.env, stdio: 'pipe' });
  expect(resume).toThrow(`no conversation ${agent.conversation}`);
});

test('--drop-enter loses the first Enter after a paste', async () => {
  const agent = await start({ args: ['--drop-enter'] });
  await agent.reads({ state: 'idle' });
  agent.send('hello');
  agent.press('!');
  await agent.reads({ state: 'draft', composer: 'hello!' });
  agent.press('Enter');
  await agent.shows('● Noted.');
});

test('SIGTERM ends the agent and its command, unless it has --ignore-signals', async () => {
  const agent = await start({ prompt: 'RUN:echo $$ >draft; mv draft pid; exec sleep 60' });
  const tool = await eventually(() => readFileSync(join(agent.cwd, 'pid'), 'utf8').trim());
  process.kill(agent.pid(), 'SIGTERM');
  expect(await agent.ended()).toBe('143');
  await eventually(() => expect(isRunning(tool)).toBe(false));

  await agent.launch({ args: ['--ignore-signals'], prompt: 'now SAY:ready' });
  await agent.shows('● ready');
  process.kill(agent.pid(), 'SIGTERM');
  process.kill(agent.pid(), 'SIGHUP');
  agent.send('SAY:still here');
  await agent.shows('● still here');
});

interface Running {
  cwd: string;
  env: Record<string, string>;
  conversation: string | null;
  requests: ModelRequest[];
  launch(changes: Partial<LaunchRequest>): Promise<string | null>;
  paste(text: string): void;
  press(key: string): void;
  send(text: string): void;
  shows(text: string): Promise<void>;
  reads(expected: object): Promise<Reading>;
  /** Waits for the program to end, and gives its exit status. */
  ended(): Promise<string>;
  pid(): number;
  has(file: string): boolean;
  hasReceived(marker: string): Promise<boolean | null | undefined>;
}

/** Launches the agent in a private tmux server, by its declaration. */
async function start(first: Partial<LaunchRequest> = {}): Promise<Running> {
  const dir = mkdtempSync(join(root, 'a'));
  const cwd = join(dir, 'work');
  mkdirSync(cwd);
  const model = await startModel(keywordScript);
  const home = prepareHome('scripted', { home: join(dir, 'home'), modelUrl: model.url, trusted: [] });
  const env = { ...home.env, PATH: process.env.PATH ?? '', LANG: 'C.UTF-8' };
  const tmux = (args: string[], input = ''): string =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', join(dir, 'tmux'), ...args], { env, input, encoding: 'utf8' });
  const format = (text: string): string => tmux(['display', '-p', text]).trim();

  tmux(['new-session', '-d', '-x', '60', '-y', '24', '-c', cwd, 'cat', ';', 'set', '-w', 'remain-on-exit', 'on']);
  onTestFinished(async () => {
    if (format('#{pane_dead}') === '0') process.kill(agent.pid(), 'SIGKILL');
    tmux(['kill-server']);
    await model.close();
  });

  const agent: Running = {
    cwd,
    env,
    conversation: null,
    requests: model.requests,
    async launch(changes) {
      const launch = await provider.launch({ ...PLAIN_LAUNCH, cwd, env, dir, ...changes });
      for (const [name, text] of Object.entries(launch.files)) writeFileSync(join(dir, name), text);
      tmux(['respawn-pane', '-k', '--', process.execPath, ...launch.args]);
      return launch.conversation;
    },
    paste: (text) => void tmux(['load-buffer', '-', ';', 'paste-buffer', '-p'], text),
    press: (key) => void tmux(['send-keys', key]),
    send(text) {
      agent.paste(text);
      agent.press('Enter');
    },
    shows: (text) => eventually(() => expect(tmux(['capture-pane', '-p'])).toContain(text)),
    reads: (expected) =>
      eventually(() => {
        const reading = readScreen(provider.screen, { ansi: tmux(['capture-pane', '-p', '-e']) }, Date.now());
        expect(reading).toMatchObject(expected);
        return reading;
      }),
    ended: () =>
      eventually(() => {
        // tmux can miss a child's end.
        process.kill(Number(format('#{pid}')), 'SIGCHLD');
        expect(format('#{pane_dead_status}#{pane_dead_signal}')).not.toBe('');
        return format('#{pane_dead_status}');
      }),
    pid: () => Number(format('#{pane_pid}')),
    has: (file) => existsSync(join(cwd, file)),
    hasReceived: async (marker) =>
      provider.hasReceived?.({ cwd, env, dir, pids: [], conversation: agent.conversation, launchedAt: 0 }, marker),
  };
  agent.conversation = await agent.launch(first);
  return agent;
}

const PLAIN_LAUNCH: Omit<LaunchRequest, 'cwd' | 'env' | 'dir'> = {
  name: 'test',
  conversation: null,
  prompt: null,
  role: null,
  model: null,
  permissions: 'all',
  allow: [],
  noAsk: false,
  trust: false,
  sandbox: null,
  args: [],
  gitDirs: [],
  drover: null,
  mcp: null,
};

function eventually<T>(check: () => T): Promise<T> {
  return vi.waitFor(check, { timeout: 15_000, interval: 25 });
}

/** An orphan stays a zombie where nothing reaps it. */
function isRunning(pid: string): boolean {
  const table = execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' });
  return new RegExp(`^ *${pid} +[^Z ]`, 'm').test(table);
}
