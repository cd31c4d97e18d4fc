import { randomUUID } from 'node:crypto';
import type { Team } from '../../store/schema.ts';
import { contains, type Enclosed, gitError, resolveCommit, runAt, uncommittedFiles } from '../../system/git.ts';
import { commitTree } from '../merge.ts';
import { publishBranch } from './branches.ts';
import { copyOut } from './place.ts';

/** Stages everything in a copy of the index. Several snapshots of one clone can be under way at once. */
const WRITE_TREE = `index=$(git rev-parse --path-format=absolute --git-path index) || exit
export GIT_INDEX_FILE="$index.drover-$0"
trap 'rm -f "$GIT_INDEX_FILE"' EXIT
cp -p "$index" "$GIT_INDEX_FILE" && git add --all && git write-tree`;

/**
 * A commit, in the owner's repository, of all that the clone holds beyond the accepted work, committed or not; null if
 * nothing. The clone's branch, index and files stay as they are.
 */
export async function snapshotWork(
  team: Team,
  place: Enclosed,
  branch: string,
  message: string,
): Promise<{ commit: string | null; files: string[] }> {
  // In this order, or files that are committed in between would be in neither.
  const files = await uncommittedFiles(place);
  const head = await publishBranch(team, place, branch);
  if (files.length === 0) return { commit: (await contains(team.repo, team.accepted, head)) ? null : head, files };
  const written = await runAt(place, WRITE_TREE, [randomUUID()]);
  if (written.status !== 0) throw gitError(['add'], written);
  const parents = [head, await resolveCommit(place, 'MERGE_HEAD')].filter((parent) => parent !== null);
  const commit = await commitTree(place, written.stdout.trim(), parents, message);
  await copyOut(team, place, [commit]);
  return { commit, files };
}
