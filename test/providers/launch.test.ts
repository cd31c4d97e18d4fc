import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import type { Launch } from '../../src/providers/provider.ts';
import { PROGRAMS, RECORDED, setting } from './setting.ts';

/** All that a launch hands to the program. */
const everything = ({ args, env, files }: Launch): string =>
  [args.join(' '), ...Object.entries(env).flat(), ...Object.values(files)].join('\n');

describe.each(PROGRAMS)('%s', (name) => {
  const conversation = RECORDED[name];

  test('resumes the exact conversation, and drops the arguments that began it', async () => {
    const { launch, save } = setting(name);
    save();
    const first = { gemini: ['-i', 'old words'], copilot: ['-i', 'old words'], opencode: ['--prompt', 'old words'] };
    const args = ['--model', 'big', ...(first[name as keyof typeof first] ?? ['old words'])];
    const launched = await launch({ conversation, args });
    expect(launched).toMatchObject({ resumed: true, conversation });
    expect(launched.args.join(' ')).toMatch(
      new RegExp(`^(--resume |resume |--session=)${conversation}.* --model big$`),
    );
  });

  test('starts afresh when nothing was ever said in the conversation', async () => {
    const { launch, save } = setting(name);
    expect(await launch({ conversation })).toMatchObject({ resumed: false });
    save(name === 'opencode' ? 5 : 0);
    const launched = await launch({ conversation });
    expect(launched.resumed).toBe(false);
    // Those that take an id refuse one that has a file.
    expect(launched.args.join(' ')).not.toContain(conversation);
  });

  test('takes the prompt, the role and the model', async () => {
    const { launch } = setting(name);
    const args = ['--model', 'small'];
    const launched = await launch({ prompt: 'Fix it; now', role: 'You review.', model: 'big', trust: true, args });
    expect(launched).toMatchObject({ takesPrompt: true, takesRole: true });
    expect(launched.args.at(-1)).toMatch(/Fix it; now$/);
    expect(everything(launched)).toContain('You review.');
    expect(launched.args).toContain('--model=big');
    expect(launched.args).not.toContain('small');
  });

  test.each(['!rm -rf x', '/quit now', '--yolo please', 'update', ' ! ls'])(
    'leaves the prompt %j to be typed, since as an argument it would not be text',
    async (prompt) => {
      const launched = await setting(name).launch({ prompt });
      expect(launched.takesPrompt).toBe(false);
      expect(launched.args.filter((word) => word.endsWith(prompt))).toEqual([]);
    },
  );

  test('approves everything only under `all`', async () => {
    const { launch } = setting(name);
    const unasked = /bypassPermissions|danger-full-access|--allow-all|yolo|--auto\b/;
    expect(everything(await launch({ permissions: 'all' }))).toMatch(unasked);
    for (const permissions of ['ask', 'edits'] as const) {
      expect(everything(await launch({ permissions, noAsk: true, trust: true }))).not.toMatch(unasked);
    }
  });

  test.skipIf(name === 'codex').each(['*', 'git *', 'npm test) Bash(rm', 'a,b', 'x && y', ''])(
    'refuses to allow %j',
    async (prefix) => {
      await expect(setting(name).launch({ allow: [prefix] })).rejects.toThrow('a command prefix is plain words');
    },
  );
});

test.each([
  ['claude', '"Bash(npm test:*)"'],
  ['copilot', '--allow-tool=shell(npm test:*)'],
  ['grok', '--allow=Bash(npm test *) --allow=Bash(npm tes[t])'],
  ['gemini', '"commandPrefix"="npm test","decision"="allow"'],
  ['opencode', '"bash":{"*":"ask","npm test *":"allow"}'],
])('%s allows a prefix in its own syntax', async (name, rule) => {
  expect(everything(await setting(name).launch({ allow: [' npm  test'] }))).toContain(rule);
});

test.each(['claude', 'copilot'])("%s's hooks succeed even when drover is gone", async (name) => {
  const { files } = await setting(name).launch({ drover: "/no such/Ann's drover" });
  const commands: string[] = [];
  JSON.parse(files['settings.json'] ?? files['plugin/hooks.json'] ?? '', (key, value) => {
    if (key === 'command' || key === 'bash') commands.push(value);
    return value;
  });
  expect(commands.length).toBeGreaterThan(2);
  for (const command of commands) expect(execFileSync('sh', ['-c', command], { encoding: 'utf8' })).toBe('');
});

