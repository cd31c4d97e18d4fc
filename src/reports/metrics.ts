import type { Spending } from '../agents/usage/shown.ts';
import { eventsWith } from '../store/events.ts';
import { AGENT_STATES } from '../store/schema.ts';
import { oneLine } from '../system/text.ts';
import { countWith, TASK_LOOKS } from './activity.ts';
import { readHerd, type TeamProgress } from './herd.ts';
import { isIntervention } from './interventions.ts';
import type { QuotaView } from './spending.ts';
import type { AgentStatus, Reader } from './status.ts';

/** One whose value is not known is left out, and so never taken for zero. */
type Sample = [labels: Record<string, string>, value: number | boolean | null];

const HOUR_MS = 3_600_000;
const INTERVENTIONS = eventsWith('intervention');

/** Prometheus's text format. All are gauges: the journal is pruned, so no count of its entries only rises. */
export async function readMetrics(ctx: Reader): Promise<string> {
  const { watchdog, needs, agents, teams, quotas } = await readHerd(ctx);
  const recent = await ctx.db
    .selectFrom('journal')
    .select(['event', 'text'])
    .where('at', '>=', Date.now() - HOUR_MS)
    .where('event', 'in', INTERVENTIONS)
    .execute();
  const each = (value: (agent: AgentStatus) => number): Sample[] =>
    agents.map((agent) => [{ agent: agent.name }, value(agent)]);
  const inState = AGENT_STATES.map((state): Sample => [{ state }, countWith(agents, 'state', state)]);
  const states = agents.map(
    ({ name, provider, team, state }): Sample => [{ agent: name, provider, team: team ?? '', state }, 1],
  );
  const since = each((agent) => Date.parse(agent.since) / 1000);
  const generations = each((agent) => agent.generation);
  const queued = each((agent) => agent.queued);
  const own = recent.filter(isIntervention);
  const actions = INTERVENTIONS.map((action): Sample => [{ action }, countWith(own, 'event', action)]);
  return [
    gauge('watchdog_up', 'Whether the watchdog is running.', [[{}, watchdog.running]]),
    gauge('needs_person', 'Things that wait for a person.', [[{}, needs.length]]),
    gauge('agents', 'Agents in each state.', inState),
    gauge('agent_state', "Each agent's state.", states),
    gauge('agent_state_since_seconds', 'When the agent entered its state, in Unix time.', since),
    gauge('agent_generation', 'How often the agent has been launched.', generations),
    gauge('agent_queued_messages', 'Messages that are not yet delivered.', queued),
    gauge('tasks', "Each running team's tasks, by status.", teams.flatMap(taskCounts)),
    gauge('interventions_last_hour', 'Interventions in the last hour, by action.', actions),
    ...spendingGauges(
      'agent',
      agents.map((agent) => [agent.name, agent]),
    ),
    ...spendingGauges(
      'team',
      teams.map((team) => [team.team, team]),
    ),
    ...quotaGauges(quotas),
  ].join('');
}

function spendingGauges(of: 'agent' | 'team', all: readonly [name: string, Spending][]): string[] {
  const each = (value: (spending: Spending) => Sample[1] | undefined, labels = {}): Sample[] =>
    all.map(([name, spending]) => [{ [of]: name, ...labels }, value(spending) ?? null]);
  const ofType = (type: 'input' | 'output'): Sample[] => each(({ spend }) => spend?.[type], { type });
  const lacking = each(({ spend }) => spend && (spend.uncounted.length > 0 || spend.unpriced > 0));
  const budgets = (unit: 'tokens' | 'dollars'): Sample[] =>
    each(({ budget }) => budget && (budget.allowed as Partial<Record<typeof unit, number>>)[unit]);
  return [
    gauge(`${of}_tokens`, `Tokens that the ${of} has used.`, [...ofType('input'), ...ofType('output')]),
    gauge(
      `${of}_cached_tokens`,
      'The part of its input that was read from the cache.',
      each(({ spend }) => spend?.cached),
    ),
    gauge(
      `${of}_cost_dollars`,
      'The estimated cost of its tokens.',
      each(({ spend }) => spend?.cost),
    ),
    gauge(`${of}_usage_incomplete`, 'Whether some of its use has no count or no price.', lacking),
    gauge(`${of}_budget_tokens`, 'Its budget, if that is in tokens.', budgets('tokens')),
    gauge(`${of}_budget_dollars`, 'Its budget, if that is in money.', budgets('dollars')),
  ];
}

function quotaGauges(quotas: readonly QuotaView[]): string[] {
  const each = (value: (quota: QuotaView) => Sample[1]): Sample[] =>
    quotas.map((quota) => {
      const { host, provider, login, window } = quota;
      return [{ host, provider, login, window }, value(quota)];
    });
  const used = each(({ usedPercent }) => usedPercent && usedPercent / 100);
  const resets = each(({ resetsAt }) => (resetsAt === null ? null : Date.parse(resetsAt) / 1000));
  return [
    gauge('quota_used_ratio', "How much of a subscription's window is used, from 0 to 1.", used),
    gauge('quota_resets_seconds', 'When the window resets, in Unix time.', resets),
  ];
}

function taskCounts({ team, tasks }: TeamProgress): Sample[] {
  return Object.keys(TASK_LOOKS).map((status) => [{ team, status }, countWith(tasks, 'status', status)]);
}

function gauge(name: string, help: string, samples: readonly Sample[]): string {
  const lines = samples
    .filter(([, value]) => value !== null)
    .map(([labels, value]) => {
      const pairs = Object.entries(labels).map(
        ([label, text]) => `${label}="${oneLine(text).replace(/["\\]/g, '\\$&')}"`,
      );
      return `drover_${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${Number(value)}\n`;
    });
  return `# HELP drover_${name} ${help}\n# TYPE drover_${name} gauge\n${lines.join('')}`;
}
