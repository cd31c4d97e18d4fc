import type { Command } from 'commander';
import { example } from '../../define.ts';
import { definePlanning } from './planning.ts';
import { defineReading } from './reading.ts';
import { defineWorking } from './working.ts';

export function define(command: Command): void {
  defineReading(command);
  defineWorking(command);
  definePlanning(command);
  example(command, 'drover task list --team nightly');
}
