import type { Context } from '../../agents/context.ts';
import { getAgent } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { addMessage, WATCHDOG, withdrawMessages } from '../../store/messages.ts';
import type { Attempt, Db, Task, Team } from '../../store/schema.ts';
import { getTask, updateAttempt, updateTask } from '../../store/tasks.ts';
import { getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { git } from '../../system/git.ts';
import { lastLines, oneLine } from '../../system/text.ts';
import { tellLeader } from '../tasks/notices.ts';
import { releaseAttempt } from '../tasks/release.ts';
import type { Assignment } from '../tasks/scope.ts';
import { reopenTeam } from '../team/dispatch.ts';
import { fetchCommits, pushCommits } from '../workspace/exchange.ts';
import { teamRef } from '../workspace/layout.ts';
import { type Trial, trialMerge } from '../workspace/merge.ts';
import { verifyCommit } from './verify.ts';

export type HandIn = Pick<Task, 'commit' | 'commits' | 'summary'>;

const QUOTED_LINES = 60;
const QUOTED_CHARACTERS = 5000;

/** What the accepted work would become with `commit` in it. */
export async function combine(team: Team, attempt: Attempt, commit: string | null): Promise<Trial> {
  if (commit === null) return { commit: team.accepted, conflicts: null };
  const trial = await trialMerge(team.repo, team.accepted, commit, `Merge task ${attempt.task} from ${attempt.agent}`);
  if (trial.commit) await git(team.repo, ['update-ref', teamRef(team.name, `attempt-${attempt.id}`), trial.commit]);
  return trial;
}

/** Makes `combined` the team's accepted work. False if the attempt, that work or the team's host has changed since. */
export async function accept(
  ctx: Context,
  tx: Db,
  assignment: Assignment,
  handIn: HandIn,
  combined: string,
): Promise<boolean> {
  const { task, attempt, worker } = assignment;
  const team = await getTeam(tx, attempt.team);
  if (team.accepted !== assignment.team.accepted || team.host !== assignment.team.host) return false;
  if (!(await updateAttempt(tx, attempt, { phase: 'ended', outcome: 'done', endedAt: Date.now() }))) return false;
  await updateTeam(tx, team.name, { accepted: combined });
  await reopenTeam(ctx, tx, team);
  await updateTask(tx, team.name, task.id, { ...handIn, status: 'done', reason: null, saved: null });
  await withdrawMessages(tx, worker.name, (message) => message.attempt === attempt.id);
  const text = `task ${task.id} is done${handIn.summary ? `: ${oneLine(handIn.summary, 200)}` : ''}`;
  await record(tx, aboutTeam(team, worker.name), {
    event: 'task-done',
    text,
    detail: { task: task.id, commit: handIn.commit },
  });
  await tellLeader(tx, team.name, { sender: worker.name, type: 'complete', text, filed: true });
  return true;
}

/** Verifies a task that was handed in, together with the accepted work, and accepts it or sends it back. */
export async function verifyAttempt(ctx: Context, attempt: Attempt): Promise<void> {
  const team = await getTeam(ctx.db, attempt.team);
  if (team.host !== ctx.home.host) return;
  const task = await getTask(ctx.db, team.name, attempt.task);
  await fetchCommits(ctx, team, team.accepted, task.commit);
  const assignment = { team, task, attempt, worker: await getAgent(ctx.db, attempt.agent) };
  const combined = await combine(team, attempt, task.commit);
  if (combined.conflicts) {
    const why = `it conflicts with work that was accepted meanwhile, in: ${combined.conflicts.join(', ')}`;
    return sendBack(ctx, assignment, why, '');
  }
  const check = team.baseline === 'pass' ? await verifyCommit(ctx, team, combined.commit, 'task') : null;
  if (check?.status === 'fail') {
    const why = `\`${team.settings.verifyCommand}\` fails on it together with the team's accepted work`;
    return sendBack(ctx, assignment, why, lastLines(check.output, QUOTED_LINES).slice(-QUOTED_CHARACTERS));
  }
  await pushCommits(ctx, team, combined.commit);
  const { commit, commits, summary } = task;
  await atomically(ctx.db, (tx) => accept(ctx, tx, assignment, { commit, commits, summary }, combined.commit));
}

function sendBack(
  ctx: Context,
  { team, task, attempt, worker }: Assignment,
  why: string,
  output: string,
): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    if ((await getTeam(tx, team.name)).host !== team.host) return;
    const rejections = attempt.rejections + 1;
    if (rejections >= ctx.config.limits.rejections) {
      const reason = `it was sent back ${rejections} times, the last because ${why}`;
      await releaseAttempt(ctx, tx, attempt, { outcome: 'released', reason });
      return;
    }
    if (!(await updateAttempt(tx, attempt, { phase: 'working', rejections }))) return;
    await updateTask(tx, team.name, task.id, { status: 'in_progress', commit: null, commits: [], summary: null });
    const text = [
      `Task ${task.id} was not accepted: ${why}.`,
      output,
      'Run `drover task sync`, fix that and commit, then run `drover task done --summary "what you did"` again.',
    ];
    await addMessage(tx, worker, {
      sender: WATCHDOG,
      type: 'task',
      text: text.filter(Boolean).join('\n\n'),
      attempt: attempt.id,
    });
    await record(tx, aboutTeam(team, worker.name), {
      event: 'task-rejected',
      text: `task ${task.id} went back: ${why}`,
      detail: { task: task.id },
    });
  });
}
