import type { Command } from 'commander';
import { addCommands, type CommandTable, example } from '../../define.ts';

const VERBS: CommandTable = {
  create: ['Start a leader and workers on a plan', () => import('./create.ts')],
  status: ["Show a team's tasks and members, or every team", () => import('./status.ts')],
  wait: ['Wait until a team has finished', () => import('./wait.ts')],
  finalize: ["Verify a team's work and write its report; nothing is merged", () => import('./finalize.ts')],
  shutdown: ["Stop a team's members; files and branches stay", () => import('./shutdown.ts')],
};

export function define(command: Command, words: readonly string[] | 'all'): Promise<void> {
  example(command, 'drover swarm create --plan plan.md --agents 3 --provider claude --isolation worktree');
  return addCommands(command, VERBS, words);
}
