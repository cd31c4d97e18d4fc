import { existsSync } from 'node:fs';
import { asCaller } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { settle } from '../../agents/lifecycle/settle.ts';
import { requestStop } from '../../agents/state.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { listAgents } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { addMessage, PERSON, WATCHDOG, withdrawMessages } from '../../store/messages.ts';
import { awaitedReviews, isReviewer } from '../../store/reviews.ts';
import type { Agent, Db, Team } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { listAttempts, openAttempts } from '../../store/tasks.ts';
import { assignsTasks, changeSettings, getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { waitFor } from '../../system/clock.ts';
import { DroverError } from '../../system/errors.ts';
import { sourceOf } from '../sources/index.ts';
import { apply, type Loss } from '../tasks/apply.ts';
import { finishRelease, lastBegun, saveLeftovers } from '../tasks/release.ts';
import { readTeam, type TeamSnapshot } from '../tasks/snapshot.ts';
import { workspaceOf } from '../workspace/index.ts';
import { isWorker, REPORT_FILES, reportPath } from '../workspace/layout.ts';
import { writeFolder } from './folder.ts';
import { clearReviewFolder } from './review/give.ts';
import { closeLogSession } from './watching.ts';

const CHECKPOINT =
  'The team is shutting down in a few seconds. Commit what you have now, finished or not, and end your turn.';

/** What becomes of a task in hand. */
export const SHUT_DOWN: Loss = { kind: 'released', reason: 'the team was shut down', refund: true };
/** What becomes of a hand-in that has nobody left to review it. */
export const UNREVIEWED: Loss = { kind: 'released', reason: 'the team was shut down before its review', refund: true };

interface ShutdownOptions {
  force?: boolean;
  /** Its folder is about to be put away, so no report is renewed. */
  toArchive?: boolean;
}

/** Stops every member. Files, worktrees and branches stay, and unfinished work is saved on branches of its own. */
export async function shutdownSwarm(ctx: Context, name: string, options: ShutdownOptions = {}): Promise<Agent[]> {
  await asCaller(ctx, async (tx) => {
    const snapshot = await readTeam(tx, name);
    const { team } = snapshot;
    if (team.status === 'creating')
      throw new DroverError(
        'refused',
        `team ${name} is still being created.`,
        'Wait for that command, or interrupt it.',
      );
    if (team.status !== 'running') return;
    const warned = options.force ? [] : snapshot.members.filter((member) => hasWorkInHand(snapshot, member));
    const at = Date.now();
    const shutdown = {
      at,
      stopAt: at + (warned.length > 0 ? ctx.config.timings.checkpoint : 0),
      refunds: true,
    } as const;
    await updateTeam(tx, name, { status: 'shutdown', settings: { ...team.settings, shutdown } });
    // A report with no verdict behind it is of a team at work, or of an earlier end.
    const isStale = team.verdict === null && existsSync(reportPath(ctx.home, team, REPORT_FILES.json));
    if (isStale && !options.toArchive)
      await changeSettings(tx, name, { reportOwed: team.settings.reportOwed ?? 'unpushed' });
    await record(tx, aboutTeam(team), { event: 'shutdown', text: `shut down by ${ctx.caller?.name ?? PERSON}` });
    for (const member of warned) await addMessage(tx, member, { sender: WATCHDOG, type: 'shutdown', text: CHECKPOINT });
  });

  // Should this process be killed from here on, the watchdog finishes the job.
  await wakeWatchdog(ctx);
  const over = async (): Promise<boolean> => !isCheckpointing(await readTeam(ctx.db, name), Date.now());
  if (!options.force) await waitFor(over, ctx.config.timings.checkpoint, 100);
  const members = await stopMembers(ctx, name);
  await wakeWatchdog(ctx);
  return members;
}

/** Whether a team that is being shut down still has time left, and a worker that may be using it. */
export function isCheckpointing(snapshot: TeamSnapshot, now: number): boolean {
  const { team, members, mail } = snapshot;
  const owing = ({ name, state }: Agent): boolean =>
    state === 'working' || (state === 'idle' && mail.some(({ recipient }) => recipient === name));
  return (
    now < (team.settings.shutdown?.stopAt ?? 0) &&
    members.some((member) => hasWorkInHand(snapshot, member) && owing(member))
  );
}

/** Any number of processes may do this at once. It leaves alone a team that has been resumed meanwhile. */
export async function stopMembers(ctx: Context, name: string): Promise<Agent[]> {
  // First, since the watchdog takes this up again only while a member is still to be stopped.
  const isDown = async (db: Db): Promise<boolean> => (await getTeam(db, name)).status !== 'running';
  if (await isDown(ctx.db)) await closeLogSession(ctx, await getTeam(ctx.db, name));
  const members = await atomically(ctx.db, async (tx) => {
    const all = (await isDown(tx)) ? await listAgents(tx, { team: name }) : [];
    for (const member of all.filter(({ wanted }) => wanted === 'running')) {
      await requestStop(tx, member, { event: 'stop', text: 'its team was shut down' });
      await withdrawMessages(tx, member.name, ({ type }) => type === 'shutdown');
    }
    return all;
  });
  const far = members.filter((member) => isElsewhere(ctx.db, member)).map((member) => member.name);
  // A host that does not answer is reported last, so that it holds up no other.
  const stoppingFar = far.map((member) => settle(ctx, member));
  const own = members.filter((member) => !far.includes(member.name));
  await Promise.all([...own.map((member) => settle(ctx, member.name)), Promise.allSettled(stoppingFar)]);
  const team = await getTeam(ctx.db, name);
  const released = await atomically(ctx.db, async (tx) => {
    if (!(await isDown(tx))) return false;
    // Work that has been handed in needs no worker to be verified.
    for (const attempt of await openAttempts(tx, { team: name }))
      if (attempt.phase !== 'verifying') await apply(ctx, tx, attempt, SHUT_DOWN);
    for (const { attempt } of await awaitedReviews(tx, name)) await apply(ctx, tx, attempt, UNREVIEWED);
    return true;
  });
  if (!released) return listAgents(ctx.db, { team: name });
  if (own.some(isReviewer)) await clearReviewFolder(ctx, team);
  for (const attempt of await openAttempts(ctx.db, { team: name })) {
    if (attempt.phase === 'releasing' && !far.includes(attempt.agent)) await finishRelease(ctx, team, attempt);
  }
  await saveIdleWork(ctx, team, own);
  // Only for the owner's convenience, so a repository that is gone must not keep the team from stopping.
  await workspaceOf(team)
    .publish(ctx, team)
    .catch(() => {});
  // Beads that stayed claimed would be kept from the next team.
  if (!isElsewhere(ctx.db, team)) await sourceOf(team).follow(ctx);
  await writeFolder(ctx, name);
  await Promise.all(stoppingFar);
  return listAgents(ctx.db, { team: name });
}

/** Saves what workers have made since their last task ended. If that fails it is still in their clones, which stay. */
async function saveIdleWork(ctx: Context, team: Team, members: readonly Agent[]): Promise<void> {
  const history = await listAttempts(ctx.db, team.name);
  for (const member of members) {
    const last = lastBegun(history, member.name);
    if (last?.phase === 'ended') await saveLeftovers(ctx, team, member, last).catch(() => {});
  }
}

/** Where the team's own leader hands out the tasks, any worker may have one. */
function hasWorkInHand({ team, attempts }: TeamSnapshot, member: Agent): boolean {
  if (member.wanted !== 'running') return false;
  if (!assignsTasks(team)) return isWorker(member);
  return attempts.some(({ agent, phase }) => agent === member.name && phase === 'working');
}
