import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { findReboundEnter } from '../../src/providers/keybindings.ts';
import { loadProviders } from '../../src/providers/registry.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { scratch } from '../support/scratch.ts';

const CLAUDE = '.claude/keybindings.json';
const GEMINI = '.gemini/keybindings.json';
const CODEX = '.codex/config.toml';
const OPENCODE = '.config/opencode/tui.json';
const chat = (bindings: object, context = 'Chat') => JSON.stringify({ bindings: [{ context, bindings }] });

test.each([
  [CLAUDE, chat({ enter: 'chat:newline', 'ctrl+j': 'chat:submit' }), ['claude']],
  [CLAUDE, chat({ Return: null }), ['claude']],
  [CLAUDE, chat({ 'shift+enter': 'chat:newline', enter: 'chat:submit' }), []],
  [CLAUDE, chat({ enter: null }, 'Help'), []],
  [CLAUDE, '{"bindings": 3', []],
  [GEMINI, '[ // mine\n{"command": "-input.submit", "keys": ["enter"]},\n]', ['gemini']],
  [GEMINI, '[{"command": "input.submit", "key": "ctrl+y"}]', []],
  [CODEX, '[tui.keymap.composer]\nsubmit = "ctrl-enter" # not "enter"', ['codex']],
  [CODEX, '[tui]\nkeymap.composer.submit = []', ['codex']],
  [CODEX, '[tui.keymap.composer]\nsubmit = [\n  "ctrl-x",\n  "enter",\n]', []],
  [OPENCODE, '{"$schema": "https://opencode.ai/tui.json", "keybinds": {"input_submit": "ctrl+return"}}', ['opencode']],
  [OPENCODE, '{"keybinds": {"input_submit": "ctrl+y,return"}}', []],
])('%s holding %s takes Enter from %j', (path, text, providers) => {
  const HOME = scratch();
  mkdirSync(dirname(join(HOME, path)), { recursive: true });
  writeFileSync(join(HOME, path), text);
  const found = findReboundEnter(loadProviders({}).values(), { HOME }, HOME);
  expect(found.map(({ provider }) => provider)).toEqual(providers);
});

test('doctor and create say that a rebound Enter keeps mail from being delivered', async () => {
  const lab = await openQuickLab({ config: { providers: { claude: { program: 'true' } } } });
  const file = lab.write(`../home/${CLAUDE}`, chat({ enter: 'chat:newline' }));
  const plan = lab.write('../plan.md', '- [ ] a: A\n');
  const create = [
    'swarm',
    'create',
    '--plan',
    plan,
    '--provider',
    'claude',
    '--isolation',
    'worktree',
    '--permissions',
    'edits',
    '--dry-run',
  ];
  for (const { stdout, stderr } of await Promise.all([lab.run('doctor'), lab.run(...create)])) {
    expect(stdout + stderr).toContain('Enter does not send a message in Claude Code');
    expect(stdout + stderr).toContain(file);
  }
});
