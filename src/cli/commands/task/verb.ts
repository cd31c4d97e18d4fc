import type { Command } from '../../define.ts';
import type { JsonOption } from '../../output.ts';

export type TaskOptions = JsonOption & { team?: string };

/** Adds a `task` verb with the options that they all take. */
export function verb(group: Command, usage: string, summary: string, sample: string): Command {
  return group
    .verb(usage, summary, `drover task ${sample}`)
    .option('--team <team>', "the team (default: the caller's own, or the only one running, or else shut down)")
    .jsonOption();
}
