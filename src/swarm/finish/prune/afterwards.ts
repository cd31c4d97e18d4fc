import type { Team } from '../../../store/schema.ts';
import { refuseIfPruned } from '../../../store/teams.ts';
import { shellLine } from '../../../system/shell.ts';
import type { Branch } from '../../workspace/contract.ts';
import type { Merged } from '../delete-merged.ts';
import { localBase, wasPrunedOn } from './merged.ts';

/** What `merge-worktrees` says of a team that was pruned. It refuses if only the remote's base has the work. */
export async function mergedBefore(team: Team, pruned: Branch): Promise<Omit<Merged, 'recovered'>> {
  const [base] = await localBase(team);
  if (!base || !(await wasPrunedOn(team, base)))
    refuseIfPruned(team, `Get it from there: ${shellLine(['git', '-C', team.repo, 'pull'])}`);
  const { branch, commit } = base ?? pruned;
  const deleted = { worktrees: [], branches: [], agents: [] };
  const warnings = [
    `Team ${team.name} was pruned. Anything that it left unmerged is listed by: drover prune --dry-run`,
  ];
  return {
    team: team.name,
    base: branch,
    commit,
    commits: 0,
    squashed: false,
    deleted,
    kept: [],
    left: [],
    warnings,
    next: [],
  };
}
