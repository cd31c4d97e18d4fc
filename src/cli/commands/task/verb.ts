import type { Command } from 'commander';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import type { JsonOption } from '../../output.ts';

export type TaskOptions = JsonOption & { team?: string };

/** Adds a `task` verb with the options that they all take. */
export function verb(group: Command, usage: string, summary: string, sample: string): Command {
  return example(group.command(usage), `drover task ${sample}`)
    .description(summary)
    .option('--team <team>', "the team (default: the caller's own, or the only one running)")
    .addOption(jsonOption());
}
