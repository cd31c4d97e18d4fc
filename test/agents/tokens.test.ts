import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TOKENS } from '../../src/testkit/model/wire.ts';
import { eventually, openLab } from '../support/lab.ts';

test.each(['claude', 'codex', 'copilot', 'grok', 'gemini', 'opencode'])(
  "the report counts each of %s's requests once",
  async (provider) => {
    const lab = await openLab({ providers: [provider] });
    const hasUsed = async (requests: number) => {
      await eventually(() => expect(lab.model.requests).toHaveLength(requests), 120_000);
      // In the middle of a turn, a count that is too low would match for a moment.
      await lab.reaches('api', 'idle');
      expect(lab.model.requests).toHaveLength(requests);
      const tokens = {
        input: requests * TOKENS.input,
        cached: requests * TOKENS.cached,
        output: requests * TOKENS.output,
      };
      await eventually(async () => expect((await lab.json('report')).agents).toMatchObject([{ agent: 'api', tokens }]));
    };
    // A tool call takes two requests, and some programs write its reply more than once.
    await lab.spawn(
      'api',
      '--trust',
      '--permissions',
      'edits',
      '--allow',
      'mkdir',
      '--prompt',
      'Please RUN:mkdir made',
    );
    await hasUsed(2);
    if (provider === 'opencode') {
      // Its session is found by this file's time, so OpenCode must leave the file alone.
      const written = statSync(join(lab.home.dir, 'agents/api/opencode.json')).mtimeMs;
      expect(written).toBeLessThan((await lab.journalled('state')).at);
    }
    if (provider !== 'claude') return;
    // The new conversation gets the first prompt again.
    await lab.ok('restart', 'api', '--fresh');
    await hasUsed(4);
  },
);
