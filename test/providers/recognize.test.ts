import { expect, test } from 'vitest';
import { loadProviders } from '../../src/providers/registry.ts';

const ID = '11111111-2222-4333-8444-555555555555';

function recognized(line: string): object[] {
  return [...loadProviders({}).values()].flatMap(({ name, recognize }) => {
    const found = recognize?.(line.split(' '));
    return found ? [{ name, conversation: found.conversation, kept: found.args.join(' ') }] : [];
  });
}

test.each([
  ['claude', 'claude', null, ''],
  [`/home/a/.local/share/claude/versions/2.0.76 -r ${ID} --verbose go`, 'claude', ID, '--verbose'],
  ['claude --add-dir a b --continue --model opus', 'claude', null, '--add-dir a b --model opus'],
  [`claude --resume ${ID} --fork-session`, 'claude', null, ''],
  ['claude --model update -w branch', 'claude', null, '--model update'],
  [`node /usr/lib/node_modules/@openai/codex/bin/codex.js resume ${ID} -s read-only`, 'codex', ID, '-s read-only'],
  ['codex --yolo -- --not-an-option', 'codex', null, '--yolo'],
  [`node --no-warnings /usr/bin/copilot --resume=${ID} -i hello --allow-all`, 'copilot', ID, '--allow-all'],
  [`grok -s ${ID} --always-approve hello`, 'grok', ID, '--always-approve'],
  ['node /usr/bin/gemini --resume latest -y', 'gemini', null, '-y'],
  ['opencode -s ses_abc1 --auto', 'opencode', 'ses_abc1', '--auto'],
  ['agy --conversation=c-1 --sandbox', 'antigravity', 'c-1', '--sandbox'],
])('%s', (line, name, conversation, kept) => {
  expect(recognized(line)).toEqual([{ name, conversation, kept }]);
});

test.each([
  'tail -f claude.log',
  'vim claude',
  'node server.js claude',
  'claude-monitor',
  'claude -p hello',
  'claude mcp serve',
  'codex exec hello',
  'codex app-server',
  'opencode serve',
  'gemini --acp',
  '',
])('%j is no interactive agent', (line) => {
  expect(recognized(line)).toEqual([]);
});

test("opencode's folder is no prompt, so a relaunch keeps it", () => {
  expect(recognized('opencode packages/api --prompt hello')).toEqual([
    { name: 'opencode', conversation: null, kept: 'packages/api' },
  ]);
});
