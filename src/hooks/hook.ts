import { isBudgeted, isMetered } from '../agents/allowance/allowance.ts';
import { checkFence, readCaller } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { noteHeard } from '../mail/confirm.ts';
import { withHeader } from '../mail/wording.ts';
import { HOOKS } from '../providers/hooks.ts';
import { pendingMessages, updateMessages, WATCHDOG } from '../store/messages.ts';
import { openStore } from '../store/open.ts';
import { openReading } from '../store/readings.ts';
import type { Agent, Db } from '../store/schema.ts';
import { getTask, heldAttempt, listTasks } from '../store/tasks.ts';
import { getTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { guardStep } from '../subagents/guard.ts';
import { isOpen, labelOf, latestRows, listRows, registryOf } from '../subagents/rows.ts';
import { taskBrief } from '../swarm/tasks/prompts.ts';
import { messageOf } from '../system/errors.ts';
import { readInput } from '../system/files.ts';
import { openHome } from '../system/home.ts';
import { plainText } from '../system/text.ts';

/** The largest message fits, escaped. */
const MAX_EVENT_BYTES = 32 * 1024 * 1024;

/** `drover hook`. Programs read a hook's failure as a refusal, so it never throws, and prints no reply after an error. */
export async function runHook(provider: string, event: string): Promise<void> {
  try {
    const input = process.stdin.isTTY ? '' : new TextDecoder().decode(await readInput('event', MAX_EVENT_BYTES));
    const payload: unknown = JSON.parse(input || '{}');
    const home = openHome();
    const db = await openStore(home);
    try {
      process.stdout.write(await takeHook({ home, db, caller: readCaller(process.env) }, provider, event, payload));
    } finally {
      await db.destroy();
    }
  } catch (error) {
    process.stderr.write(`drover: the hook was ignored: ${plainText(messageOf(error))}\n`);
  }
}

/**
 * Takes one event from an agent's program, and returns what the hook should print. An event is only a hint:
 * it wakes the watchdog, which reads the agent for itself.
 */
export async function takeHook(
  ctx: Pick<Context, 'home' | 'db' | 'caller'>,
  provider: string,
  event: string,
  payload: unknown,
): Promise<string> {
  const hooks = HOOKS.get(provider);
  const facts = hooks?.readHook(event, payload) ?? {};
  const step = hooks?.guard?.read(event, payload);
  const agent = await checkFence(ctx.db, ctx.caller);
  // The agent may leave this conversation again before the watchdog has seen it.
  if (agent && facts.conversation && facts.conversation !== agent.conversation)
    await openReading(ctx.db, agent, facts.conversation);
  if (agent && facts.replied && isBudgeted(agent.spec))
    (await import('../agents/allowance/unseen.ts')).noteReply(ctx.home, agent);
  if (agent && facts.before && isMetered(agent.spec)) {
    const halt = await (await import('./brake.ts')).brake(ctx, agent, facts, hooks?.haltReply);
    if (halt !== null) return halt;
  }
  // These come with every request, so they wake nobody.
  if (!step && !facts.prompt && (facts.takesMail !== undefined || facts.before === 'request')) {
    const mail = agent && facts.takesMail && (await takeCommitRequest(ctx.db, agent));
    return (mail && hooks?.hookReply(event, mail)) || '';
  }
  if (agent && step?.kind === 'launch') await catchUp(ctx, agent).catch(() => {});

  const reply = await atomically(ctx.db, async (tx) => {
    const refusal = step && (await guardStep(tx, agent, step));
    if (refusal) return hooks?.guard?.refuse(step, refusal);
    if (!agent) return null;
    if (facts.prompt) await noteHeard(tx, agent.name, facts.prompt);
    if (!facts.freshContext) return null;
    const context = [await currentTask(tx, agent), await subagentRoster(tx, agent)].filter(Boolean).join('\n\n');
    return context && hooks?.hookReply(event, context);
  });
  // The refusal is stored as given, so it must be printed whatever else fails.
  if (agent) await wakeWatchdog(ctx).catch(() => {});
  return reply ?? '';
}

/** Typed, the request to commit would come only once the turn is over. */
async function takeCommitRequest(db: Db, agent: Agent): Promise<string | null> {
  const asked = (await pendingMessages(db, agent.name)).filter(
    ({ sender, type }) => sender === WATCHDOG && type === 'commit',
  );
  const [taken] = await updateMessages(db, asked, ['queued'], { status: 'delivered' });
  return taken ? withHeader(taken, false) : null;
}

/** A respawn can follow a failure sooner than the watchdog's next look, and must be counted all the same. */
async function catchUp({ home, db }: Pick<Context, 'home' | 'db'>, agent: Agent): Promise<void> {
  const [{ contextForChecks }, { trackSubagents }] = await Promise.all([
    import('../agents/context.ts'),
    import('../subagents/track.ts'),
  ]);
  await trackSubagents(contextForChecks({ home, db, caller: null }), agent);
}

/** A worker whose context was lost or summarised gets its task back in full. */
async function currentTask(db: Db, agent: Agent): Promise<string | null> {
  const attempt = await heldAttempt(db, agent.name);
  if (attempt?.phase !== 'working') return null;
  const [team, task] = [await getTeam(db, attempt.team), await getTask(db, attempt.team, attempt.task)];
  return `Your current drover task:\n\n${taskBrief(team, task, await listTasks(db, team.name, task.after))}`;
}

/** What a parent whose context was rebuilt must know, so that it starts no duplicates; null when nothing runs. */
async function subagentRoster(db: Db, agent: Agent): Promise<string | null> {
  const rows = latestRows(await listRows(db, registryOf(agent)));
  const running = rows.filter((row) => isOpen(row) && row.parentGeneration === agent.generation);
  if (running.length === 0) return null;
  return [
    'These background subagents of yours are still running. Do not start them again:',
    ...running.map((row) => `- ${labelOf(row)}${row.agentId ? `, id ${row.agentId}` : ''}: ${row.task}`),
  ].join('\n');
}
