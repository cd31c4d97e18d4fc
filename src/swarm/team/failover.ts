import type { Context } from '../../agents/context.ts';
import { buildCommand } from '../../agents/launch/command.ts';
import { loadEnvironment } from '../../agents/launch/environment.ts';
import { renewAlone } from '../../agents/lifecycle/renew.ts';
import { Observer } from '../../agents/observe/observer.ts';
import { requestLaunch } from '../../agents/state.ts';
import { findAgent } from '../../store/agents.ts';
import { aboutTeam, type NewEntry, record } from '../../store/journal.ts';
import { addMessage, WATCHDOG, withdrawMessages } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import { isReviewer } from '../../store/reviews.ts';
import type { Agent, Db, Team } from '../../store/schema.ts';
import { heldAttempt } from '../../store/tasks.ts';
import { changeSettings, getTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { messageOf } from '../../system/errors.ts';
import { handOverNote, type Leftovers } from '../tasks/prompts.ts';
import { recordSaved } from '../tasks/release.ts';
import { workspaceOf } from '../workspace/index.ts';
import { isWorker } from '../workspace/layout.ts';
import { workersCommits } from '../workspace/merge.ts';
import { sendTask } from './dispatch.ts';
import { withProvider } from './members.ts';

/**
 * Replaces a capped worker's program with the team's other one. The name, worktree and task stay; the new generation
 * fences the old, which is ended before the new one starts.
 */
export async function failOver(ctx: Context, team: Team, worker: Agent): Promise<void> {
  if (team.settings.failover === null) return;
  const successor = { ...withProvider(worker, team.settings.failover), conversation: null };
  try {
    // A launch that is bound to fail must not cost a worker that will come back by itself.
    await buildCommand(ctx, successor, loadEnvironment(ctx.home, worker.name));
  } catch (error) {
    return giveUpFailover(ctx, team, messageOf(error));
  }
  await saveForSuccessor(ctx, team, worker);
  const left = await leftovers(ctx, team, worker);
  await atomically(ctx.db, async (tx) => {
    if ((await findAgent(tx, worker.name))?.state !== 'capped') return;
    const attempt = await heldAttempt(tx, worker.name);
    const what = attempt ? `task ${attempt.task} and its worktree` : 'its place';
    const entry: NewEntry = {
      event: 'failover',
      text: `${worker.provider} is capped, so ${successor.provider} takes over ${what}`,
    };
    const { provider, spec, conversation } = successor;
    const changes = { provider, spec, conversation, version: null, history: {} };
    if (!(await requestLaunch(tx, worker, entry, changes))) return;
    await handOver(tx, team, worker, handOverNote(left, 'ran into its usage limit'));
  });
}

/** Starts an agent in a new conversation. Its name, worktree and task stay. `why` completes "its conversation …". */
export async function renewConversation(ctx: Context, member: Agent, entry: NewEntry, why: string): Promise<void> {
  if (member.team === null) return renewAlone(ctx.db, member, entry, why);
  const team = await getTeam(ctx.db, member.team);
  const left = isWorker(member) ? await leftovers(ctx, team, member) : null;
  await atomically(ctx.db, async (tx) => {
    if (!(await requestLaunch(tx, member, entry, { conversation: null }))) return;
    if (left) return handOver(tx, team, member, handOverNote(left, `its conversation ${why}`));
    await withdrawMessages(tx, member.name, ({ type }) => type === 'nudge' || type === 'resume');
    // The launch sends a reviewer its hand-in again.
    if (isReviewer(member)) return;
    const text = `This is a new conversation, since your last one ${why}. Your last message may be unanswered. Run \`drover inbox\` and \`drover swarm status ${team.name}\`, and deal with what is still open. This message is automatic, and is no answer or approval.`;
    await addMessage(tx, member, { sender: WATCHDOG, type: 'restarted', text });
  });
}

/** Replaces what the watchdog had for the old conversation with the task and `note`. The launch adds any rejection. */
async function handOver(tx: Db, team: Team, worker: Agent, note: string): Promise<void> {
  await withdrawMessages(tx, worker.name, ({ sender }) => sender === WATCHDOG);
  const attempt = await heldAttempt(tx, worker.name);
  if (attempt?.phase === 'working') await sendTask(tx, team, worker, attempt, note);
}

/** The next program may throw the work away. If it cannot be saved it is still in the clone, so the failover goes on. */
async function saveForSuccessor(ctx: Context, team: Team, worker: Agent): Promise<void> {
  const attempt = await heldAttempt(ctx.db, worker.name);
  if (attempt?.phase !== 'working') return;
  const saved = await workspaceOf(team)
    .save(ctx, team, worker, attempt)
    .catch(() => null);
  if (saved?.changed) await recordSaved(ctx.db, team, attempt, saved, `the work so far on task ${attempt.task}`);
}

async function leftovers(ctx: Context, team: Team, worker: Agent): Promise<Leftovers> {
  const evidence = await new Observer(ctx).look(worker);
  const said = evidence.kind === 'alive' && evidence.records.lastMessage;
  const lastWords = said ? await redact(ctx.db, { agent: worker.name }, said) : null;
  const unknown = { commit: null, files: [] };
  const { commit, files } = await workspaceOf(team)
    .workSoFar(ctx, team, worker)
    .catch(() => unknown);
  return { commits: commit ? await workersCommits(team.repo, team.accepted, commit) : [], files, lastWords };
}

function giveUpFailover(ctx: Context, { name }: Team, why: string): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    const team = await getTeam(tx, name);
    if (team.settings.failover === null) return;
    await changeSettings(tx, name, { failover: null });
    const text = `failover is off, and capped workers will wait for their reset: ${why}`;
    await record(tx, aboutTeam(team), { event: 'failover-failed', text });
  });
}
