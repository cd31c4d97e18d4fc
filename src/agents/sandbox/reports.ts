import { findAgent } from '../../store/agents.ts';
import { aboutAgent, record } from '../../store/journal.ts';
import { openStore } from '../../store/open.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { atomically } from '../../store/transaction.ts';
import { recentUses } from '../../system/budget.ts';
import { formatDuration } from '../../system/duration.ts';
import { DroverError } from '../../system/errors.ts';
import { openHome } from '../../system/home.ts';
import { checkFence, findCaller, readCaller } from '../caller.ts';
import { type Context, contextForChecks } from '../context.ts';
import { requestRestart, retire } from '../state.ts';
import { wakeWatchdog } from '../wake.ts';

/** Within `budgetWindow`. It leaves room for a person who saves a protected file again and again. */
const MAX_RENEWALS = 20;

/**
 * `drover --sandbox-report KIND`: stores what a sandbox's parent says about its own agent. The parent may be of an older
 * release, so `alert` and `renew` must keep their meaning.
 */
export async function takeReport(kind: string | undefined, text: string, env = process.env): Promise<void> {
  const home = openHome(env);
  const opened = contextForChecks({ home, db: await openStore(home, env), caller: readCaller(env) }, env);
  try {
    const ctx = opened.as(await findCaller(opened));
    if (!ctx.caller?.confined) throw new DroverError('refused', 'only the parent of a sandbox reports this way.');
    const agent = await findAgent(ctx.db, ctx.caller.name);
    if (kind === 'renew') await atomically(ctx.db, (tx) => renew(ctx, tx, text));
    // An agent that has been stopped counts too, since a sandbox is checked once more as it ends.
    else if (agent) await record(ctx.db, aboutAgent(agent), { event: 'sandbox', text });
    await wakeWatchdog(ctx);
  } finally {
    await opened.close();
  }
}

/** Restarts the agent in a new sandbox. It did nothing wrong, so these have a budget apart from that for crashes. */
async function renew({ caller, config }: Context, tx: Db, why: string): Promise<void> {
  const agent = (await checkFence(tx, caller)) as Agent;
  const { name, history } = agent;
  const [window, now] = [config.timings.budgetWindow, Date.now()];
  const renewals = recentUses(history.sandboxRenewals, window, now);
  if (renewals.length < MAX_RENEWALS) {
    await requestRestart(tx, agent, {
      entry: { event: 'sandbox-renewed', text: `restarted, since ${why}` },
      changes: { history: { ...history, sandboxRenewals: [...renewals, now] } },
      cutOff: agent.state !== 'idle',
    });
    return;
  }
  const reason = `${why}, after ${renewals.length} such restarts in ${formatDuration(window)}; the breaker is open`;
  const text = `${reason}\nStop whatever keeps replacing it, then: drover restart ${name}`;
  await record(tx, aboutAgent(agent), { event: 'breaker', text });
  await retire(tx, agent, 'exited', reason, false);
}
