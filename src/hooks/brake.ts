import { setTimeout as sleep } from 'node:timers/promises';
import { type Allowance, allowanceOf, GO_ON } from '../agents/allowance/allowance.ts';
import { readAllowances } from '../agents/allowance/read.ts';
import { checkRepliesSeen } from '../agents/allowance/unseen.ts';
import { checkFence } from '../agents/caller.ts';
import { type Context, contextForChecks } from '../agents/context.ts';
import { recordUsage } from '../agents/usage/record.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { markerOf } from '../mail/wording.ts';
import type { HookFacts, Hooks } from '../providers/provider.ts';
import { addMessage, pendingMessages, WATCHDOG } from '../store/messages.ts';
import { owedAttempt } from '../store/reviews.ts';
import type { Agent, Db } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { present } from '../system/text.ts';

// The watchdog's interrupt comes too late for a model that answers at once. So an agent with a limit on spending runs
// this before each request, and its program waits for the answer.

const HOLD_POLL_MS = 1000;
/** A stop that is under way, or a store that is away for a moment, must not let the request through. */
const MOST_FAILURES = 60;

/** What the hook should print to end the turn; null if the request may go ahead. */
export async function brake(
  { home, db, caller }: Pick<Context, 'home' | 'db' | 'caller'>,
  agent: Agent,
  { before, prompt, conversation }: HookFacts,
  haltReply: Hooks['haltReply'],
): Promise<string | null> {
  const ctx = contextForChecks({ home, db, caller });
  // The watchdog may not have learnt the conversation's id yet.
  await recordUsage(ctx, { ...agent, conversation: agent.conversation ?? conversation ?? null });
  if (conversation) await checkRepliesSeen(home, db, agent);
  const allowance = await allowanceNow(ctx, agent);
  if (!allowance) return null;
  await wakeWatchdog(ctx).catch(() => {});
  if (allowance.level === 'near') return null;
  if (!haltReply) return hold(ctx);

  const mail = await pendingMessages(db, agent.name);
  // Mail that was typed just as the limit was reached would be lost, so it gets one request.
  if (mail.some((message) => prompt?.includes(markerOf(message)))) return null;
  if (before !== 'stop') await queueGoOn(db, agent);
  return haltReply(present([`drover: ${allowance.why}.`, allowance.raise && `Go on: ${allowance.raise}`]).join(' '));
}

async function allowanceNow({ db, config }: Context, agent: Agent): Promise<Allowance | null> {
  return allowanceOf(await readAllowances(db, [agent], config.prices), agent, Date.now());
}

/** For a program whose hook cannot end a turn: it is kept waiting until the watchdog's interrupt ends this process. */
async function hold(ctx: Context): Promise<null> {
  const isOut = async (): Promise<boolean> => {
    const agent = await checkFence(ctx.db, ctx.caller);
    return agent !== null && (await allowanceNow(ctx, agent))?.level === 'out';
  };
  for (let failures = 0; failures < MOST_FAILURES; ) {
    await sleep(HOLD_POLL_MS);
    const out = await isOut().catch(() => null);
    if (out === false) break;
    failures = out ? 0 : failures + 1;
  }
  return null;
}

function queueGoOn(db: Db, agent: Agent): Promise<void> {
  return atomically(db, async (tx) => {
    const attempt = await owedAttempt(tx, agent.name);
    if ((agent.slot && !attempt) || (await pendingMessages(tx, agent.name)).some(({ type }) => type === 'resume'))
      return;
    await addMessage(tx, agent, { sender: WATCHDOG, type: 'resume', text: GO_ON, attempt: attempt?.id ?? null });
  });
}
