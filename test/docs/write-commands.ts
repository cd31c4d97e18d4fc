// Writes docs/commands.md from the commands' own definitions.
import { writeFileSync } from 'node:fs';
import { COMMANDS_PAGE, commandReference } from './commands.ts';

writeFileSync(COMMANDS_PAGE, await commandReference());
