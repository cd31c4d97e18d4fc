import { test } from 'vitest';
import { expectTasksToEndTheirProcesses } from '../support/leftovers.ts';

test.each(
  ['claude', 'codex', 'copilot', 'gemini', 'grok', 'opencode'].flatMap((p) => [
    [p, 'sandbox'],
    [p, 'all'],
  ]),
)('%s %s: what a task leaves running ends with it, and its MCP server lives on', (provider, level) =>
  expectTasksToEndTheirProcesses(provider, level, provider !== 'opencode'),
);
