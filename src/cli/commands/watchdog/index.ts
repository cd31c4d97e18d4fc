import type { Command } from 'commander';
import { addCheckFlags } from './check-flags.ts';
import { defineServiceVerbs } from './service.ts';
import { defineVerbs } from './verbs.ts';

export function define(command: Command, words: readonly string[] | 'all'): void {
  // These are here for the help and for completion. main.ts hands a check over before any of this is loaded.
  command.helpOption('-h, --help').optionsGroup("Options of swarph's one-shot check (docs/from-swarph.md):");
  addCheckFlags(command);
  defineVerbs(command);
  defineServiceVerbs(command);
  // As in swarph, it is no error to give nothing.
  if (words.length === 0) command.action(() => command.outputHelp());
}
