import { expect, test } from 'vitest';
import {
  changeSpec,
  defaultSpec,
  droppedOptions,
  type SpecChanges,
  withoutOverridden,
} from '../../src/agents/launch/spec.ts';
import { setting } from './setting.ts';

const ACME = {
  command: 'acme',
  args: { model: ['--llm', '{model}'], permissions: { ask: [], edits: [], all: ['--go', 'wild'] } },
};

/** The program's command line after a second spawn. */
async function respawned(name: string, first: SpecChanges, second: SpecChanges) {
  const { provider, launch, cwd } = setting(name, { acme: ACME });
  const earlier = changeSpec(defaultSpec(cwd, {}), first);
  const { args } = await launch(changeSpec(withoutOverridden(earlier, second, provider), second));
  return args.join(' ');
}

test.each([
  ['claude', '--dangerously-skip-permissions'],
  ['claude', '--permission-mode=bypassPermissions'],
  ['claude', '--allowedTools Bash Edit'],
  ['codex', '--dangerously-bypass-approvals-and-sandbox'],
  ['codex', '-a never -s danger-full-access'],
  ['copilot', '--allow-all-tools'],
  ['copilot', '--yolo'],
  ['gemini', '-y'],
  ['gemini', '--approval-mode yolo'],
  ['grok', '--always-approve'],
  ['opencode', '--auto'],
  ['antigravity', '--dangerously-skip-permissions'],
  ['acme', '--go wild'],
  ['claude', '--agent wild'],
  ['claude', '--plugin-dir wild'],
  ['codex', '-c approval_policy=never'],
  ['codex', '--config=sandbox_mode="danger-full-access"'],
  ['codex', '-capproval_policy=never'],
  ['codex', '-c mcp_servers.db={default_tools_approval_mode="approve"}'],
  ['codex', '-c profile=wild'],
  ['codex', '--profile wild'],
  ['codex', '-anever'],
  ['copilot', '--agent wild'],
  ['gemini', '--policy wild.toml'],
  ['gemini', '--admin-policy=wild.toml'],
  ['gemini', '-dy'],
  ['grok', '--agent wild.md'],
  ['opencode', '--agent wild'],
])('%s: --permissions ask drops an earlier %s, and keeps the other options', async (name, option) => {
  const args = [...option.split(' '), '--colour=red'];
  const asked = await respawned(name, { args }, { permissions: 'ask' });
  expect(asked).not.toContain(option);
  expect(asked).toContain('--colour=red');
  expect(await respawned(name, { args }, { trust: true })).toContain(option);
});

test("--permissions ask ends --no-ask and a cell's level for Codex, but not a cell's sandbox for Grok", async () => {
  const ask = { permissions: 'ask' } as const;
  expect(await respawned('claude', { noAsk: true }, ask)).toContain('--permission-mode default');
  expect(await respawned('codex', { sandbox: 'workspace-write' }, ask)).toContain('--sandbox read-only');
  expect(await respawned('grok', { sandbox: 'workspace' }, ask)).toContain('--sandbox=workspace');
});

test('--permissions ask takes the grants out of earlier settings, and keeps what forbids or is unrelated', () => {
  const kept = (name: string, args: string[], permissions: SpecChanges['permissions'] = 'ask') => {
    const { provider, cwd } = setting(name);
    return withoutOverridden({ ...defaultSpec(cwd, {}), args }, { permissions }, provider).args;
  };
  const settings = {
    model: 'm',
    permissions: { allow: ['Bash'], deny: ['Edit'] },
    hooks: { PreToolUse: [], Stop: [] },
  };
  expect(kept('claude', ['--settings', JSON.stringify(settings)])).toEqual([
    '--settings',
    '{"model":"m","permissions":{"deny":["Edit"]},"hooks":{"Stop":[]}}',
  ]);
  expect(kept('claude', ['--settings={"sandbox":{"enabled":true}}'])[1]).toContain('"autoAllowBashIfSandboxed":false');
  expect(kept('claude', ['--settings', 'mine.json'], 'edits')).toEqual([]);
  expect(kept('claude', ['--settings', 'mine.json'], 'all')).toEqual(['--settings', 'mine.json']);

  const args = ['-c', 'approval_policy=never', '-c', 'developer_instructions="ask for approval"'];
  expect(kept('codex', args)).toEqual(args.slice(2));
  expect(droppedOptions(args, kept('codex', args))).toEqual(args.slice(0, 2));
});

test('--no-ask drops an earlier mode of the program', async () => {
  const args = ['--permission-mode', 'acceptEdits'];
  expect(await respawned('claude', { args }, { noAsk: true })).toContain('--permission-mode dontAsk');
});

test('the newer model wins, whichever way each was named', async () => {
  expect(await respawned('claude', { model: 'old' }, { args: ['--model', 'new'] })).toMatch(/--model new$/);
  expect(await respawned('acme', { args: ['--llm', 'old'] }, { model: 'new' })).toBe('--llm new');
});
