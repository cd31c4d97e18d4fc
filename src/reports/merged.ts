import QuickLRU from 'quick-lru';
import type { Task, Team } from '../store/schema.ts';
import { baseTip } from '../swarm/finish/survey.ts';
import { workspaceOf } from '../swarm/workspace/index.ts';
import { isOnBase } from '../swarm/workspace/signing.ts';

/** An open page asks every few seconds, and finding out makes a trial merge. */
const onBase = new QuickLRU<string, boolean>({ maxSize: 100 });

/** Whether the base has all the accepted work. Null if there is none to merge, or git cannot say. */
export async function isMerged(team: Team, tasks: readonly Task[]): Promise<boolean | null> {
  const hasWork = team.settings.reverted || tasks.some(({ status, commit }) => status === 'done' && commit);
  if (!workspaceOf(team).isolated || !hasWork || team.accepted === team.baseCommit) return null;
  const { pruned, pullRequest } = team.settings;
  if (pruned || (pullRequest?.ended === 'merged' && pullRequest.commit === team.accepted)) return true;
  try {
    const base = (await baseTip(team)) ?? team.baseCommit;
    const key = `${team.name} ${base} ${team.accepted}`;
    const merged = onBase.get(key) ?? (await isOnBase(team, base, team.accepted));
    onBase.set(key, merged);
    return merged;
  } catch {
    return null;
  }
}
