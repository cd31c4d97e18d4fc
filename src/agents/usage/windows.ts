import type { Environment, Provider } from '../../providers/provider.ts';
import { type Login, NO_SUBSCRIPTION } from '../../providers/quota.ts';
import { aboutAgent, readJournal, record } from '../../store/journal.ts';
import { accountOf, endOf, isSameAccount, listQuotas } from '../../store/quotas.ts';
import type { Agent, AgentSpec, Db } from '../../store/schema.ts';
import { isShared } from '../../store/sharing.ts';
import { atomically } from '../../store/transaction.ts';
import { inheritedEnvironment } from '../launch/environment.ts';

/** A reply's windows can be recorded after the reply, and those of several subagents after all of theirs. */
const REQUESTS_WITHOUT_READING = 10;

/** Whose quota the agent uses, when it is launched with the caller's environment. */
export function loginOf(provider: Provider, spec: AgentSpec, callerEnv: Environment): Login {
  const env = inheritedEnvironment(callerEnv, provider, spec);
  return provider.login?.({ ...spec, env }) ?? { name: '', silent: 'it reports no windows' };
}

/** Alerts, once, when an agent that should keep a reserve goes on working with no reading of its windows. */
export async function warnIfUnread(db: Db, agent: Agent, now: number): Promise<void> {
  const { name, spec, launchedAt, provider } = agent;
  const account = accountOf(agent);
  // The owner was told of an API key at the start, unless it is another host's.
  if (!spec.reserve || (account.login === NO_SUBSCRIPTION && !isShared(db))) return;
  const own = (await listQuotas(db)).filter((each) => isSameAccount(each, account) && each.at >= launchedAt);
  if (own.some((each) => now < endOf(each))) return;
  const since = Math.max(launchedAt, ...own.map(endOf));
  const made = db.selectFrom('usage').select('key').where('agent', '=', name).where('at', '>=', since);
  if ((await made.limit(REQUESTS_WITHOUT_READING).execute()).length < REQUESTS_WITHOUT_READING) return;
  await atomically(db, async (tx) => {
    const journal = await readJournal(tx, { agent: name, since: agent.createdAt });
    if (journal.some(({ event }) => event === 'reserve-unknown')) return;
    const text = `${provider} reports no windows, so the reserve of ${spec.reserve}% is not being kept, and it works on`;
    await record(tx, aboutAgent(agent), { event: 'reserve-unknown', text: `${text}\nStop it: drover stop ${name}` });
  });
}
