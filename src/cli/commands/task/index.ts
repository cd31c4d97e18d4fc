import type { Command } from '../../define.ts';
import { defineApprove } from './approve.ts';
import { definePlanning } from './planning.ts';
import { defineReading } from './reading.ts';
import { defineRevert } from './revert.ts';
import { defineWorking } from './working.ts';

export function define(command: Command): void {
  defineReading(command);
  defineWorking(command);
  definePlanning(command);
  defineApprove(command);
  defineRevert(command);
  command.example('drover task list --team nightly');
}
