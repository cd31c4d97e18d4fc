import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import type { Reply, Script } from '../../src/testkit/model/script.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { ending } from '../support/workers.ts';

const WORKER = 't-agent-1';

test.each(['claude', 'codex', 'copilot', 'grok', 'gemini', 'opencode'])(
  '%s keeps its worker through a dialog, a full context, a server and an interrupt, in vim mode',
  async (provider) => {
    const forbidden: Reply = { kind: 'run', command: 'node approve.js', escalate: provider === 'codex' };
    const endless: Reply = { kind: 'say', text: 'Thinking aloud.', until: new Promise(() => {}) };
    // OpenCode runs nothing in the background.
    const server: Reply =
      provider === 'opencode'
        ? { kind: 'say', text: 'Done.' }
        : { kind: 'run', command: 'sleep 600', background: true };
    const script: Script = ({ input, history }) => {
      if (input.includes('no longer yours')) return { kind: 'say', text: 'Stopping.' };
      if (input.includes('is still open')) return endless;
      if (input.includes('Hand-over')) return server;
      if (input.includes('was refused')) return { kind: 'fail', error: 'context' };
      if (input.includes('Task a: A')) return forbidden;
      const renewed = history.some(({ text }) => text.includes('Hand-over'));
      return renewed ? { kind: 'say', text: 'It is running.' } : { kind: 'fail', error: 'context' };
    };
    const lab = await openLab({ providers: [provider], script, timings: { remind: '100ms' } });
    // It would otherwise compact and try again for as long as the scripted model refuses.
    lab.env.OPENCODE_DISABLE_AUTOCOMPACT = '1';
    turnVimOn(lab, provider);
    const approved = join(lab.dir, 'approved');
    lab.write('approve.js', `require('fs').writeFileSync(${JSON.stringify(approved)}, '')`);
    lab.git('add', '.');
    lab.git('commit', '-m', 'Add a script');
    const flags = ['--trust', '--permissions', 'edits', '--allow', 'sleep', '--tick', '2s', '--stall', '3s'];
    await lab.swarm('- [ ] a: A\n', '--agents', '1', '--no-leader', ...flags);
    const heard = (text: string) =>
      eventually(
        () =>
          expect(
            lab.model.requests.some(({ input }) => input.includes(text)),
            text,
          ).toBe(true),
        120_000,
      );

    await heard('this was refused');
    await heard('its conversation grew too long');
    await heard('is still open');
    await eventually(async () => expect(await lab.screen(WORKER)).toContain('Line 2 of'));
    await lab.ok('task', 'skip', 'a', '--team', 't');
    await heard('no longer yours');

    const { report } = await ending(lab);
    const allow = { codex: [], copilot: ['node'] }[provider] ?? ['node approve.js'];
    expect(report.refused).toMatchObject([{ asked: expect.stringContaining('node approve.js'), allow, times: 1 }]);
    expect(existsSync(approved)).toBe(false);
    expect((await getAgent(lab.db, WORKER)).generation).toBe(2);
  },
);

/** OpenCode has no vim mode. */
function turnVimOn(lab: Lab, provider: string): void {
  const edit = (path: string, change: (text: string) => string) => {
    const file = join(lab.dir, 'home', path);
    lab.write(file, change(existsSync(file) ? lab.read(file) : '{}'));
  };
  const editorMode = (text: string) => JSON.stringify({ ...JSON.parse(text), editorMode: 'vim' });
  if (provider === 'claude' || provider === 'copilot') edit(`.${provider}/settings.json`, editorMode);
  if (provider === 'gemini')
    edit('.gemini/settings.json', (text) => text.replace('"general": {', '$& "vimMode": true,'));
  if (provider === 'codex') edit('.codex/config.toml', (text) => `${text}\n[tui]\nvim_mode_default = true\n`);
  if (provider === 'grok') edit('.grok/config.toml', (text) => `${text}\n[ui]\nsimple_mode = false\nvim_mode = true\n`);
}
