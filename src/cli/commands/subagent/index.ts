import type { Command } from 'commander';
import { example } from '../../define.ts';
import { defineReading } from './reading.ts';
import { defineWatch } from './watch.ts';
import { defineWriting } from './writing.ts';

export function define(command: Command): void {
  defineWriting(command);
  defineReading(command);
  defineWatch(command);
  example(command, 'drover subagent spawn --state-dir logs/agent-liveness/s1 --name fix-42 --task PR-42 --class fix');
}
