import { expect, test } from 'vitest';
import { eventually, type Lab, openLab } from '../support/lab.ts';

const shown = (lab: Lab): string =>
  lab.model.requests
    .map(({ system, history, input }) => [system, ...history.map(({ text }) => text), input].join('\n'))
    .join('\n');

/** Types as a person would: mail never starts with a slash. */
async function type(lab: Lab, text: string): Promise<void> {
  lab.tmux('set-buffer', `${text} `, ';', 'paste-buffer', '-p', '-t', 'api');
  await eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', 'api')).toContain(text));
  const before = lab.model.requests.length;
  await expect
    .poll(
      () => {
        if (lab.model.requests.length === before) lab.tmux('send-keys', '-t', 'api', 'Enter');
        return lab.model.requests.length;
      },
      { interval: 1000, timeout: 60_000 },
    )
    .toBeGreaterThan(before);
}

test.each([
  ['codex', '$'],
  ['copilot', '/'],
  ['grok', '/'],
  ['gemini', '/'],
  ['opencode', '/'],
])('%s finds the installed skills, and expands %sswarm-create', async (provider, sign) => {
  const lab = await openLab({ providers: [provider] });
  await lab.ok('skills', 'install', '--provider', provider);
  await lab.spawn('api');
  await lab.reaches('api', 'idle');
  // OpenCode draws its composer before it has loaded its commands, which come with its MCP servers.
  if (provider === 'opencode') await eventually(async () => expect(await lab.screen('api')).toContain('1 MCP'));
  await type(lab, `${sign}swarm-create three workers on night.md`);
  for (const text of ['flags for `drover swarm create`', 'three workers on night.md', 'subagent-liveness']) {
    expect(shown(lab).includes(text), text).toBe(true);
  }
});

test('a Claude Code that drover did not launch expands /swarm-create, and has its hand-backs guarded', async () => {
  const lab = await openLab({
    providers: ['claude'],
    script: ({ history, input, newest }) => {
      if ((history[0]?.text ?? input).startsWith('Test it'))
        return { kind: 'say', text: 'The tests are still running.' };
      if (!newest.startsWith('Delegate')) return { kind: 'say', text: 'Noted.' };
      return {
        kind: 'call',
        tool: 'Agent',
        input: { description: 'Run the tests', prompt: 'Test it', subagent_type: 'general-purpose' },
      };
    },
  });
  await lab.ok('skills', 'install', '--provider', 'claude', '--hooks');
  lab.tmux('new-session', '-d', '-s', 'api', '-x', '120', '-y', '40', 'claude', '--permission-mode', 'default');
  await eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', 'api')).toContain('? for shortcuts'));

  await type(lab, '/swarm-create three workers on night.md');
  expect(lab.model.requests[0]?.input).toMatch(
    /The request: three workers on night.md.*flags for `drover swarm create`/s,
  );
  expect(shown(lab)).toContain('subagent-liveness');

  await eventually(() => expect(lab.tmux('capture-pane', '-p', '-t', 'api')).toContain('Noted.'));
  await type(lab, 'Delegate the tests');
  await eventually(() => expect(shown(lab).includes('HANDBACK_INCOMPLETE Run the tests')).toBe(true));
  expect(shown(lab).includes('promises more work')).toBe(true);
});
