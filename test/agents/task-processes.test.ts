import { test } from 'vitest';
import { expectTasksToEndTheirProcesses } from '../support/leftovers.ts';

test.each([
  ['claude', 'sandbox'],
  ['codex', 'all'],
])('on %s under %s, what a task leaves running ends with it, and the MCP server lives on', (provider, permissions) =>
  expectTasksToEndTheirProcesses(provider, permissions),
);
