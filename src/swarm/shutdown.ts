import { checkFence, requirePerson } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { requestStop } from '../agents/intent.ts';
import { settle } from '../agents/settle.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { listAgents } from '../store/agents.ts';
import { aboutTeam, record } from '../store/journal.ts';
import { addMessage, WATCHDOG, withdrawMessages } from '../store/messages.ts';
import { isOperatedOn, operating } from '../store/operator.ts';
import type { Agent } from '../store/schema.ts';
import { openAttempts } from '../store/tasks.ts';
import { getTeam, updateTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { waitFor } from '../system/clock.ts';
import { DroverError } from '../system/errors.ts';
import { thisProcess } from '../system/processes.ts';
import { finishRelease, releaseAttempt } from './release.ts';
import { readTeam } from './snapshot.ts';

const CHECKPOINT =
  'The team is shutting down in a few seconds. Commit what you have now, finished or not, and end your turn.';

/** Stops every member. Files, worktrees and branches stay, and unfinished work is saved on branches of its own. */
export async function shutdownSwarm(ctx: Context, name: string, options: { force?: boolean } = {}): Promise<Agent[]> {
  if (options.force) requirePerson(ctx.caller, '--force');
  const warned = await atomically(ctx.db, async (tx) => {
    await checkFence(tx, ctx.caller);
    const { team, members, attempts } = await readTeam(tx, name);
    if (team.status === 'creating')
      throw new DroverError(
        'refused',
        `team ${name} is still being created.`,
        'Wait for that command, or interrupt it.',
      );
    if (team.status !== 'running') return [];
    await updateTeam(tx, name, { status: 'shutdown', ...(!isOperatedOn(team) && { operator: thisProcess() }) });
    await record(tx, aboutTeam(team), { event: 'shutdown', text: `shut down by ${ctx.caller?.name ?? 'user'}` });
    const busy = options.force ? [] : members.filter((member) => attempts.some(({ agent }) => agent === member.name));
    for (const member of busy) await addMessage(tx, member, { sender: WATCHDOG, type: 'shutdown', text: CHECKPOINT });
    return busy.map((member) => member.name);
  });

  // Should this process be killed from here on, the watchdog finishes the job.
  return operating(ctx.db, 'teams', name, async () => {
    await wakeWatchdog(ctx);
    const checkpointed = async (): Promise<boolean> => {
      const { members, mail } = await readTeam(ctx.db, name);
      const owing = ({ name, state }: Agent): boolean =>
        state === 'working' || (state === 'idle' && mail.some(({ recipient }) => recipient === name));
      return !members.some((member) => warned.includes(member.name) && owing(member));
    };
    await waitFor(checkpointed, ctx.config.timings.checkpoint, 100);
    return stopMembers(ctx, name);
  });
}

export async function stopMembers(ctx: Context, name: string): Promise<Agent[]> {
  const members = await atomically(ctx.db, async (tx) => {
    const all = await listAgents(tx, { team: name });
    for (const member of all.filter(({ wanted }) => wanted === 'running')) {
      await requestStop(tx, member, { event: 'stop', text: 'its team was shut down' });
      await withdrawMessages(tx, member.name, ({ type }) => type === 'shutdown');
    }
    for (const attempt of await openAttempts(tx, { team: name })) {
      // Work that has been handed in needs no worker to be verified.
      if (attempt.phase !== 'verifying')
        await releaseAttempt(ctx, tx, attempt, { outcome: 'released', reason: 'the team was shut down' });
    }
    return all;
  });
  await Promise.all(members.map((member) => settle(ctx, member.name)));
  const team = await getTeam(ctx.db, name);
  for (const attempt of await openAttempts(ctx.db, { team: name })) {
    if (attempt.phase === 'releasing') await finishRelease(ctx, team, attempt);
  }
  return listAgents(ctx.db, { team: name });
}
