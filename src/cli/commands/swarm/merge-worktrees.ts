import type { Merged } from '../../../swarm/finish/delete-merged.ts';
import { mergeWorktrees } from '../../../swarm/finish/merge-worktrees.ts';
import { plural } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, notice, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .option('--no-delete', 'keep the merged worktrees and branches, and their idle workers')
    .option('--squash', 'land the work as one commit')
    .option('--force', 'merge work that failed verify, has not been verified, or awaits approval')
    .jsonOperation(
      async (ctx, team: string, options: JsonOption & { delete: boolean; force?: boolean; squash?: boolean }) => {
        const tell = (text: string): void => notice(`drover: ${text}`);
        const merged = await mergeWorktrees(ctx, team, { ...options, tell });
        for (const warning of merged.warnings) tell(warning);
        report(options, merged, render(merged));
      },
    );
  command.example('drover swarm merge-worktrees nightly');
}

function render({ team, base, commit, commits, squashed, deleted, kept, next }: Merged): string {
  return [
    commits > 0
      ? `Merged ${squashed ? 'the work, squashed into one commit,' : plural(commits, 'commit')} into ${base}, which is now at ${commit.slice(0, 10)}.`
      : `${base} already has all the accepted work of team ${team}.`,
    ...deleted.agents.map((name) => `  Removed ${name}`),
    ...deleted.worktrees.map((path) => `  Deleted ${path}`),
    ...deleted.branches.map((branch) => `  Deleted the branch ${branch}`),
    ...kept.map(({ what, why }) => `  Kept ${what}: ${why}`),
    ...next.map((command) => `Next: ${command}`),
  ].join('\n');
}
