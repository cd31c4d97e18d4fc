import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { spent } from '../../src/store/usage.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import type { Script } from '../../src/testkit/model/script.ts';
import { TOKENS } from '../../src/testkit/model/wire.ts';
import { eventually, openLab } from '../support/lab.ts';

const prompt = 'SAY:The subagent is done.';
const general = { description: 'Help', prompt, subagent_type: 'general-purpose' };

/** How each program starts a subagent. */
const STARTS = {
  claude: { tool: 'Agent', input: general },
  codex: { tool: 'spawn_agent', input: { task_name: 'help', message: prompt, fork_turns: 'none' } },
  copilot: { tool: 'task', input: { name: 'help', description: 'Help', prompt, agent_type: 'general-purpose' } },
  grok: { tool: 'spawn_subagent', input: general },
  gemini: { tool: 'invoke_agent', input: { agent_name: 'generalist', prompt } },
  opencode: { tool: 'task', input: { ...general, subagent_type: 'general' } },
};

// It runs in the sandbox, where some records are in other places and do not outlast a launch.
test.each(Object.keys(STARTS))(
  "the ledger equals the model's own count of %s's requests, through a subagent, a kill and a resume",
  async (provider) => {
    const script: Script = (request) => {
      if (request.newest.endsWith('Delegate')) return { kind: 'call', ...STARTS[provider] };
      // This is how Gemini CLI's subagents end.
      if (!request.tools.includes('complete_task')) return keywordScript(request);
      return { kind: 'call', tool: 'complete_task', input: { result: { response: 'Done.' } } };
    };
    const lab = await openLab({ providers: [provider], script });
    let missing = 0;
    const agrees = async () => {
      const requests = lab.model.answered.filter(({ aside }) => !aside || provider === 'claude').length - missing;
      const [input, cached, output] = [TOKENS.input, TOKENS.cached, TOKENS.output].map((each) => each * requests);
      expect(await spent(lab.db, {})).toMatchObject({ requests, input, cached, output, uncounted: [] });
    };
    /** In the middle of a turn, a count that is too low would match for a moment. */
    const settles = async (requests: number) => {
      await eventually(() => expect(lab.model.requests.length).toBeGreaterThanOrEqual(requests), 120_000);
      await lab.reaches('api', 'idle');
      await eventually(agrees);
    };

    await lab.spawn('api', '--trust', '--permissions', 'sandbox', '--prompt', 'Delegate');
    await settles(3);
    if (provider === 'opencode') {
      // Its session is found by this file's time, so OpenCode must leave the file alone.
      const written = statSync(join(lab.home.dir, 'agents/api/opencode.json')).mtimeMs;
      expect(written).toBeLessThan((await lab.journalled('state')).at);
    }

    // It dies in the middle of a turn that has had one answer.
    await lab.ok('send', 'api', 'RUN:touch begun && tail -f begun');
    await eventually(() => expect(existsSync(join(lab.repo, 'begun'))).toBe(true));
    // OpenCode records a request only once its tool calls have ended.
    if (provider === 'opencode') missing = 1;
    await eventually(agrees);
    const before = lab.model.requests.length;
    await lab.kill('api');
    // The watchdog resumes it, and tells it to go on.
    await settles(before + 1);
    if (provider === 'claude') {
      // Only the total that it writes as it ends has this request.
      const pane = (await lab.reaches('api', 'idle')).placement?.pane ?? '';
      lab.tmux('send-keys', '-t', pane, '-l', '/compact');
      await eventually(async () => expect(await lab.screen('api')).toContain('/compact'));
      lab.tmux('send-keys', '-t', pane, 'Enter');
      await eventually(async () => expect(await lab.screen('api')).toContain('Compacted'));
    }
    await lab.ok('stop', 'api');
    await lab.ok('rm', 'api');
    await agrees();
  },
);
