import type { Context } from '../../../agents/context.ts';
import { findAgent } from '../../../store/agents.ts';
import { sizeOnDisk } from '../../../system/disk.ts';
import { resolveCommit } from '../../../system/git.ts';
import { shellLine } from '../../../system/shell.ts';
import { asTeam, type Solo, soloDir, soloRoot } from '../../solo/solo.ts';
import { clearSolo } from '../../solo/work.ts';
import { leavingNoTrace } from './files.ts';
import { removeCommand, type Tally } from './tally.ts';

/** Does what `rm` would do now for the workspace of an agent that has been removed. True if that went. */
export async function pruneSolo(ctx: Context, solo: Solo, tally: Tally): Promise<boolean> {
  const { name, repo } = solo;
  if (await findAgent(ctx.db, name)) return false;
  const [path, bytes] = [soloRoot(ctx.home, name), sizeOnDisk(soloDir(ctx.home, name))];
  const hadBranch = !solo.maker && (await resolveCommit(repo, `refs/heads/${name}`).catch(() => null));
  const look = (): ReturnType<typeof clearSolo> => clearSolo(ctx, solo, { dryRun: true, publishes: false });
  const { kept, merge, branch } = await leavingNoTrace(ctx, asTeam(ctx.home, solo), path, look);
  if (kept) {
    tally.keep('workspace', path, { why: kept, command: removeCommand(path), merge: merge ?? undefined }, bytes);
    return false;
  }
  const clear = async (): Promise<void> => {
    const now = await clearSolo(ctx, solo, { publishes: false });
    if (now.kept) throw new Error(now.kept);
  };
  if (!(await tally.remove('workspace', path, clear, bytes))) return false;
  if (branch) {
    const why = 'it is checked out, or has commits that are themselves on no base';
    tally.keep('branch', branch, { why, command: shellLine(['git', '-C', repo, 'branch', '-D', branch]) });
  }
  // It went with the workspace.
  if (hadBranch && branch !== name) await tally.remove('branch', name, async () => {});
  return true;
}
