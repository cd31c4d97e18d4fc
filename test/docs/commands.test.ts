import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { COMMANDS_PAGE, commandReference } from './commands.ts';

test('the command reference says what the commands do now', async () => {
  const page = readFileSync(COMMANDS_PAGE, 'utf8');
  expect(page, 'docs/commands.md is stale. Run: npm run docs:commands').toBe(await commandReference());
});
