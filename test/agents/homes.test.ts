import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { homedir, networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { prepareHome } from '../../src/drill/homes/index.ts';
import { keywordScript } from '../../src/drill/model/keywords.ts';
import { startModel } from '../../src/drill/model/server.ts';

/** Each program's arguments for running commands unasked, and what its screen shows once it takes input. */
const PROGRAMS = [
  { name: 'claude', args: ['--permission-mode', 'default', '--allowedTools', 'Bash'], ready: '? for shortcuts' },
  { name: 'codex', args: ['--no-daemon', '--dangerously-bypass-approvals-and-sandbox'], ready: 'default · ' },
  { name: 'copilot', args: ['--allow-all'], ready: 'open sidebar' },
  { name: 'grok', args: ['--always-approve'], ready: 'Logged in' },
  { name: 'gemini', args: ['--yolo'], ready: 'Type your message' },
  { name: 'opencode', args: ['--auto'], ready: 'Ask anything' },
];

const COMMAND = 'echo sum-xy | tr xy 42 | tee result';

beforeAll(() => {
  expect(Object.keys(networkInterfaces()), 'run these through `npm run test:agents`').toEqual(['lo']);
});

test.each(PROGRAMS)('$name reaches its prompt and runs a scripted command', async ({ name, args, ready }) => {
  const dir = mkdtempSync(join(homedir(), `${name}-`));
  // No double quote: Gemini CLI runs no command in such a folder.
  const cwd = join(dir, "Ann's work");
  execFileSync('git', ['init', '-q', cwd]);
  const model = await startModel(keywordScript);
  const home = prepareHome(name, { home: join(dir, 'home'), modelUrl: model.url, trusted: [cwd] });
  const env = { ...home.env, PATH: process.env.PATH, LANG: 'C.UTF-8' };
  const tmux = (...words: string[]): string =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', join(dir, 'tmux'), ...words], { env, encoding: 'utf8' });
  const shows = (text: string): Promise<void> => eventually(() => expect(tmux('capture-pane', '-p')).toContain(text));

  tmux('new-session', '-d', '-x', '120', '-y', '40', '-c', cwd, name, ...args, ';', 'set', 'remain-on-exit', 'on');
  const pid = Number(tmux('display', '-p', '#{pane_pid}'));
  onTestFinished(async () => {
    if (tmux('display', '-p', '#{pane_dead}').trim() === '0') process.kill(-pid, 'SIGKILL');
    tmux('kill-server');
    await model.close();
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });

  await shows(ready);
  tmux('set-buffer', `RUN:${COMMAND} `, ';', 'paste-buffer', '-p');
  await shows(COMMAND);
  // Some programs lose an Enter that comes soon after a paste. At an empty composer, one more does nothing.
  await eventually(() => {
    if (model.requests.length === 0) tmux('send-keys', 'Enter');
    expect(model.requests).not.toEqual([]);
  }, 1000);
  await shows('The command finished.');

  expect(readFileSync(join(cwd, 'result'), 'utf8')).toBe('sum-42\n');
  expect(model.requests).toMatchObject([
    { history: [], input: `RUN:${COMMAND}`, toolResult: null, system: expect.stringMatching(/\w/) },
    {
      history: [
        { role: 'user', text: `RUN:${COMMAND}` },
        { role: 'assistant', text: COMMAND },
      ],
      input: '',
      toolResult: expect.stringContaining('sum-42'),
    },
  ]);
});

function eventually(check: () => void, interval = 100): Promise<void> {
  return vi.waitFor(check, { timeout: 90_000, interval });
}
