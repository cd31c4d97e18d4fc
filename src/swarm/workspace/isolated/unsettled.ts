import type { Team } from '../../../store/schema.ts';
import { contains, type Enclosed, git, resolveCommit } from '../../../system/git.ts';
import { listBorrowed } from './branches.ts';
import { type GitState, listTips, tipsBeyond } from './git-state.ts';

/**
 * Why HEAD is not all of the worker's work, so that it must be neither synced nor handed in, and what to do; null if
 * it is. A merge is left to the caller.
 */
export async function findUnsettled(
  team: Team,
  place: Enclosed,
  { branch, operation }: GitState,
  own: string,
): Promise<{ why: string; remedy: string } | null> {
  if (operation === 'bisect') return { why: 'a bisect is under way.', remedy: 'End it with `git bisect reset`' };
  if (operation !== null && operation !== 'merge') {
    return {
      why: `a ${operation === 'am' ? '`git am`' : operation} is under way.`,
      remedy: `Finish it with \`git ${operation} --continue\`, or undo it with \`git ${operation} --abort\``,
    };
  }
  if (branch === own) return null;
  const head = await resolveCommit(place, 'HEAD');
  const drop = `If they are not wanted, run \`git switch -C ${own}\` instead`;
  const lacking = ['rev-list', '-1', '--ignore-missing', `refs/heads/${own}`, '^HEAD', `^${team.accepted}`, '--'];
  if ((await git(place, lacking)) !== '') {
    return {
      why: `your branch ${own} has commits that are not checked out.`,
      remedy: `Run \`git switch ${own}\`${head ? ` and \`git merge ${branch ?? head.slice(0, 12)}\`` : ''}. ${drop}`,
    };
  }
  if (branch !== null || head === null) return null;
  const tips = (await listTips(place, ['refs/heads'])).filter(({ label }) => !label.startsWith('stash-'));
  for (const { commit } of await tipsBeyond(place, tips, [head, team.accepted, ...(await listBorrowed(team))])) {
    if (!(await contains(place, commit, head))) continue;
    return {
      why: `HEAD is detached, and you have later commits, up to ${commit.slice(0, 12)}, that are not checked out.`,
      remedy: `Run \`git switch -C ${own} ${commit.slice(0, 12)}\`. ${drop}`,
    };
  }
  return null;
}