describe('claude', () => {
  test("folds the user's settings and system prompt into drover's", async () => {
    const args = ['--settings', '{"permissions":{"deny":["WebFetch"]}}', '--append-system-prompt', 'Be brief.'];
    const launched = await setting('claude').launch({ args, role: 'You review.', noAsk: true });
    expect(JSON.parse(launched.files['settings.json'] ?? '').permissions.deny).toEqual(['WebFetch', 'AskUserQuestion']);
    expect(launched.files['role.md']).toBe('Be brief.\n\nYou review.');
    expect(launched.args.filter((word) => word === '--settings')).toHaveLength(1);
  });

  test('explains that root cannot have `all`', async () => {
    const getuid = vi.spyOn(process, 'getuid').mockReturnValue(0);
    await expect(setting('claude').launch({ permissions: 'all', env: {} })).rejects.toThrow('runs as root');
    getuid.mockRestore();
  });
});

describe('codex', () => {
  test('runs without the daemon or hooks, and may write to git only when it may edit', async () => {
    const { launch } = setting('codex');
    const request = { gitDirs: ['/r/.git', '/r/.git/worktrees/w'], drover: '/bin/drover' };
    const edits = everything(await launch({ ...request, permissions: 'edits' }));
    expect(edits).toMatch(
      /--no-daemon.*--sandbox workspace-write.*--add-dir \/r\/.git --add-dir \/r\/.git\/worktrees\/w/,
    );
    expect(edits).not.toContain('hooks');
    expect(everything(await launch(request))).not.toContain('--add-dir');
  });

  test("keeps the user's own instructions, and leaves the role to the mail", async () => {
    const { launch, write } = setting('codex');
    write('.codex/config.toml', 'developer_instructions = "Mine."\n');
    const launched = await launch({ role: 'You review.' });
    expect(launched.takesRole).toBe(false);
    expect(everything(launched)).not.toContain('developer_instructions');
  });

  test('names the sandboxes when given another', async () => {
    await expect(setting('codex').launch({ sandbox: 'strict' })).rejects.toThrow('no sandbox "strict"');
  });
});

test("copilot clears a dead process's lock before resuming, and leaves a live one's", async () => {
  const { launch, save } = setting('copilot');
  const folder = dirname(save());
  const dead = execFileSync('sh', ['-c', 'echo $$'], { encoding: 'utf8' }).trim();
  const locks = [dead, process.pid].map((pid) => join(folder, `inuse.${pid}.lock`));
  for (const lock of locks) writeFileSync(lock, '');
  await launch({ conversation: RECORDED.copilot });
  expect(locks.map((lock) => existsSync(lock))).toEqual([false, true]);
});

test.each(['gemini', 'opencode'] as const)('%s is given no prompt with a resume, which would lose it', async (name) => {
  const { launch, save } = setting(name);
  save();
  expect(await launch({ conversation: RECORDED[name], prompt: 'Go on now' })).toMatchObject({ takesPrompt: false });
});

test('gemini adds no role folder while its working folder is untrusted', async () => {
  const { launch, write, cwd } = setting('gemini');
  expect(await launch({ role: 'You review.' })).toMatchObject({ takesRole: false, env: {} });
  write('.gemini/trustedFolders.json', { [cwd]: 'TRUST_FOLDER' });
  expect(await launch({ role: 'You review.' })).toMatchObject({ takesRole: true });
});

test("an agent that spawns another passes on the user's OpenCode settings, not its own permissions", async () => {
  const { launch, env } = setting('opencode');
  const user = { ...env, OPENCODE_CONFIG_CONTENT: '{"theme":"mine"}' };
  const parent = await launch({ env: user, allow: ['make'] });
  const child = await launch({ env: { ...user, ...parent.env } });
  expect(child.env.OPENCODE_CONFIG_CONTENT).toContain('"theme":"mine"');
  expect(child.env.OPENCODE_CONFIG_CONTENT).not.toContain('make');
});

test("antigravity resumes only an id that it was given, and never the folder's newest", async () => {
  const { launch } = setting('antigravity');
  expect(await launch({ prompt: 'Fix it now' })).toMatchObject({ args: ['--prompt-interactive=Fix it now'] });
  expect(await launch({ conversation: 'abc', args: ['--continue'] })).toMatchObject({ args: ['--conversation=abc'] });
});

test('generic runs the command as given, and needs one', async () => {
  const { launch } = setting('generic');
  expect(await launch({ args: ['aider', '--x'], prompt: 'Fix it now' })).toMatchObject({
    args: ['aider', '--x'],
    takesPrompt: false,
  });
  await expect(launch()).rejects.toThrow('needs a command');
});
