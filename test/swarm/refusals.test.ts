import { expect, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { loadProviders } from '../../src/providers/registry.ts';
import { flattened } from '../../src/providers/screens/layout.ts';
import { readScreen } from '../../src/providers/screens/rules.ts';
import { refusalOf } from '../../src/swarm/finish/refusals.ts';
import { fixture, NOW } from '../providers/screens/fixtures.ts';

const spec = defaultSpec('/nowhere', { permissions: 'edits' });

test.each([
  ['claude/blocked--permission-bash--120x40', ['touch made-4580.txt']],
  ['claude/blocked--permission-write--170x45', []],
  ['codex/blocked--permission--120x40', []],
  ['copilot/blocked--permission--120x40', ['sleep']],
  ['copilot/blocked--path-access--170x45', []],
  ['gemini/blocked--shell-approval--120x40', ['sleep 60']],
  ['gemini/blocked--edit-second--170x45', []],
  ['grok/blocked--permission--120x40', ['touch build.stamp', 'rm build.stamp']],
  ['opencode/blocked--shell-approval--120x40', ['touch build.stamp']],
  ['opencode/blocked--outside-folder--132x36', []],
])('%s would be permitted by --allow %j', (name, allow) => {
  const { reader, capture, provider } = fixture(name);
  const text = flattened(readScreen(reader, capture, NOW).dialog.text);
  expect(refusalOf(spec, text, loadProviders({}).get(provider).input.allowing).allow).toEqual(allow);
});

test.each([
  ['npm run build -- --watch 2>&1 | tail -5', ['npm run build', 'tail -5']],
  ['git add . && git stash push -m "a; b"', ['git stash push']],
  ['make "a b" >/dev/null; make', ['make']],
  ['git status', []],
  ['cat > notes <<EOF', []],
  ['echo "$(id)"', []],
  ['CI=1 make', []],
  ['for f in a b; do make; done', []],
])('the command %s needs %j', (command, allow) => {
  expect(refusalOf(spec, command, { command: /(.*)/ }).allow).toEqual(allow);
});

test.each([
  ['copilot', 'npm run build && node x.js', ['npm run', 'node']],
  ['gemini', 'make 2>&1', []],
])('for %s, the command %s needs %j', (provider, command, allow) => {
  const { allowing } = loadProviders({}).get(provider).input;
  expect(refusalOf(spec, command, { ...allowing, command: /(.*)/ }).allow).toEqual(allow);
});

test("Claude Code's reason for asking is no part of the command, and a user's own rule beats --allow", () => {
  const text = `Bash command
Deploy it
make deploy
Rule Bash(make *) from user settings says to ask.
/permissions to update rules
Do you want to proceed?`;
  const { allowing } = loadProviders({}).get('claude').input;
  expect(refusalOf(spec, text, allowing)).toMatchObject({ asked: 'make deploy', allow: [] });
});

test('no --allow is offered at a level where it does nothing', () => {
  expect(refusalOf({ ...spec, permissions: 'all' }, 'make', { command: /(.*)/ })).toEqual({
    asked: 'make',
    allow: [],
    remedy: expect.stringContaining('No --allow helps under --permissions all'),
  });
});
