import { test } from 'vitest';
import { expectTasksToEndTheirProcesses } from '../support/leftovers.ts';

test('what a task leaves running in its sandbox ends with it', () =>
  expectTasksToEndTheirProcesses('scripted', 'sandbox', false));
