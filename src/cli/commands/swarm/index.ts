import { addCommands, type Command, type CommandTable } from '../../define.ts';

const VERBS: CommandTable = {
  create: ['Start a leader and workers on a plan, an epic or a goal', () => import('./create.ts')],
  status: ["Show a team's tasks and members, or every team", () => import('./status.ts')],
  wait: ['Wait until a team has finished', () => import('./wait.ts')],
  join: ['Add a worker to a team', () => import('./join.ts')],
  inbox: ["Read a team's mail, or send some", () => import('./inbox.ts')],
  finalize: ["Verify a team's work and write its report; nothing is merged", () => import('./finalize.ts')],
  pr: ["Push a team's work that has passed, and open or update its pull request", () => import('./pr.ts')],
  review: ["Go through a team's tasks, the riskiest first", () => import('./review.ts')],
  'merge-worktrees': ["Merge a team's accepted work into its base branch", () => import('./merge-worktrees.ts')],
  shutdown: ["Stop a team's members; files and branches stay", () => import('./shutdown.ts')],
  resume: ['Bring back a team that was shut down or ran out of time', () => import('./resume.ts')],
  archive: ['Shut a team down and put its folder away', () => import('./archive.ts')],
  'attach-watchdog': ["Turn a team's recovery on, or take over a team from ainb", () => import('./attach-watchdog.ts')],
  'kill-watchdog': ["Turn a team's recovery and automatic report off", () => import('./kill-watchdog.ts')],
  'detect-verify-cmd': ['Print the command that would test a project', () => import('./detect-verify-cmd.ts')],
};

export function define(command: Command, words: readonly string[] | 'all'): Promise<void> {
  command.example('drover swarm create --plan plan.md --agents 3 --provider claude --isolation worktree');
  return addCommands(command, VERBS, words);
}
