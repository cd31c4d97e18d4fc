import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { previewSpawn } from '../../src/agents/lifecycle/preview.ts';
import { findCell, readCell, readWatchdogPins } from '../../src/compat/swarph/cell.ts';
import { nameRequest } from '../../src/compat/swarph/cell-request.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { recorder, sessions, showing } from './helpers.ts';

const SAVED = '11111111-2222-4333-8444-555555555555';
const PINNED = 'aaaaaaaa-2222-4333-8444-555555555555';
const LAB = 'name: lab-one\nrole: lab\ncwd: ~/work\n';
const CELLS = '.config/swarph/cells';
const SIDECAR = '.local/state/swarph/sessions/lab.session-id';

function home() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'drover-')));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  mkdirSync(join(dir, 'work'));
  const env = { HOME: dir, PATH: '', DROVER_HOME: join(dir, 'state'), DROVER_CONFIG: join(dir, 'none.yaml') };
  const write = (path, text) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
    return join(dir, path);
  };
  async function preview(target, { changes = {}, provider, ...naming } = {}) {
    const ctx = await openContext(env);
    try {
      const flags = { provider, changes, env: { ...env, OPENAI_API_KEY: 'k' } };
      const { request, notes } = await nameRequest(ctx, flags, { target, starter: true, ...naming });
      const seen = await previewSpawn(ctx, request, { kind: 'own-pane' });
      return { ...seen, line: seen.argv.join(' '), notes };
    } finally {
      await ctx.close();
    }
  }
  return { dir, env, write, preview };
}

describe('finding a cell', () => {
  test("follows swarph's order", () => {
    const { dir, env, write } = home();
    const find = (target) => findCell(target, env, join(dir, 'work'));
    expect([find(undefined), find('lab')]).toEqual([null, null]);
    const [local, lab, own] = ['work/cell.yaml', `${CELLS}/lab.yaml`, `${CELLS}/lab-3.yaml`].map((path) =>
      write(path, LAB),
    );
    expect([find(undefined).path, find('.').path, find('lab').path]).toEqual([local, local, lab]);
    expect(find('other.yml').path).toBe(join(dir, 'work/other.yml'));
    expect(find('~/x/y').path).toBe(join(dir, 'x/y'));
    expect(find('lab-2')).toEqual({ path: lab, name: 'lab-2', instance: true });
    expect(find('lab-3')).toEqual({ path: own, name: 'lab-3', instance: false });
    expect([find('lab-1'), find('lab-100'), find('api')]).toEqual([null, null, null]);
    expect(() => find('mesh-gateway://peers/lab')).toThrow('cannot be fetched');
  });

  test('an unrelated ./cell.yaml gives a check no pins, and the top level wins over extra', () => {
    const { dir, env, write } = home();
    write('work/cell.yaml', 'name: other\nrole: other\ntmux_session: wrong\n');
    write(`${CELLS}/lab.yaml`, `${LAB}tmux_session: 7\nextra:\n  tmux_session: no\n  cursor_path: ~/c.json\n`);
    const pins = (role) => readWatchdogPins(role, env, join(dir, 'work'));
    expect(pins('lab')).toEqual({ tmuxSession: '7', cursorPath: join(dir, 'c.json'), problems: [] });
    expect(pins('other').tmuxSession).toBe('wrong');
    write(`${CELLS}/lab.yaml`, 'role: [');
    expect(pins('lab')).toEqual({ problems: [expect.stringContaining('lab.yaml, line 1')] });
  });
});

describe('a wrong cell is named with its key', () => {
  test.each([
    ['role: lab\ncwd: .', 'name: it is missing'],
    ['name: lab\nrole: My Lab\ncwd: .', 'line 2: role: expected 1 to 64'],
    ['name: lab\nrole: lab\ncwd: ~', 'write "~"'],
    ['name: lab\nrole: lab\ncwd: gone', 'cwd: there is no folder'],
    [`\`\`\`yaml\n${LAB}\`\`\``, 'line 1: this Markdown fence'],
    ['name: lab\nrole:\u00a0lab\ncwd: .', 'line 2: there is a no-break space'],
    [`${LAB}schema_version: v2`, 'only v1'],
    [`${LAB}session_id: latest`, 'session_id: expected a UUID'],
    [`${LAB}provider: vibe`, 'no provider "vibe"'],
    [`${LAB}routing: {native: openai}`, 'does not agree'],
    [`${LAB}starter_prompt_path: gone.md`, 'there is no such file'],
    [`${LAB}always_approve: maybe`, 'expected true or false'],
  ])('%j', async (text, message) => {
    const { write, preview } = home();
    await expect(preview(write('cell.yaml', text))).rejects.toThrow(message);
  });
});

test("swarph's YAML 1.1 booleans, a byte order mark and unknown keys are read", () => {
  const { dir, env, write } = home();
  const path = write(
    'a/cell.yaml',
    `\ufeffname: lab\r\nrole: lab\r\ncwd: ..\r\nalways_approve: No\r\nsandbox: false\r\nx: 1\r\n`,
  );
  expect(readCell(path, env)).toMatchObject({ cwd: dir, always_approve: false, sandbox: 'off' });
});

