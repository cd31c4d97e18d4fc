import type { Team } from '../../../store/schema.ts';
import { assignsTasks } from '../../../store/teams.ts';
import { workspaceOf } from '../../workspace/index.ts';

/** Whether drover brings the base into the team's work. A host that stands in for the person's cannot see their branch. */
export function followsBase(team: Team): boolean {
  const { status, baseBranch, host, settings } = team;
  const isHome = (settings.spread?.preferred ?? host) === host;
  return status === 'running' && !!baseBranch && isHome && assignsTasks(team) && workspaceOf(team).isolated;
}

/** Whether the work goes to the remote's base. If not, that is brought in only where it conflicts. */
export function goesToRemote({ settings }: Team): boolean {
  return settings.pullRequest ? !settings.pullRequest.ended : settings.autoPr;
}

/** All that bringing the base in depends on. Once a team has its report, the base is `onlyChecked`. */
export function baseKey(team: Team, onlyChecked = team.verdict !== null): string {
  const { watched } = team.settings;
  return [watched?.local, watched?.remote?.commit, team.accepted, goesToRemote(team), onlyChecked].join();
}

/** Whether the base has moved, and has yet to be tried against the accepted work as that is now. */
export function isBaseDue(team: Team): boolean {
  const { watched, baseTried, reverting } = team.settings;
  if (!watched || !followsBase(team) || reverting) return false;
  const tips = [watched.local, watched.remote?.commit ?? team.baseCommit];
  if (baseTried === undefined) return tips.some((tip) => tip !== team.baseCommit);
  return baseTried !== baseKey(team) && baseTried !== baseKey(team, false);
}