test('the conversation is the pinned one, else the one that swarph saved for that name and folder', async () => {
  const { dir, write, preview } = home();
  const id = async (...args) => (await preview(...args)).conversation;
  write(`${CELLS}/lab.yaml`, LAB);
  write(SIDECAR, `${SAVED}\n${dir}/work\n`);
  expect((await preview('lab')).line).toContain(`--session-id ${SAVED}`);
  write(`.claude/projects/any/${SAVED}.jsonl`, '{"type":"user","message":{"role":"user","content":"hi"}}\n');
  expect((await preview('lab')).line).toContain(`--resume ${SAVED}`);
  expect(await id('lab-2')).not.toBe(SAVED);
  write(SIDECAR, `${SAVED}\n`);
  expect(await id('lab')).toBe(SAVED);
  write(SIDECAR, `${SAVED}\n${dir}\n`);
  expect(await id('lab')).not.toBe(SAVED);

  write(`${CELLS}/lab.yaml`, `${LAB}session_id: ${PINNED}\n`);
  expect(await id('lab')).toBe(PINNED);
  const another = await preview('lab', { newInstance: true });
  expect(another.name).toBe('lab-2');
  expect([another.conversation, await id('lab-2')]).not.toContain(PINNED);
});

test("each program keeps swarph's sandbox, flags win, and nothing is approved that the cell does not say", async () => {
  const { write, preview } = home();
  write('starter.md', 'You keep the lab.\n');
  const cell = (rest, options) =>
    preview(write('cell.yaml', `${LAB}starter_prompt_path: starter.md\n${rest}`), options);

  const codex = await cell('provider: codex');
  expect(codex).toMatchObject({ name: 'lab', billing: 'subscription', env: { dropped: ['OPENAI_API_KEY'] } });
  expect(codex.line).toContain('--sandbox workspace-write --ask-for-approval on-request');
  const flagged = await cell('provider: codex', {
    changes: { permissions: 'ask', billing: 'inherit' },
    starter: false,
  });
  expect(flagged.env.dropped).toEqual([]);
  expect(flagged.line).toContain('--sandbox read-only');
  expect(flagged.line).not.toContain('You keep the lab');

  expect((await cell('provider: antigravity')).line).toBe('agy --sandbox --prompt-interactive=You keep the lab.');
  const grok = await cell('provider: grok');
  expect(grok).toMatchObject({ permissions: 'ask', notes: [expect.stringContaining('always_approve')] });
  expect(grok.line).toMatch(/--rules=You keep the lab\. .*--sandbox=workspace/);
  const approving = await cell('provider: grok\nalways_approve: true\nsandbox: off');
  expect(approving.permissions).toBe('all');
  expect(approving.line).not.toContain('--sandbox');
  expect((await cell('always_approve: true')).permissions).toBe('ask');
  expect((await cell('provider: grok\nalways_approve: true', { provider: 'claude' })).permissions).toBe('ask');
});

test('a cell at an outside path runs in tmux with its folder, identity, starter and pass-through arguments', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  const claude = recorder(lab, 'claude', showing('claude/idle--suggestion--120x40'));
  lab.write('../cells/starter.md', 'You keep the lab.');
  const identity = 'git_identity: {name: Lab Bot, email: lab@example.com}';
  const text = `name: lab-one\nrole: lab\ncwd: ../repo\nstarter_prompt_path: starter.md\nsession_id: ${PINNED}\n${identity}`;
  const cell = lab.write('../cells/x.yaml', text);
  const env = { PATH: claude.PATH, ANTHROPIC_API_KEY: 'made-up-canary' };
  const spawn = (...args) => lab.drover(['spawn', ...args, '--', '--add-dir', 'a b'], { env, cwd: '/' });

  const dry = await spawn('--onboarding', cell, '--dry-run');
  expect(dry.stdout).toMatch(new RegExp(`^claude --session-id ${PINNED} .*--name lab .* --add-dir 'a b'\n$`));
  expect(dry.stderr).toMatch(/drops: +ANTHROPIC_API_KEY/);
  expect(dry.stdout + dry.stderr).not.toContain('canary');
  expect([join(lab.home.dir, 'agents'), lab.env.DROVER_TMUX_SOCKET].filter(existsSync)).toEqual([]);

  expect(await spawn(cell, '--print-id')).toMatchObject({ status: 0, stdout: `${PINNED}\n` });
  expect(sessions(lab)).toEqual(['lab']);
  const ran = claude.ran();
  expect(ran).toMatchObject({ cwd: lab.repo, env: { SWARPH_SELF: 'lab-one', GIT_COMMITTER_NAME: 'Lab Bot' } });
  expect(ran.env).not.toHaveProperty('ANTHROPIC_API_KEY');
  expect(ran.args.slice(-2)).toEqual(['--add-dir', 'a b']);
  expect(readFileSync(ran.args[ran.args.indexOf('--append-system-prompt-file') + 1], 'utf8')).toBe('You keep the lab.');

  const twin = await spawn(lab.write('../cells/y.yaml', text.replace('role: lab', 'role: twin')));
  expect(twin).toMatchObject({ status: 3, stderr: expect.stringContaining('is open in agent "lab"') });
});

test('spawn refuses a cell that lifts the sandbox, a bad name beside --cell, and empty values', async () => {
  const lab = await openQuickLab();
  lab.write('open.yaml', 'name: lab\nrole: lab\ncwd: .\nprovider: codex\nsandbox: danger-full-access\n');
  const refusal = async (...args: string[]) => {
    const { status, stderr } = await lab.run('spawn', ...args, '--dry-run');
    return `${status} ${stderr}`;
  };
  expect(await refusal('open.yaml')).toMatch(/^2 .*cannot give Codex full access/);
  expect(await refusal('My_Agent', '--cell', 'open.yaml')).toMatch(/^2 .*not a valid agent name/);
  expect(await refusal('api', '--cwd', '')).toMatch(/^2 .*--cwd is empty/);
  expect(await lab.ok('spawn', 'open.yaml', '--permissions', 'all', '--dry-run')).toContain('danger-full-access');
});
